"""The motions that an agent keeps on its disk, one file each. Any thread may use them."""

import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from quorad.files import sweep_drafts, write_atomically
from quorad.protocol.captures import MAX_RING_SAMPLES, Reply

DAY = 86_400
# Both limits are judgements for an SD card, whose room and write endurance are small.
MAX_BYTES = 512 << 20
MAX_BYTES_A_DAY = 64 << 20
_UNNAMED_SHARE = 0.5  # of a day's bytes, so that a pet cannot crowd out the gestures
_ENOUGH_COVER = 0.7  # of the reach that is asked for; among files with so much, the shortest wins
# BOOT_START_STOP_until_EXPIRY.motion
_NAME = re.compile(r"(\w+)_(-?[\d.]+)_(-?[\d.]+)_until_(\d+)\.motion")

log = logging.getLogger(__name__)


class _File(NamedTuple):
    path: Path
    boot: str
    start: float  # on that run's clock
    stop: float
    until: float  # Unix time
    written: float
    size: int


class KeptMotions:
    def __init__(self, state: Path, days: float) -> None:
        self._folder, self._days = state / "motions", days
        self._lock = threading.Lock()
        files = filter(None, map(_parse_name, self._folder.glob("*.motion")))
        self._files = sorted(files, key=lambda file: file.written)
        self._trouble = ""
        sweep_drafts(self._folder)
        self.sweep()

    def add(self, motion: Reply, start: float, named: bool) -> None:
        """Store a motion, unless the last day's quota is spent.

        `start` is on the clock of the run that `motion.boot` names.
        """
        content, now = motion.encode(), time.time()
        stop = start + len(motion.samples) / motion.acquisition.rate
        name = f"{motion.boot}_{start:.3f}_{stop:.3f}_until_{now + self._days * DAY:.0f}.motion"
        with self._lock:
            today = sum(file.size for file in self._files if abs(now - file.written) < DAY)
            if today + len(content) > MAX_BYTES_A_DAY * (1 if named else _UNNAMED_SHARE):
                self._report("today's share of the disk is spent")
                return
            try:
                self._folder.mkdir(0o700, exist_ok=True)
                write_atomically(self._folder / name, [content])
                self._files += filter(None, [_parse_name(self._folder / name)])
            except OSError as error:
                self._report(str(error.strerror))
        self.sweep()

    def find(self, boot: str, at: float, reach: float) -> Reply | None:
        """Read the motion that best surrounds the time `at`, cut to `reach` seconds each side."""

        def merit(file: _File) -> tuple[float, float]:
            cover = min(at - file.start, file.stop - at, _ENOUGH_COVER * reach)
            length = file.stop - file.start
            return cover, -length

        with self._lock:
            around = [f for f in self._files if f.boot == boot and f.start < at < f.stop]
        with suppress(OSError, ValueError):  # none, or swept meanwhile
            file = max(around, key=merit)
            motion = Reply.decode(file.path.read_bytes(), MAX_RING_SAMPLES)
            first, end = (
                round(max(at + side - file.start, 0) * motion.acquisition.rate)
                for side in (-reach, reach)
            )
            samples = motion.samples[first:end]
            return replace(motion, first=0, end=len(samples), samples=samples)
        return None

    def sweep(self) -> None:
        """Delete the motions that have expired, and the oldest of those beyond MAX_BYTES."""
        now, room, kept = time.time(), MAX_BYTES, []
        with self._lock:
            for file in reversed(self._files):
                room -= file.size
                until = file.until
                if self._days:  # it may be fewer than when the file was written
                    until = min(until, file.written + self._days * DAY)
                if room >= 0 and now < until:
                    kept.append(file)
                else:
                    with suppress(OSError):
                        file.path.unlink()
            self._files = kept[::-1]

    def erase(self) -> None:
        with self._lock:
            for file in self._files:
                file.path.unlink(missing_ok=True)
            self._files.clear()

    def _report(self, trouble: str) -> None:
        if trouble != self._trouble:
            log.warning("some motions are not being kept: %s", trouble)
        self._trouble = trouble


def _parse_name(path: Path) -> _File | None:
    """Describe a motion's file from its name. None for any other name."""
    if not (parts := _NAME.fullmatch(path.name)):
        return None
    start, stop, until = map(float, parts.groups()[1:])
    stat = path.stat()
    return _File(path, parts[1], start, stop, until, stat.st_mtime, stat.st_size)
