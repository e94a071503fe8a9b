"""What else may move in a room, all the time and on no script."""

from collections.abc import Callable

import numpy as np

from quorad.core.native import Reals
from quorad.simulation import body
from quorad.simulation.body import Person
from quorad.simulation.scatterers import Scatterers
from quorad.simulation.signals import Wander, ease

Mover = Callable[[Reals], Scatterers]


def _scatterers(paths: list[Reals], cross_sections: list[float]) -> Scatterers:
    return Scatterers(np.stack(paths), np.array(cross_sections)[:, None])


def _rambling(rng: np.random.Generator, period: float, share: float) -> Callable[[Reals], Reals]:
    """A clock that runs for a share of each period, and rests for the remainder."""
    lateness = Wander(rng, 1, period / 8, (3 * period, 9 * period))

    def clock(times: Reals) -> Reals:
        rounds, part = np.divmod((times + lateness(times)[0]) / period, 1)
        return np.asarray(period * share * (rounds + ease(part, 0, share)))

    return clock


def pet(rng: np.random.Generator) -> Mover:
    """A cat, which trots for a few seconds at about 0.5 m/s and then sits."""
    route, clock = Wander(rng, 2, 0.8, (9, 20)), _rambling(rng, 9, 0.35)

    def at(times: Reals) -> Scatterers:
        own = clock(times)
        trunk = np.vstack([route(own) - np.array([[0.3], [0]]), np.full(len(times), 0.2)])
        stride = 0.06 * np.sin(2 * np.pi * 2.2 * own) * np.array([[1], [0.5], [0]])
        low = trunk - np.array([[0], [0], [0.13]])
        return _scatterers([trunk, low + stride, low - stride], [0.015, 0.001, 0.001])

    return at


def curtain(rng: np.random.Generator) -> Mover:
    """Five folds by a window, which swing by a few centimetres in gusts."""
    swings, gusts = Wander(rng, 5, 0.04, (1, 3)), Wander(rng, 1, 0.5, (6, 25))

    def at(times: Reals) -> Scatterers:
        depths = -1.0 + swings(times) * np.square(gusts(times) + 0.5)
        ones = np.ones(len(times))
        folds = [np.stack([x, (0.25 * n - 1.5) * ones, 1.3 * ones]) for n, x in enumerate(depths)]
        return _scatterers(folds, [0.004] * len(folds))

    return at


def robot(rng: np.random.Generator) -> Mover:
    """A vacuum cleaner, which roams the floor at about 0.3 m/s and never rests."""
    route = Wander(rng, 2, 0.7, (15, 30))

    def at(times: Reals) -> Scatterers:
        place = np.vstack([route(times) - np.array([[0.5], [0]]), np.full(len(times), 0.05)])
        return _scatterers([place, place + np.array([[0.12], [0.08], [0.03]])], [0.02, 0.008])

    return at


def bystander(rng: np.random.Generator) -> Mover:
    """A second person behind the first, who now and then moves about and uses their hands."""
    person, clock = Person.random(rng), _rambling(rng, 7, 0.45)
    route, heading = Wander(rng, 2, 0.3, (7, 16)), Wander(rng, 1, 1.5, (8, 20))
    hands = Wander(rng, 6, 0.07, (1.5, 4))

    def at(times: Reals) -> Scatterers:
        own, pose = clock(times), np.zeros((body.POSE_ROWS, len(times)))
        pose[body.LEAD_HAND][:3], pose[body.OTHER_HAND][:3] = np.split(hands(own), 2)
        return body.body(person, pose, route(own) - np.array([[1.8], [0]]), heading(own)[0])

    return at


COMPANY = {"pet": pet, "curtain": curtain, "robot": robot, "bystander": bystander}
