"""The simulated room, rendered as the monotonic clock runs, with a person who moves on request."""

import time
from dataclasses import replace

import numpy as np

from quorad.datasets import LabelledMotion
from quorad.simulation import Person, Room, Scene
from quorad.simulation.background import Receivers
from quorad.simulation.motions import draw_seconds

BLOCK = 500  # samples rendered at a time
KEPT = 4000
FOR_EVER = 1e7  # seconds


class LiveRoom:
    def __init__(self):
        room = Room.spread_out()
        self._rng = np.random.default_rng(0)
        self._scene = Scene(room, None, [], FOR_EVER)
        self.change_person(5)
        self._receivers = Receivers(room, [], self._rng.spawn(1)[0])
        self._began = time.monotonic()
        self._boost = 1.0
        self._end = 0
        self._recent = np.zeros((len(room.radars), KEPT), np.complex64)
        self._render()

    def change_person(self, seed):
        self._scene = replace(self._scene, person=Person.random(np.random.default_rng(seed)))

    def tune(self, index, carrier):
        room = self._scene.room
        radars = list(room.radars)
        radars[index] = replace(radars[index], carrier=carrier)
        self._scene = replace(self._scene, room=replace(room, radars=radars))

    def play(self, label, boost_db):
        """`boost_db` strengthens the moving echo, as if it were right at the antennas."""
        scene = self._scene
        now = max(self._end / scene.room.rate, time.monotonic() - self._began)
        start = max([now, *(motion.stop for motion in scene.script)])
        stop = start + draw_seconds(label, scene.person, self._rng)
        self._scene = replace(scene, script=[*scene.script, LabelledMotion(label, start, stop)])
        self._boost = 10 ** (boost_db / 20)
        return label, self._began + start, self._began + stop

    def heard_by(self, index, times):
        """Each of the room's samples is held until the next; decimation removes the images."""
        positions = ((times - self._began) * self._scene.room.rate).astype(int)
        self._end = max(self._end, positions[0] - BLOCK)  # nobody listened meanwhile
        while positions[-1] >= self._end:
            self._render()
        return self._recent[index].take(positions - (self._end - KEPT), mode="clip")

    def _render(self):
        times = (self._end + np.arange(BLOCK)) / self._scene.room.rate
        echoes = self._scene.echoes(times)
        if self._boost != 1:
            still = replace(self._scene, script=[]).echoes(times)
            echoes += (self._boost - 1) * (echoes - still)
        self._recent = np.hstack([self._recent[:, BLOCK:], self._receivers(times, echoes)])
        self._end += BLOCK
