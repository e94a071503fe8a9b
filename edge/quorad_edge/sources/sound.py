"""The `sound:` source: a Doppler module on a sound card, through PortAudio."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from quorad.acquisition import Acquisition
from quorad.core.native import Floats
from quorad.errors import InputError, RunError
from quorad.recordings.channels import choose_columns, live_columns, to_iq
from quorad_edge.sources.driven import Driven
from quorad_edge.sources.driver import BlockClock, RadioError, Read, Reception
from quorad_edge.sources.health import LineHealth
from quorad_edge.sources.stream import PACE, SourceOptions, sleep_until

try:
    import sounddevice
except OSError:
    raise RunError("a sound card needs PortAudio; run sudo apt install libportaudio2") from None

BUFFER = 0.5  # seconds that the card holds for a busy computer
SILENCE = 3.0  # seconds without samples that mean the card is gone; a sound server starts slowly
PROBE_BLOCKS = 10  # heard to tell I and Q from one real channel
FASTEST = 1.002  # times its rate; an ALSA plug-in that reads a file has no clock of its own


class _Card:
    """An open sound card."""

    def __init__(self, owner: ExitStack, index: int, rate: float, channels: int) -> None:
        self._rate, self._size = rate, round(PACE * rate)
        self._clock, self._next = BlockClock(rate), 0
        with _as_radio_error():
            stream = sounddevice.InputStream(
                rate, device=index, channels=channels, dtype="float32", latency=BUFFER
            )
            self._stream = owner.enter_context(closing(stream))
            stream.start()
        self._due = time.monotonic()

    def rows(self) -> Floats | None:
        """The next block as [sample, channel], or None if samples were lost."""
        self._due += self._size / self._rate / FASTEST
        sleep_until(self._due)
        deadline = time.monotonic() + SILENCE
        with _as_radio_error():
            # A read itself would wait for ever on a card that has stopped.
            while (missing := self._size - self._stream.read_available) > 0:
                if time.monotonic() > deadline:
                    raise RadioError("the sound card gives no samples; check its cable")
                time.sleep(max(missing / self._rate, PACE / 10))
            rows, overflowed = self._stream.read(self._size)
        self._next += self._size
        if overflowed:
            self._next, self._due = self._clock.after_loss(self._next), time.monotonic()
        return None if overflowed else np.asarray(rows)

    def read(self, columns: tuple[int, ...]) -> Reception | None:
        rows = self.rows()
        return None if rows is None else self._clock.stamp(to_iq(rows, columns, False), self._next)


@contextmanager
def _as_radio_error() -> Iterator[None]:
    try:
        yield
    except sounddevice.PortAudioError as error:
        raise RadioError(
            f"the sound card fails ({error}); check that it is plugged in and not in use"
        ) from None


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
        raise InputError(
            f"sound:{name} does not name one free sound input; "
            + (
                f"give the number or a part of the name of one of these: {listed}"
                if inputs
                else "there is none, so plug one in, stop what uses it, or join the group audio"
            )
        ) from None


def _probe(index: int, rate: float) -> tuple[int, ...]:
    with ExitStack() as owner:
        try:
            card = _Card(owner, index, rate, 2)
            blocks = [card.rows() for _ in range(PROBE_BLOCKS)]
        except RadioError as error:
            raise RunError(str(error)) from None
    heard = [rows for rows in blocks[2:] if rows is not None]  # a card may start with a thump
    return live_columns(np.concatenate(heard)) if heard else (0, 1)


def open_source(address: str, options: SourceOptions) -> Driven:
    options.refuse("a sound card", "format", "variable", "speed", "kind")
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
