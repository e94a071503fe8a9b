"""Relays the votes of a microcontroller board from its serial line to the broker."""

import logging
import math
import time
import zlib
from collections import deque
from collections.abc import Callable, Iterator

from quorad.errors import RunError
from quorad.listening.stamps import motion_stamp
from quorad.model.share import Share
from quorad.protocol.statuses import Timing
from quorad_edge.sources.board.frames import MOTION, SHORTAGE, Frame, Kind
from quorad_edge.sources.board.line import SerialLine
from quorad_edge.sources.pace import Pace
from quorad_edge.sources.stream import SILENT_AFTER, Diagnosis
from quorad_edge.uplink import Uplink

RECENT_FRAMES = 8  # two seconds of heartbeats
# Seconds of silence (four heartbeats) after which the board's clock may have stood still.
STALLED = 1.0

NO_MODEL = "no model has been deployed"

log = logging.getLogger(__name__)


def _describe_wrong_rate(ratio: float) -> str:
    return f"the board samples at {ratio:.0%} of the RATE that it was built with; check its ADC"


class Relay:
    """Checks that a board runs the site's model, and stamps its votes on this machine's clock."""

    def __init__(self, name: str, line: SerialLine, model: Share | None) -> None:
        self._name, self._line, self._model = name, line, model
        self._last: Frame | None = None
        self._waiting_since = math.inf  # time spent on the broker is no silence of the board
        self._offsets = deque[float](maxlen=RECENT_FRAMES)  # our clock minus a live board's
        self._played = 0.0  # seconds of a recording, before the board's last reset
        self._timing: Timing | None = None
        self._gaps = 0
        self._pace = Pace(_describe_wrong_rate)

    def fault(self) -> str:
        """What keeps the radar from voting, if anything. Called from another thread."""
        last, line = self._last, self._line
        if line.trouble:
            return line.trouble
        if last is None or time.monotonic() - self._waiting_since > SILENT_AFTER:
            return f"no word from the board on {line.name}; check its power and the baud rate"
        return self._incompatibility(last) or self._pace.fault()

    def warning(self) -> str:
        return self._pace.warning()

    def check(self) -> Iterator[Diagnosis]:
        deadline = time.monotonic() + SILENT_AFTER
        while self._last is None and time.monotonic() < deadline:
            self._last = next(iter(self._line.read()), None)
        fault = self.fault()
        if fault == NO_MODEL:
            yield Diagnosis(True, f"a board answers on {self._line.name}")
            return
        yield Diagnosis(not fault, fault or f"the board on {self._line.name} holds this model")

    def run(
        self,
        uplink: Uplink,
        wait: float,
        reloaded: Callable[[], Share | None],
        alive: Callable[[], None],
    ) -> None:
        """Relay votes for ever, or until the board has finished a recording.

        `reloaded` is polled for a new model, and `alive` feeds the watchdog.
        """
        uplink.note(carrier=self._line.acquisition.carrier or 0)
        if self._model:
            uplink.use(self._model)
        frames = self._line.read()
        if not frames:
            uplink.begin(Timing.LIVE)  # so that the site can see why nothing comes
        logged = ""
        while True:
            alive()
            if model := reloaded():
                self._model = model
                uplink.use(model)
            for frame in frames:
                self._on_frame(frame, uplink, wait)
                if frame.kind == Kind.FINISHED and frame.recorded:
                    if incompatibility := self._incompatibility(frame):
                        raise RunError(incompatibility)
                    return
            self._waiting_since = min(self._waiting_since, time.monotonic())
            starting = self._last is None and time.monotonic() - self._waiting_since < SILENT_AFTER
            if not starting and (fault := self.fault()) != logged:
                log.warning("%s", fault or "the board is voting")
                logged = fault
            frames = self._line.read()

    def _incompatibility(self, frame: Frame) -> str:
        """Say why the board that sent this frame must not vote; empty if it may."""
        again = f"run quorad export --radar {self._name} and flash it again"
        if not self._model:
            return NO_MODEL
        if frame.model != self._model.id:
            return f"the board holds model {frame.model}, not {self._model.id}; {again}"
        if frame.radar != zlib.crc32(self._name.encode()):
            return f"the board holds another radar than {self._name}; check the port, or {again}"
        if frame.kind != Kind.UNFIT:
            return ""
        needed, there = SHORTAGE.unpack_from(frame.body)
        if needed > there:
            return f"the model needs {needed} bytes of RAM, and the board has {there} to spare"
        if needed:
            return "of the board and the model, one has I and Q and the other one channel"
        return "the board cannot run the model; check its sample rate, and build it again"

    def _on_frame(self, frame: Frame, uplink: Uplink, wait: float) -> None:
        arrived = uplink.clock_at(time.monotonic())
        self._detect_gap(frame, uplink)
        self._last, self._waiting_since = frame, math.inf
        if self._incompatibility(frame):
            if self._timing is None:
                self._timing = Timing.LIVE
                uplink.begin(Timing.LIVE)
            return
        timing = Timing.REPLAY if frame.recorded else Timing.LIVE
        if timing != self._timing:
            self._timing = timing
            uplink.begin(timing, wait if frame.recorded else 0.0)
        if frame.recorded:
            uplink.reach(self._played + frame.clock, at_once=frame.kind == Kind.VOTE)
        elif frame.kind == Kind.HEARTBEAT:
            self._pace.note(arrived, frame.clock)
        self._offsets.append(arrived - frame.clock)
        if frame.kind == Kind.VOTE:
            start, stop, peak, continues = MOTION.unpack_from(frame.body)
            # The smallest clock offset is that of the frame that was delayed least.
            origin = self._played if frame.recorded else min(self._offsets)
            stamp = motion_stamp(origin + (start + stop) / 2, continues)
            uplink.relay(stamp, frame.body[MOTION.size :], peak)

    def _detect_gap(self, frame: Frame, uplink: Uplink) -> None:
        """Count a gap if the board has been reset, or the line has lost votes."""
        last = self._last
        if last is None:
            return
        if time.monotonic() - self._waiting_since > STALLED:
            self._offsets.clear()
            self._pace.restart()
        lost = frame.votes - last.votes - (frame.kind == Kind.VOTE)
        # A vote's clock is when its motion became known, which may be before the last heartbeat.
        if lost < 0 or (frame.kind != Kind.VOTE and frame.clock < last.clock):
            log.warning("the board has started again")
            self._played += last.clock if last.recorded else 0
            self._offsets.clear()
            self._pace.restart()
        elif lost:
            log.warning("votes lost on the serial line: %d", lost)
        else:
            return
        self._gaps += 1
        uplink.note(gaps=self._gaps)
