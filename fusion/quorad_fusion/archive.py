"""Writes history on a thread of its own, so that no disk ever delays a decision."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from quorad.listening.gathering import Decision
from quorad.model import Model
from quorad.site.descriptions import record_of
from quorad.site.history import MAX_BYTES, MEMORY, History

FILE = "history.sqlite"
MAX_WAITING = 50_000  # decisions, while the disk is full; beyond it the oldest are lost
BATCH = 200  # decisions; more at once would hold Python's lock for too long
WRITE_INTERVAL = 0.2  # seconds between writes, to batch them; a kill loses so much
PRUNE_EVERY = 60.0  # seconds
SUMMARY_TTL = 1.0  # seconds that the page's summary is cached

log = logging.getLogger(__name__)


class Archive:
    """Queues decisions and outages for the history, and lets other threads read it."""

    def __init__(self, state: Path, days: float) -> None:
        self._history = _open_history(state / FILE, days)
        waiting = MAX_WAITING if days else 0
        self.last_time = self._history.last_time()
        self._decisions = deque[tuple[Model, Decision, float]](maxlen=waiting)
        self._states = deque[tuple[str, str, float]](maxlen=waiting)
        self._lock = threading.Lock()
        self._pending = threading.Event()
        self._trouble = ""
        self._pruned_at = self._summed_at = -PRUNE_EVERY
        self._summary: dict[str, Any] = {}
        threading.Thread(target=self._keep_writing, daemon=True).start()

    def add(self, model: Model, decision: Decision, at: float) -> None:
        self._decisions.append((model, decision, at))
        self._pending.set()

    def note_state(self, radar: str, trouble: str) -> None:
        self._states.append((radar, trouble, time.time()))
        self._pending.set()

    @contextmanager
    def current(self) -> Iterator[History]:
        """Write what is queued, unless the disk is full, and yield the history under its lock."""
        with self._lock:
            self._write()
            yield self._history

    def summary(self) -> dict[str, Any]:
        if time.monotonic() - self._summed_at >= SUMMARY_TTL:
            with self.current() as history, suppress(sqlite3.Error):
                self._summary = history.summary(time.time()) | {"trouble": self._trouble}
            self._summed_at = time.monotonic()
        return self._summary

    def close(self) -> None:
        """Write what is queued, and close. The lock stays taken, to keep other threads out."""
        self._lock.acquire()
        self._write()
        self._history.close()

    def _keep_writing(self) -> None:
        while True:
            self._pending.clear()
            with self._lock:
                self._write()
            time.sleep(WRITE_INTERVAL)
            self._pending.wait(WRITE_INTERVAL if self._trouble else PRUNE_EVERY)

    def _write(self) -> None:
        try:
            now = time.monotonic()
            if now - self._pruned_at >= PRUNE_EVERY and not self._history.prune(time.time()):
                self._pruned_at = now
            while self._states:
                self._history.note_state(*self._states[0])
                self._states.popleft()
            for _ in range(0, len(self._decisions), BATCH):
                self._write_batch()
        except sqlite3.Error as error:
            if not self._trouble:
                log.error("history is not being stored, and waits in memory: %s", error)
            self._trouble = str(error)
        else:
            self._trouble = ""

    def _write_batch(self) -> None:
        batch = [self._decisions.popleft() for _ in range(min(len(self._decisions), BATCH))]
        try:
            self._history.add([record_of(*entry) for entry in batch])
        except sqlite3.Error:
            self._decisions.extendleft(reversed(batch))
            raise


def _open_history(path: Path, days: float) -> History:
    """Open the history, or fall back to memory or a new file: the site must decide regardless."""
    try:
        return History(path, days)
    except (sqlite3.OperationalError, OSError) as error:
        log.error("%s cannot be opened, so history lasts only until a restart: %s", path, error)
        return History(Path(MEMORY), days, MAX_BYTES // 16)
    except sqlite3.DatabaseError as error:
        aside = path.rename(path.with_suffix(".damaged"))
        log.error("history starts afresh; the old one is now %s: %s", aside, error)
        return History(path, days)
