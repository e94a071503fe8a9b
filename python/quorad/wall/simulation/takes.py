"""One take: a person placed in a furnished room, as the radar records them."""

import numpy as np

from quorad.core.native import Reals
from quorad.errors import InputError
from quorad.ranging.sweeps import Sweeps
from quorad.simulation.scatterers import Scatterers
from quorad.wall.simulation.activities import ACTIVITIES, EMPTY, ON_THE_MOVE, SCRIPTS
from quorad.wall.simulation.actor import Actor
from quorad.wall.simulation.motion_capture import MotionCapture
from quorad.wall.simulation.person import Subject
from quorad.wall.simulation.radar import FREQUENCIES, SWEEP_RATE, TIMES
from quorad.wall.simulation.room import WalledRoom
from quorad.wall.simulation.skeleton import turned

NEAREST, FARTHEST = 0.9, 3.5  # m from the radar, square to the wall
SIDEWAYS = 0.7  # m each way
HEADING_SPREAD = 40.0  # degrees each way


def simulate(
    activity: str, height: float | Subject, rng: np.random.Generator, wall: float | None = None
) -> Sweeps:
    """One take of that person, or of anyone so many metres tall, behind a wall `wall` m thick."""
    if activity not in ACTIVITIES:
        raise InputError(f"no activity {activity!r}; choose from {', '.join(ACTIVITIES)}")
    if activity == EMPTY:
        return _recorded(None, wall, rng)
    actor = Actor(person := _someone(height, rng), rng)
    SCRIPTS[activity](actor)
    away = activity in ON_THE_MOVE and rng.random() < 0.5
    points = _placed(turned(actor.points(), 0 if away else 180), rng)
    return _recorded(Scatterers(points, person.cross_sections[:, None]), wall, rng)


def simulate_clip(
    clip: MotionCapture,
    height: float | Subject,
    rng: np.random.Generator,
    wall: float | None = None,
) -> Sweeps:
    """Like `simulate`, for a motion-capture clip."""
    person = _someone(height, rng)
    points = _placed(turned(clip.take(person.height, rng), 180), rng)
    return _recorded(Scatterers(points, person.cross_sections[:, None]), wall, rng)


def _someone(height: float | Subject, rng: np.random.Generator) -> Subject:
    return height if isinstance(height, Subject) else Subject.random(height, rng)


def _placed(points: Reals, rng: np.random.Generator) -> Reals:
    """Puts a movement in the room at random. One too long overruns the far end, never the wall."""
    points = turned(points, rng.uniform(-HEADING_SPREAD, HEADING_SPREAD))
    x, y, _ = points.swapaxes(0, 1)
    x += NEAREST + rng.random() * max(FARTHEST - NEAREST - np.ptp(x), 0) - x.min()
    y += rng.uniform(-SIDEWAYS, SIDEWAYS) - y.mean()
    return points


def _recorded(body: Scatterers | None, wall: float | None, rng: np.random.Generator) -> Sweeps:
    return Sweeps(
        WalledRoom.random(rng, wall).sweeps(body, len(TIMES), rng), FREQUENCIES, SWEEP_RATE
    )
