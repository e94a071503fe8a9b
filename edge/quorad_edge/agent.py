"""Turns one radar's samples, or its ready-cut takes, into votes."""

from __future__ import annotations

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

from quorad.listening import Chunk, MotionFinder
from quorad.model import Model, Motion, RadarModel
from quorad.protocol import Timing
from quorad.stamps import motion_stamp, take_stamp
from quorad_edge.sources import Source, sleep_until
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Clip

log = logging.getLogger(__name__)


class StreamAgent:
    """With no model it casts no votes, but still shows every chunk to its `taps`."""

    def __init__(
        self, name: str, source: Source, uplink: Uplink, taps: Sequence[Callable[[Chunk], None]]
    ) -> None:
        self._name, self._source, self._uplink, self._taps = name, source, uplink, taps
        self._rate = source.signal.rate
        self._finder: MotionFinder | None = None
        self._live = True
        self._samples = 0
        self._origin = 0.0  # what the radar's clock read at the first sample

    def use(self, model: Model) -> None:
        radar, signal = model.radar(self._name), self._source.signal
        warnings = radar.differences(signal.carrier, signal.rx_gain, signal.tx_gain)
        if not radar.bits:
            warnings.append(f"the model gives {self._name} no bits, so it will not vote")
        for warning in warnings:
            log.warning("%s", warning)
        self._finder = MotionFinder(radar, self._rate)
        self._finder.skip(self._samples)
        self._uplink.use(model, "; ".join(warnings))

    def run(self, wait: float, reloaded: Callable[[], Model | None]) -> None:
        if self._source.fault():
            self._uplink.begin(Timing.LIVE)  # so that the site can see why nothing comes
        self._live, can_wait = self._source.prepare()
        self._uplink.begin(Timing.LIVE if self._live else Timing.REPLAY, wait if can_wait else 0.0)
        for chunk in self._source.chunks():
            if model := reloaded():
                self.use(model)
            self._hear(chunk)
            for tap in self._taps:
                tap(chunk)
        if self._finder:
            self._send(self._finder.finish())

    def _hear(self, chunk: Chunk) -> None:
        if self._live and chunk.taken is None:
            log.warning("%s runs far ahead of real time; replaying it", self._source.signal.name)
            self._live, self._origin = False, 0.0
            self._uplink.begin(Timing.REPLAY)
        if chunk.gap is not None:
            self._samples += chunk.gap
            self._uplink.count_gap()
            if self._finder:  # before the origin moves: these motions are from before the gap
                self._send(self._finder.skip(chunk.gap, self._live))
        if not len(chunk.samples):
            return
        self._samples += len(chunk.samples)
        if chunk.taken is not None:
            self._origin = self._uplink.clock_at(chunk.taken) - self._samples / self._rate
        if self._finder:
            self._send(self._finder.feed(Chunk(chunk.samples)))
        if not self._live:
            self._uplink.reach(self._samples / self._rate)

    def _send(self, motions: Iterable[Motion]) -> None:
        for motion in motions:
            if not self._live:
                self._uplink.reach(motion.emitted, at_once=True)
            stamp = motion_stamp(self._origin + motion.middle, motion.continues)
            self._uplink.vote(stamp, motion.vote)


def vote_on_takes(
    radar: RadarModel, clips: Iterable[Clip | None], speed: float, uplink: Uplink, wait: float
) -> None:
    """Plays `speed` takes a second. A take that this radar did not see is None."""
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
