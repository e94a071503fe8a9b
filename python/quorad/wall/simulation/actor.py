"""Someone who moves from pose to pose, walks and turns, never twice in the same way."""

import numpy as np

from quorad.core.native import Reals
from quorad.simulation.signals import Wander, ease
from quorad.wall.simulation.radar import SWEEP_RATE, TIMES
from quorad.wall.simulation.skeleton import (
    LEG_BONE,
    STANDARD_HEIGHT,
    TORSO,
    Pose,
    joints,
    turned,
)

POSE_SPREAD = 3.0  # degrees, RMS, of each joint from the pose aimed at
STRIDES_A_SECOND = 0.8
STRIDE_SWING = 14.0  # degrees of the thigh each way: short steps, as indoors
GAIT_RAMP = 0.6  # s to reach walking speed, or to stop


class Actor:
    """Each move starts at `now`, and `now` advances. Durations are those of an average person."""

    def __init__(self, height: float, rng: np.random.Generator) -> None:
        self.rng = rng
        self.now = 0.0
        self._size = height / STANDARD_HEIGHT
        # Limbs swing and bodies topple like pendulums, whose period goes as the root of length.
        self._pace = rng.uniform(0.85, 1.2) / self._size**0.5
        self._aim = np.array(Pose(), float)[:, None]
        self._angles = np.repeat(self._aim, len(TIMES), axis=1)
        self._heading = np.zeros(len(TIMES))
        self._walking = np.zeros(len(TIMES))
        self._stepping = np.zeros(len(TIMES))

    def begin(self, pose: Pose) -> None:
        self._aim = self._roughly(pose)
        self._angles[:] = self._aim

    def wait(self, shortest: float, longest: float) -> None:
        self.now += self.rng.uniform(shortest, longest)

    def move(self, pose: Pose, seconds: float, *, overlap: float = 0, fall: bool = False) -> None:
        """`overlap` is the share of this move that the next one starts in, so that they flow."""
        start, span = self.now, self._duration(seconds)
        progress = np.clip((TIMES - start) / span, 0, 1)
        aim = self._roughly(pose)
        # A fall gathers speed until just before its end.
        self._angles += (aim - self._aim) * ease(progress**2 if fall else progress, 0, 1)
        self._aim = aim
        self.now += span * (1 - overlap)

    def turn(self, degrees: float, seconds: float) -> None:
        span = self._duration(seconds)
        self._heading += degrees * ease(TIMES, self.now, self.now + span)
        self._stepping += _switch(self.now + GAIT_RAMP / 2) - _switch(self.now + span)
        self.now += span

    def set_off(self) -> None:
        self._walking += _switch(self.now)

    def halt(self) -> None:
        self._walking -= _switch(self.now)

    def points(self) -> Reals:
        """[point, xyz, time], starting at the origin and facing +x."""
        rng = self.rng
        angles = self._angles + Wander(rng, len(Pose._fields), 0.5, (1.5, 6))(TIMES)
        gait, speed = self._gait()
        points = joints(angles + gait)
        # Apart from walking, the supporting foot stays where it is, and the hips move.
        thigh, shin = np.radians(angles[-2:])
        points[:, 0] -= LEG_BONE * (np.sin(thigh) + np.sin(shin))
        breath = 2 * np.pi * (rng.uniform(0.2, 0.35) * TIMES + rng.random())
        points[TORSO, 0] += rng.uniform(0.002, 0.006) * np.sin(breath)
        if rng.random() < 0.9:  # right-handed
            points[:, 1] *= -1
        heading = self._heading + self._walking * Wander(rng, 1, 4, (3, 8))(TIMES)[0]
        points = turned(points, heading)
        direction = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
        points[:, :2] += np.cumsum(speed * direction, axis=1) / SWEEP_RATE
        return points * np.float32(self._size)

    def _gait(self) -> tuple[Reals, Reals]:
        """What walking adds to the angles, and the speed that steps of that length give."""
        rng = self.rng
        cadence = STRIDES_A_SECOND * self._pace * (1 + Wander(rng, 1, 0.04, (2, 5))(TIMES)[0])
        phase = 2 * np.pi * (rng.random() + np.cumsum(cadence) / SWEEP_RATE)
        swing = STRIDE_SWING * rng.uniform(0.8, 1.2) * self._walking
        arm_swing = rng.uniform(0.5, 1.5) * swing
        knee_bend = rng.uniform(40, 55) * (self._walking + 0.6 * self._stepping)
        rows = [3 * self._walking, -0.3 * swing * np.sin(phase)]
        for cycle in (phase, phase + np.pi):
            arm = -arm_swing * np.sin(cycle)
            bend = knee_bend * ((1 + np.cos(cycle + 0.4)) / 2) ** 3  # most, early in the swing
            thigh = swing * np.sin(cycle) + 0.3 * bend
            rows += [arm, 1.4 * arm + arm_swing / 2, thigh, thigh - bend]
        step = 4 * LEG_BONE * np.sin(np.radians(swing))
        return np.array(rows), 2 * step * cadence

    def _duration(self, seconds: float) -> float:
        return float(seconds * self.rng.uniform(0.9, 1.1) / self._pace)

    def _roughly(self, pose: Pose) -> Reals:
        angles: Reals = np.array(pose) + self.rng.normal(0, POSE_SPREAD, len(pose))
        return angles[:, None]


def _switch(middle: float) -> Reals:
    return ease(TIMES, middle - GAIT_RAMP / 2, middle + GAIT_RAMP / 2)
