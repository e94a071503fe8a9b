"""One take: a person placed in a furnished room, as the radar records them."""

import numpy as np

from quorad.core.native import IQ, Reals
from quorad.errors import InputError
from quorad.ranging.sweeps import Sweeps
from quorad.simulation.scatterers import Scatterers
from quorad.wall.simulation import radar
from quorad.wall.simulation.activities import ACTIVITIES, EMPTY, ON_THE_MOVE, SCRIPTS
from quorad.wall.simulation.actor import Actor
from quorad.wall.simulation.motion_capture import MotionCapture
from quorad.wall.simulation.skeleton import CROSS_SECTIONS, STANDARD_HEIGHT, turned

NEAREST, FARTHEST = 0.9, 3.5  # m from the radar, square to the wall
SIDEWAYS = 0.7  # m each way
HEADING_SPREAD = 40.0  # degrees each way
FURNITURE = 5


def simulate(activity: str, height: float, rng: np.random.Generator) -> Sweeps:
    """One take of a person `height` metres tall."""
    if activity not in ACTIVITIES:
        raise InputError(f"no activity {activity!r}; choose from {', '.join(ACTIVITIES)}")
    if activity == EMPTY:
        return _recorded(_room_echo(rng), rng)
    actor = Actor(height, rng)
    SCRIPTS[activity](actor)
    away = activity in ON_THE_MOVE and rng.random() < 0.5
    return _watched(turned(actor.points(), 0 if away else 180), height, rng)


def simulate_clip(clip: MotionCapture, height: float, rng: np.random.Generator) -> Sweeps:
    """One take of recorded movement, by a person `height` metres tall."""
    return _watched(turned(clip.take(height, rng), 180), height, rng)


def _watched(points: Reals, height: float, rng: np.random.Generator) -> Sweeps:
    build = rng.uniform(0.75, 1.3) * rng.lognormal(0, 0.2, len(CROSS_SECTIONS))
    cross_sections = CROSS_SECTIONS * build * (height / STANDARD_HEIGHT) ** 2
    body = Scatterers(_placed(points, rng), cross_sections.astype(np.float32)[:, None])
    return _recorded(radar.echo_through_wall(body) + _room_echo(rng), rng)


def _placed(points: Reals, rng: np.random.Generator) -> Reals:
    """A movement too long for the room overruns its far end, never the wall."""
    points = turned(points, rng.uniform(-HEADING_SPREAD, HEADING_SPREAD))
    x, y, _ = points.swapaxes(0, 1)
    x += NEAREST + rng.random() * max(FARTHEST - NEAREST - np.ptp(x), 0) - x.min()
    y += rng.uniform(-SIDEWAYS, SIDEWAYS) - y.mean()
    return points


def _room_echo(rng: np.random.Generator) -> IQ:
    places = rng.uniform((NEAREST, -2, 0.3), (FARTHEST + 1, 2, 1.8), (FURNITURE, 3))
    furniture = Scatterers(places[..., None], rng.uniform(0.05, 0.5, (FURNITURE, 1)))
    return radar.wall_echo() + radar.echo_through_wall(furniture)


def _recorded(echo: IQ, rng: np.random.Generator) -> Sweeps:
    return Sweeps(radar.receive(echo, rng), radar.FREQUENCIES, radar.SWEEP_RATE)
