"""Turns one radar's samples or frames, or its ready-cut takes, into votes."""

from __future__ import annotations

import base64
import logging
import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from quorad.core.detector import DetectedMotion, Detector
from quorad.core.extractor import Extractor
from quorad.core.native import Signal
from quorad.core.settings import FeatureKind, Recipe
from quorad.listening import Chunk
from quorad.listening.stamps import motion_stamp, take_stamp
from quorad.model import Motion, RadarModel
from quorad.model.radar import Listener
from quorad.model.share import Share
from quorad.protocol.statuses import Preview, Timing
from quorad_edge.keeper import Keeper
from quorad_edge.sources.stream import Source, sleep_until
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Clip

log = logging.getLogger(__name__)


# Seconds of a recording that are processed at once: well within the ring buffer's two minutes, so
# that a motion is still there when the keeper cuts it out.
LONGEST_CHUNK = 20.0
PREVIEW_WIDTH, PREVIEW_HEIGHT = 64, 32  # pixels; about 3 kB in base64
PREVIEW_RANGE = 35.0  # dB shown below the strongest pixel; part of the protocol


class StreamAgent:
    """Finds the motions in a source's stream, and sends a vote on each.

    Every chunk also goes to the `taps`, even while there is no model to vote with.
    """

    def __init__(
        self,
        name: str,
        source: Source,
        uplink: Uplink,
        taps: Sequence[Callable[[Chunk], None]],
        previews: bool,
        keeper: Keeper | None = None,
    ) -> None:
        self._name, self._source, self._uplink, self._taps = name, source, uplink, taps
        self._rate = source.acquisition.rate
        self._keeper = keeper
        self._detector: Listener | Detector | None = keeper.detector(self._rate) if keeper else None
        self._radar: RadarModel | None = None
        self._previews = previews
        self._live = True
        self._samples = self._gaps = self._next_level_at = 0
        acquisition = source.acquisition
        uplink.note(
            carrier=acquisition.carrier or 0,
            raw=round(acquisition.rate * 2 * acquisition.floats),
        )
        self._origin = 0.0  # what the radar's clock read at the first sample

    def use(self, model: Share) -> None:
        """Switch to a model, and warn of how this radar differs from the one it was trained on."""
        radar, acquisition = model.radar, self._source.acquisition
        warnings = radar.differences(acquisition)
        if not radar.bits:
            warnings.append(f"the model gives {self._name} no bits, so it will not vote")
        self._radar, self._detector = radar, radar.listen(self._rate)
        if self._samples:
            self._detector.skip(self._samples)
        self._uplink.use(model, "; ".join(warnings))

    def run(self, wait: float, reloaded: Callable[[], Share | None]) -> None:
        """Process the source until it ends. `reloaded` is polled for a new model on each chunk.

        A source that can wait gives the rest of the site up to `wait` seconds to come online.
        """
        if self._source.fault():
            self._uplink.begin(Timing.LIVE)  # so that the site can see why nothing comes
        self._live, can_wait = self._source.prepare()
        self._uplink.begin(Timing.LIVE if self._live else Timing.REPLAY, wait if can_wait else 0.0)
        for chunk in _in_slices(self._source.chunks(), round(LONGEST_CHUNK * self._rate)):
            if model := reloaded():
                self.use(model)
            self._process(chunk)
            for tap in self._taps:
                tap(chunk)
            if self._keeper:
                self._keeper.origin = self._origin
                self._keeper.cut()
        if self._detector:
            self._send(self._detector.flush())

    def _process(self, chunk: Chunk) -> None:
        if self._live and chunk.taken is None:
            log.warning(
                "%s runs far ahead of real time, so it is replayed; if it is live, check --rate",
                self._source.name,
            )
            self._live, self._origin = False, 0.0
            self._uplink.begin(Timing.REPLAY)
        if chunk.gap is not None:
            self._samples += chunk.gap
            self._gaps += 1
            self._uplink.note(gaps=self._gaps)
            if self._detector:  # before the origin moves: these motions are from before the gap
                self._send(self._detector.skip(chunk.gap, keep_floor=self._live))
        if not len(chunk.samples):
            return
        self._samples += len(chunk.samples)
        if self._samples >= self._next_level_at:
            self._next_level_at = self._samples + round(self._rate)
            self._note_level(chunk.samples)
        if chunk.taken is not None:
            self._origin = self._uplink.clock_at(chunk.taken) - self._samples / self._rate
        if self._detector:
            self._send(self._detector.feed(chunk.samples))
        if not self._live:
            self._uplink.reach(self._samples / self._rate)

    def _send(self, motions: Iterable[DetectedMotion]) -> None:
        for motion in motions:
            # Sliding windows overlap, so only those that fusion asks for are kept.
            if self._keeper and not (self._radar and self._radar.slides):
                self._keeper.want(motion, isinstance(motion, Motion) and motion.vote.known)
            if not isinstance(motion, Motion):
                continue
            if not self._live:
                self._uplink.reach(motion.emitted, at_once=True)
            stamp = motion_stamp(self._origin + motion.middle, motion.continues)
            self._uplink.vote(stamp, motion.vote)
            if motion.vote.known:
                self._uplink.note_peak(motion.peak)
            if self._previews and self._radar:
                self._uplink.show(preview_of(motion.iq, self._radar))

    def _note_level(self, samples: Signal) -> None:
        power = float(np.vdot(samples, samples).real) / samples.size
        if math.isfinite(power):
            self._uplink.note(level=round(10 * math.log10(max(power, 1e-20)), 1))


