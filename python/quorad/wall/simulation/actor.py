"""Someone who moves from pose to pose, walks and turns, never twice in the same way."""

import cmath
import math

import numpy as np

from quorad.core.native import Reals
from quorad.simulation.signals import Wander, ease
from quorad.wall.simulation.person import Subject
from quorad.wall.simulation.radar import SWEEP_RATE, TAKE_SECONDS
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
ARM_SWING = 0.32  # of the thigh's, as the median CMU walker has it
VEERING = 3.0  # degrees for each centimetre walked: a turn of about 20 cm radius


class Actor:
    """Each move starts at `now`, and `now` advances. Durations are those of an average person."""

    def __init__(
        self, person: Subject, rng: np.random.Generator, seconds: float = TAKE_SECONDS
    ) -> None:
        self.person, self.rng = person, rng
        self.now = 0.0
        self.pose, self.walking = Pose(), False
        self.moves: list[tuple[float, float]] = []  # when each began and ended
        self._times = np.arange(round(seconds * SWEEP_RATE)) / SWEEP_RATE
        self._pace = person.pace * rng.uniform(0.95, 1.05)
        self._aim = self._roughly(self.pose)
        # How much each changes from sweep to sweep, so that a move touches only its own time.
        self._angles = np.zeros((len(self._aim), len(self._times)))
        self._heading, self._walking, self._stepping = np.zeros((3, 1, len(self._times)))
        self._angles[:, :1] = self._aim

    def begin(self, pose: Pose) -> None:
        """A take starts in that pose; later in a scene, the actor first takes it up."""
        if not self.now:
            self.pose, self._aim = pose, self._roughly(pose)
            self._angles[:, :1] = self._aim
        elif pose != self.pose:
            self.move(pose, 0.6)

    def wait(self, shortest: float, longest: float) -> None:
        self.now += self.rng.uniform(shortest, longest)

    def move(self, pose: Pose, seconds: float, *, overlap: float = 0, fall: bool = False) -> None:
        """`overlap` is the share of this move that the next one starts in, so that they flow."""
        span, aim = self._duration(seconds), self._roughly(pose)
        # A fall gathers speed until just before its end.
        self._change(self._angles, aim - self._aim, self.now, span, 2 if fall else 1)
        self.pose, self._aim = pose, aim
        self.now += span * (1 - overlap)

    def reach(self, pose: Pose, seconds: float, *, overlap: float = 0) -> None:
        """A move that each person makes larger or smaller."""
        self.move(Pose(*self.person.extent * np.array(pose)), seconds, overlap=overlap)

    def turn(self, degrees: float, seconds: float) -> None:
        span = self._duration(seconds)
        self._change(self._heading, degrees, self.now, span)
        self._change(self._stepping, 1, self.now, GAIT_RAMP)
        self._change(self._stepping, -1, self.now + span - GAIT_RAMP / 2, GAIT_RAMP)
        self.now += span

    def set_off(self) -> None:
        self._change(self._walking, 1, self.now - GAIT_RAMP / 2, GAIT_RAMP)
        self.walking = True

    def halt(self) -> None:
        self._change(self._walking, -1, self.now - GAIT_RAMP / 2, GAIT_RAMP)
        self.walking = False

    def points(self, roaming: float = np.inf) -> Reals:
        """The body's paths as [point, xyz, time], starting at the origin and facing +x.

        A walker who gets further from the origin than `roaming` metres veers back.
        """
        rng, times, size = self.rng, self._times, self.person.height / STANDARD_HEIGHT
        walking, stepping, heading = (
            each[0].cumsum() for each in (self._walking, self._stepping, self._heading)
        )
        angles = self._angles.cumsum(1) + Wander(rng, len(Pose._fields), 0.5, (1.5, 6))(times)
        gait, speed = self._gait(walking, stepping)
        points = joints(angles + gait)
        # Apart from walking, the supporting foot stays where it is, and the hips move.
        thigh, shin = np.radians(angles[-2:])
        points[:, 0] -= LEG_BONE * (np.sin(thigh) + np.sin(shin))
        breath = 2 * np.pi * (rng.uniform(0.2, 0.35) * times + rng.random())
        points[TORSO, 0] += rng.uniform(0.002, 0.006) * np.sin(breath)
        if self.person.right_handed:
            points[:, 1] *= -1
        heading += walking * Wander(rng, 1, 4, (3, 8))(times)[0]
        if roaming < np.inf:
            heading += _veering(speed * size, heading, roaming)
        points = turned(points, heading)
        direction = np.array([np.cos(np.radians(heading)), np.sin(np.radians(heading))])
        points[:, :2] += np.cumsum(speed * direction, axis=1) / SWEEP_RATE
        return points * np.float32(size)

    def _change(
        self, steps: Reals, amount: float | Reals, start: float, span: float, power: int = 1
    ) -> None:
        first = max(math.floor(start * SWEEP_RATE), 0)
        during = slice(first, max(math.ceil((start + span) * SWEEP_RATE), 0) + 1)
        progress = np.clip((self._times[during] - start) / span, 0, 1) ** power
        steps[:, during] += amount * np.diff(ease(progress, 0, 1), prepend=0)
        self.moves.append((start, start + span))

    def _gait(self, walking: Reals, stepping: Reals) -> tuple[Reals, Reals]:
        """What walking adds to the angles, and the speed that steps of that length give."""
        rng = self.rng
        cadence = STRIDES_A_SECOND * self._pace * (1 + Wander(rng, 1, 0.04, (2, 5))(self._times)[0])
        phase = 2 * np.pi * (rng.random() + np.cumsum(cadence) / SWEEP_RATE)
        swing = STRIDE_SWING * self.person.extent * walking
        arm_swing = ARM_SWING * self.person.arm_swing * swing
        knee_bend = rng.uniform(40, 55) * (walking + 0.6 * stepping)
        rows = [3 * walking, -0.3 * swing * np.sin(phase)]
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
        angles: Reals = (
            np.array(pose) + self.person.posture + self.rng.normal(0, POSE_SPREAD, len(pose))
        )
        return angles[:, None]


def _veering(speed: Reals, heading: Reals, roaming: float) -> Reals:
    """The degrees to add to the heading, so that a walker stays near the origin."""
    turns, place, veered, rate = np.zeros(len(speed)), 0j, 0.0, 0.0
    for at in np.flatnonzero(speed > 1e-6).tolist():
        facing, step = cmath.rect(1, math.radians(heading[at] + veered)), speed[at] / SWEEP_RATE
        place += facing * step
        off_course = cmath.phase(-place / facing)
        leaving = abs(place) > roaming and abs(off_course) > math.pi / 4
        rate += (math.copysign(VEERING, off_course) * leaving - rate) * min(10 * step, 1)
        turns[at] = rate * 100 * step
        veered += turns[at]
    return turns.cumsum()
