"""Where people are at each moment: one who stands in the room, and others who walk past."""

import numpy as np

from quorad.core.native import Reals
from quorad.simulation import body
from quorad.simulation.body import Person
from quorad.simulation.scatterers import Scatterers
from quorad.simulation.signals import Wander, interpolated, plateau, random_stream

SLOW_RATE = 20.0  # samples a second: ample for drift and sway


class Stander:
    """Breathes, sways and slowly changes place and heading."""

    def __init__(self, person: Person, rng: np.random.Generator) -> None:
        self._person = person
        habits = random_stream(person.style)
        self._rest = np.zeros((body.POSE_ROWS, 1))
        for hand in (body.LEAD_HAND, body.OTHER_HAND):
            self._rest[hand][:4, 0] = habits.uniform(-1, 1, 4) * (0.03, 0.02, 0.04, 0.3)
        self._breath_depth = habits.uniform(0.002, 0.005)
        self._breath_speed = 2 * np.pi * habits.uniform(0.2, 0.33)
        self._breath_phase = Wander(rng, 1, 2.0, (40, 120))
        self._sway = Wander(rng, 2, 0.003, (2, 10))
        self._place = Wander(rng, 2, 0.1, (60, 300))
        self._heading = Wander(rng, 1, np.radians(10), (60, 300))

    def __call__(self, times: Reals, movement: Reals) -> Scatterers:
        slow = interpolated(self._slow, SLOW_RATE, times)
        pose = self._rest + movement
        pose[body.BREATH] += slow[0]
        pose[body.TRUNK][:2] += slow[1:3]
        return body.body(self._person, pose, slow[3:5], slow[5] + np.radians(self._person.facing))

    def _slow(self, times: Reals) -> Reals:
        breath = self._breath_depth * np.sin(self._breath_speed * times + self._breath_phase(times))
        return np.vstack([breath, self._sway(times), self._place(times), self._heading(times)])


def passer_by(rng: np.random.Generator, times: Reals, seconds: float) -> Scatterers:
    """A stranger who crosses behind the origin from time 0 to `seconds`, fading in and out."""
    person = Person.random(rng)
    speed = 1.2 * person.pace
    bearing = np.pi + rng.uniform(-0.45, 0.45)
    heading = bearing + rng.choice([-1, 1]) * np.pi / 2
    nearest = rng.uniform(0.8, 1.8) * np.array([[np.cos(bearing)], [np.sin(bearing)]])
    place = nearest + np.outer([np.cos(heading), np.sin(heading)], speed * (times - seconds / 2))

    size = person.height / body.STANDARD_HEIGHT
    cadence = 2 * np.pi * 0.9 * (person.pace / size) ** 0.5
    stride = speed / cadence / size
    gait = cadence * times + rng.uniform(0, 2 * np.pi)
    pose = np.zeros((body.POSE_ROWS, len(times)))
    for foot, hand, phase in (
        (body.LEAD_FOOT, body.LEAD_HAND, gait),
        (body.OTHER_FOOT, body.OTHER_HAND, gait + np.pi),
    ):
        # These two harmonics hold the foot still on the floor around phase pi.
        pose[foot][0] = stride * (4 / 3 * np.sin(phase) + np.sin(2 * phase) / 6)
        pose[foot][2] = 0.1 * np.cos(phase / 2) ** 4
        pose[hand][0] = -0.2 - 0.15 * person.extent * np.sin(phase)
        pose[hand][1:3] = [[0.05], [-0.15]]  # the arms hang
    pose[body.TRUNK][0] = 0.015 * np.sin(2 * gait)
    pose[body.TRUNK][2] = 0.02 * np.cos(2 * gait)

    paths, cross_sections = body.body(person, pose, place, np.full(len(times), heading))
    fade = plateau(times, 0, seconds, min(1.0, seconds / 2)).astype(np.float32)
    return Scatterers(paths, cross_sections * fade**2)