def _in_slices(chunks: Iterable[Chunk], size: int) -> Iterator[Chunk]:
    """Split a recording's long chunks into `size` samples each. Live ones pass as they are."""
    for chunk in chunks:
        if chunk.taken is not None or len(chunk.samples) <= size:
            yield chunk
        else:
            for first in range(0, len(chunk.samples), size):
                yield Chunk(chunk.samples[first : first + size], gap=None if first else chunk.gap)


def vote_on_takes(
    radar: RadarModel, clips: Iterable[Clip | None], speed: float, uplink: Uplink, wait: float
) -> None:
    """Vote on ready-cut takes, `speed` a second. A take that this radar did not see is None."""
    uplink.begin(Timing.TAKES, wait)
    began = time.monotonic()
    for number, clip in enumerate(clips):
        if speed:
            sleep_until(began + number / speed)
        if clip is None:
            uplink.reach(number + 1, at_once=True)
        else:
            uplink.reach(number)
            uplink.vote(take_stamp(number), radar.vote(clip))


def preview_of(signal: Signal, radar: RadarModel) -> Preview:
    """Draw a small spectrogram of one motion, for the live page.

    Of frames it draws the last kind, which for a range radar is Doppler.
    """
    header, taken = radar.block.header, radar.acquisition
    framing = header.framing
    extractor = Extractor(
        framing, Recipe(FeatureKind.MAP, 1, False, PREVIEW_WIDTH, PREVIEW_HEIGHT), len(signal)
    )
    if taken.frame:
        frames = np.ascontiguousarray(signal[None, :, -framing.bins :])
        edges = (-taken.span.doppler, taken.span.doppler) if taken.span else (0, 0)
    else:
        frames, step = extractor.map(signal), header.rate / framing.window
        edges = framing.first_bin * step, (framing.first_bin + framing.bins - 1) * step
    roots = np.empty(extractor.count, np.float32)  # of the magnitudes, hence 40 log10 below
    extractor.features(frames, roots)
    image = (
        roots[: PREVIEW_WIDTH * PREVIEW_HEIGHT].reshape(PREVIEW_WIDTH, PREVIEW_HEIGHT).T[::-1]
    )  # the highest frequency on top
    decibels = 40 * np.log10(image + 1e-9)
    brightness = np.clip(1 + (decibels - decibels.max()) / PREVIEW_RANGE, 0, 1)
    pixels = (255 * brightness).astype(np.uint8)
    return Preview(
        seconds=round(len(signal) / (header.rate or taken.rate), 2),
        low=round(edges[0]),
        high=round(edges[1]),
        width=PREVIEW_WIDTH,
        pixels=base64.b64encode(pixels.tobytes()).decode(),
    )
