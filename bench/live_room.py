"""A simulated room that plays in real time into agents' standard input, round and round."""

import itertools
import subprocess
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import IO, Self

import numpy as np

from quorad.datasets import LabelledMotion
from quorad.simulation import GESTURES, Person, Room, Scene

STEP = 0.02  # seconds in each write


class LiveRoom:
    def __init__(self, room: Room, labels: Sequence[str] = GESTURES, pause: float = 1.0) -> None:
        scene = Scene.from_labels(room, Person(), labels, pause, seed=3)
        self.source = ["--source", "-", "--rate", str(room.rate), "--format", "cf32_le"]
        self.gains = dict.fromkeys(room.names, 1.0)
        self._rate, self._script = room.rate, scene.script
        self._iq = {name: _looped(iq) for name, iq in scene.render().items()}
        self._period = scene.samples / room.rate
        self._pipes: dict[str, IO[bytes]] = {}
        self._began = time.time()
        self._over = threading.Event()

    def __enter__(self) -> Self:
        self._began = time.time()
        for name in self._iq:
            threading.Thread(target=self._play, args=(name, time.monotonic()), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def connect(self, radar: str, agent: subprocess.Popen[bytes]) -> None:
        assert agent.stdin
        self._pipes[radar] = agent.stdin

    def disconnect(self, radar: str) -> None:
        del self._pipes[radar]

    def motions(self, after: float) -> Iterator[LabelledMotion]:
        """Those that start after a Unix time, in Unix time. There is no last one."""
        for turn in itertools.count(max(int((after - self._began) / self._period), 0)):
            origin = self._began + turn * self._period
            for label, start, stop in self._script:
                if origin + start >= after:
                    yield LabelledMotion(label, origin + start, origin + stop)

    def _play(self, radar: str, began: float) -> None:
        step = round(STEP * self._rate)
        for first in itertools.count(0, step):
            if self._over.wait(began + (first + step) / self._rate - time.monotonic()):
                return
            samples = self._iq[radar].take(range(first, first + step), mode="wrap")
            with suppress(KeyError, OSError, ValueError):  # no agent is there
                self._pipes[radar].write((samples * np.float32(self.gains[radar])).tobytes())
                self._pipes[radar].flush()


def _looped(iq: np.ndarray) -> np.ndarray:
    """Without the leakage's drift, which would click at the seam."""
    drift = iq[-200:].mean() - iq[:200].mean()
    return np.asarray(iq - np.linspace(0, drift, len(iq)), np.complex64)
