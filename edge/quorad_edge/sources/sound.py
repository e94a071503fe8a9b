"""The `sound:` source: a Doppler module on a sound card, through PortAudio."""

import atexit
import queue
import threading
import time
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.errors import InputError, RunError
from quorad.recordings.channels import choose_columns, live_columns, to_iq
from quorad_edge.sources.driven import Driven
from quorad_edge.sources.driver import BlockClock, RadioError, Read, Reception
from quorad_edge.sources.health import LineHealth
from quorad_edge.sources.stream import BLOCK_SECONDS, READING_OPTIONS, SourceOptions, sleep_until

try:
    import sounddevice
except OSError:
    raise RunError("a sound card needs PortAudio; run sudo apt install libportaudio2") from None

# These are judgements; no physical card was measured.
BUFFER = 0.2  # seconds that the card buffers for a busy computer
BACKLOG = 5.0  # seconds that our own queue holds
# Seconds without samples that mean the card is gone; a sound server starts slowly.
READ_TIMEOUT = 3.0
PROBE_BLOCKS = 10  # half a second, to tell I and Q from one real channel
# Times the stated rate, at most: an ALSA plug-in that reads a file has no clock of its own, and
# must be throttled.
MAX_SPEED = 1.002


class _Card:
    """An open sound card, read through PortAudio's callback and a queue.

    PortAudio may hang when a card vanishes, so only its own thread reads from it.
    """

    def __init__(self, owner: ExitStack, index: int, rate: float, channels: int) -> None:
        self._rate, self._clock, self._next = rate, BlockClock(rate), 0
        self._blocks = queue.Queue[Reception | None](round(BACKLOG / BLOCK_SECONDS))
        self._due = time.monotonic()
        try:
            stream = sounddevice.InputStream(
                rate,
                round(BLOCK_SECONDS * rate),
                index,
                channels,
                "float32",
                BUFFER,
                callback=self._on_block,
            )
            owner.callback(_close, stream)
            stream.start()
        except sounddevice.PortAudioError as error:
            raise RadioError(
                f"the sound card does not open; check that it is plugged in and free ({error})"
            ) from None

    def rows(self) -> Reception | None:
        """The next block, whose samples are [sample, channel]; None if some were lost."""
        try:
            return self._blocks.get(timeout=READ_TIMEOUT)
        except queue.Empty:
            raise RadioError("the sound card gives no samples; check its cable") from None

    def read(self, columns: tuple[int, ...]) -> Reception | None:
        block = self.rows()
        return block and block._replace(samples=to_iq(block.samples, columns, False))

    def _on_block(self, rows: NDArray[Any], count: int, _times: object, status: Any) -> None:
        """PortAudio's callback: stamp a block and queue it, or queue None after an overflow."""
        self._due = max(self._due + count / self._rate / MAX_SPEED, time.monotonic() - BUFFER)
        sleep_until(self._due)
        self._next += count
        if status.input_overflow:
            self._next = self._clock.after_loss(self._next)
        with suppress(queue.Full):  # the next block's number shows the gap
            lost = status.input_overflow
            self._blocks.put_nowait(None if lost else self._clock.stamp(rows.copy(), self._next))


def _close(stream: Any) -> None:
    """Close a stream, but give up if PortAudio hangs."""
    closer = threading.Thread(target=stream.close, daemon=True)
    closer.start()
    closer.join(READ_TIMEOUT)
    if closer.is_alive():  # then PortAudio would hang at our exit too
        atexit.unregister(sounddevice._exit_handler)


def _open(
    index: int, rate: float, channels: int, columns: tuple[int, ...], owner: ExitStack
) -> Read:
    return partial(_Card(owner, index, rate, channels).read, columns)


def _find(name: str) -> Any:
    try:
        wanted = int(name) if name.isdecimal() else name or None
        return sounddevice.query_devices(wanted, "input")
    except (ValueError, OverflowError, sounddevice.PortAudioError):
        inputs = [d for d in sounddevice.query_devices() if d["max_input_channels"]]
        listed = "; ".join(f"{device['index']}: {device['name']}" for device in inputs)
        if inputs:
            remedy = f"give the number or a part of the name of one of these: {listed}"
        else:
            remedy = "there is none, so plug one in, stop what uses it, or join the group audio"
        raise InputError(f"sound:{name} does not name one free sound input; {remedy}") from None


def _probe(index: int, rate: float) -> tuple[int, ...]:
    """Listen briefly, and return the channels that carry a signal of their own."""
    with ExitStack() as owner:
        try:
            card = _Card(owner, index, rate, 2)
            blocks = [card.rows() for _ in range(PROBE_BLOCKS)]
        except RadioError as error:
            raise RunError(str(error)) from None
    heard = [block.samples for block in blocks[2:] if block]  # a card may start with a thump
    return live_columns(np.concatenate(heard)) if heard else (0, 1)


def open_source(address: str, options: SourceOptions) -> Driven:
    options.refuse("a sound card", *READING_OPTIONS, "wait")
    device, reading = _find(address.removeprefix("sound:").strip()), options.reading
    index, most = device["index"], device["max_input_channels"]
    rate = reading.rate or device["default_samplerate"]
    channels = min(max((2, *(reading.channels or ()))), most)
    try:
        sounddevice.check_input_settings(index, channels, "float32", samplerate=rate)
    except sounddevice.PortAudioError as error:
        raise InputError(
            f"{address} cannot record {rate:g} samples a second ({error}); "
            f"its usual --rate is {device['default_samplerate']:g}"
        ) from None
    pair: tuple[int, ...] | None = None
    if most > 1 and not reading.channels:
        trained = options.trained()
        pair = (0, 1) if trained and trained.acquisition.complex else _probe(index, rate)
    columns = choose_columns(address, reading, most, False, pair)
    acquisition = Acquisition(rate, len(columns) == 2, swapped=reading.swapped)
    acquisition = options.described(address, replace(acquisition, channels=reading.channels))
    opener = partial(_open, index, rate, channels, tuple(sorted(columns)))
    return Driven(address, acquisition, opener, LineHealth)
