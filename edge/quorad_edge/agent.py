"""Turns one radar's samples, or its ready-cut takes, into votes."""

from __future__ import annotations

import logging
import time
from collections.abc import Iterable
from typing import TYPE_CHECKING

from quorad.listening import MotionFinder
from quorad.model import Motion, RadarModel
from quorad.protocol import Timing
from quorad.stamps import motion_stamp, take_stamp
from quorad_edge.sources import Source, sleep_until
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Clip

log = logging.getLogger(__name__)


def vote_on_stream(radar: RadarModel, source: Source, uplink: Uplink, wait: float) -> None:
    rate = source.signal.rate
    finder = MotionFinder(radar, rate)
    if source.fault():
        uplink.begin(Timing.LIVE)  # so that the site can see why nothing comes
    live, can_wait = source.prepare()
    uplink.begin(Timing.LIVE if live else Timing.REPLAY, wait if can_wait else 0.0)
    samples = 0
    origin = 0.0  # what the radar's clock read at the first sample

    def send(motions: Iterable[Motion]) -> None:
        for motion in motions:
            if not live:
                uplink.reach(motion.emitted, at_once=True)
            uplink.vote(motion_stamp(origin + motion.middle, motion.continues), motion.vote)

    for chunk in source.chunks():
        if live and chunk.taken is None:
            log.warning("%s runs far ahead of real time; replaying it", source.signal.name)
            live = False
            uplink.begin(Timing.REPLAY)
        samples += (chunk.gap or 0) + len(chunk.samples)
        origin = 0.0 if chunk.taken is None else uplink.clock_at(chunk.taken) - samples / rate
        send(finder.feed(chunk))
        if not live:
            uplink.reach(samples / rate)
    send(finder.finish())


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
