"""Cuts motions out of the ring buffer, to keep them on the disk (--keep-motions)."""

import math
import queue
import threading
from collections import deque
from dataclasses import replace
from typing import NamedTuple, Self

from quorad.core.detector import DetectedMotion, Detector
from quorad.core.settings import BRIDGE_JUMPS, Detection, Framing
from quorad.limits import MAX_WINDOW
from quorad.protocol.captures import Heard, Reply
from quorad.protocol.topics import Message
from quorad_edge.kept import KeptMotions
from quorad_edge.recent import Recent

MARGIN = 0.35  # seconds of rest to each side of a motion
SWEEP_EVERY = 600.0  # seconds between deletions of expired motions; their lifetime is in days
_MAX_SPANS = 256  # spans; only a bound on memory
# A motion that fusion asks for needs no second copy if one that the radar found itself covers this
# share of its reach on each side. By judgement: the reach is that of the longest trained motion.
_COVERED = 0.6
# Detects any activity, for a radar that has no model to take these settings from.
_ANY_MOTION = Detection(threshold=13, memory=8, split=0.45, shortest=0.25, longest=4)
_WINDOW_SECONDS = 0.1  # of that detector's STFT, before rounding to a power of two


class _Span(NamedTuple):
    start: float  # seconds of the stream
    stop: float
    named: bool


class Keeper:
    """Waits until each wanted motion's samples have come, and stores them on another thread.

    The agent must keep `origin` up to date: what the radar's clock read at the first sample.
    """

    def __init__(self, recent: Recent, kept: KeptMotions, boot: str) -> None:
        self.origin = 0.0
        self._recent, self._kept, self._boot = recent, kept, boot
        self._wanted = deque[_Span](maxlen=_MAX_SPANS)
        self._found = deque[_Span](maxlen=_MAX_SPANS)
        self._to_write = queue.SimpleQueue[tuple[Reply, float, bool] | None]()
        self._writer = threading.Thread(target=self._write, daemon=True)

    def __enter__(self) -> Self:
        self._writer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.cut(ending=True)
        self._to_write.put(None)
        self._writer.join()

    def detector(self, rate: float) -> Detector:
        """Make a detector that needs no model, for input at `rate`."""
        taken = self._recent.acquisition
        if taken.frame:
            return Detector(Framing(0, 0, 0, taken.floats), _ANY_MOTION, rate, rate)
        working_rate = taken.rate
        window = min(2 ** round(math.log2(_WINDOW_SECONDS * working_rate)), MAX_WINDOW)
        hop, bins_each_side = window // 4, window // 3
        framing = Framing(window, hop, -bins_each_side, 2 * bins_each_side, detrend=True)
        return Detector(framing, _ANY_MOTION, working_rate, rate, BRIDGE_JUMPS)

    def want(self, motion: DetectedMotion, named: bool) -> None:
        """Ask to keep a motion that this radar found. `named` is whether its model knew it."""
        span = _Span(motion.start - MARGIN, motion.stop + MARGIN, named)
        self._found.append(span)
        self._wanted.append(span)

    def on_heard(self, message: Message) -> None:
        """Keep a motion that fusion asks for, unless it is kept already.

        Raises ValueError for a malformed message.
        """
        heard = Heard.decode(message.payload)
        at, least = heard.at - self.origin, _COVERED * heard.reach
        covered = any(own.start < at - least and at + least < own.stop for own in list(self._found))
        if message.retained or (covered and self._kept.find(self._boot, heard.at, 0)):
            return
        self._wanted.append(_Span(at - heard.reach, at + heard.reach, heard.named))

    def cut(self, ending: bool = False) -> None:
        """Queue for writing each wanted motion that is complete; if `ending`, partial ones too."""
        rate = self._recent.acquisition.rate
        for span in [self._wanted.popleft() for _ in range(len(self._wanted))]:
            held = self._recent.read(0, 0)
            first, end = max(round(span.start * rate), held.first), round(span.stop * rate)
            if end > held.end and not ending:
                self._wanted.append(span)
            elif first < min(end, held.end):
                motion = replace(self._recent.read(first, end - first), boot=self._boot)
                self._to_write.put((motion, self.origin + first / rate, span.named))

    def _write(self) -> None:
        while True:
            try:
                if (cut := self._to_write.get(timeout=SWEEP_EVERY)) is None:
                    return
                self._kept.add(*cut)
            except queue.Empty:
                self._kept.sweep()
