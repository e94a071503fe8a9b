"""How each motion moves the body, and how it varies between people and between takes.

A shape maps progress `u` (0 to 1), the take's extent and its length in seconds to a pose, which is
zero at both ends. Extent scales free movement only: clapping hands meet however wide they swing.
"""

import zlib
from collections.abc import Callable

import numpy as np

from quorad.core.native import Reals
from quorad.errors import InputError
from quorad.simulation.body import LEAD_HAND, OTHER_HAND, POSE_ROWS, TRUNK, Person
from quorad.simulation.signals import ease, plateau, random_stream

PASSER_BY = "passer_by"
GESTURES = ("flip_flop", "clap", "fist_clap", "push", "swipe", "circle")
UNTRAINED = (PASSER_BY, "scratch_head", "stretch", "shift_weight")
CONTINUING = ("wave",)
MOTIONS = GESTURES + UNTRAINED + CONTINUING


def _move(
    part: slice, amount: Reals, x: float = 0, y: float = 0, z: float = 0, *turn: float
) -> Reals:
    """Move a part forwards, outwards and up; a hand can also roll and curl."""
    pose = np.zeros((POSE_ROWS, len(amount)))
    pose[part][: 3 + len(turn)] = np.outer((x, y, z, *turn), amount)
    return pose


def _strokes(u: Reals, start: float, stop: float, count: int) -> Reals:
    """Go from 0 to 1 and back, `count` times."""
    progress = np.clip((u - start) / (stop - start), 0, 1)
    return plateau(progress * count % 1, 0, 1, 0.5)


def _flip_flop(u: Reals, extent: float, seconds: float) -> Reals:
    raised = _move(LEAD_HAND, plateau(u, 0, 1, 0.25), 0.08 * extent, 0, 0.12 * extent, 1.4)
    # The forearm turns about the little finger's side, so the hand also swings outwards.
    flips = _move(LEAD_HAND, _strokes(u, 0.15, 0.85, 2), 0, 0.07 * extent, 0, -2.8)
    return raised + flips


def _clap(u: Reals, extent: float, seconds: float) -> Reals:
    raised, strokes = plateau(u, 0, 1, 0.25), _strokes(u, 0.14, 0.86, 2)
    opening = 0.03 * extent
    lead, other = (
        _move(hand, raised, 0.06 * extent, opening, 0.14 * extent)
        + _move(hand, strokes, 0.02, -0.14 - opening)
        for hand in (LEAD_HAND, OTHER_HAND)
    )
    return lead + other


def _fist_clap(u: Reals, extent: float, seconds: float) -> Reals:
    raised, lift = plateau(u, 0, 1, 0.25), 0.2 * extent
    palm = _move(OTHER_HAND, raised, 0.06, -0.14, 0.03, -1.5)
    fist = _move(LEAD_HAND, raised, 0.02, -0.1, 0.09 + lift, 0, 1)
    return palm + fist + _move(LEAD_HAND, _strokes(u, 0.2, 0.8, 2), 0.04, -0.04, -lift)


def _push(u: Reals, extent: float, seconds: float) -> Reals:
    raised = _move(LEAD_HAND, plateau(u, 0, 1, 0.35), -0.03, 0, 0.26 * extent, 1.5)
    return raised + _move(LEAD_HAND, plateau(u, 0.15, 0.9, 0.34), 0.3 * extent)


def _swipe(u: Reals, extent: float, seconds: float) -> Reals:
    raised = _move(LEAD_HAND, plateau(u, 0, 1, 0.33), 0.14 * extent, 0, 0.2 * extent)
    sweep = 0.22 * ease(u, 0, 0.33) - 0.5 * ease(u, 0.3, 0.68) + 0.28 * ease(u, 0.65, 1)
    return raised + _move(LEAD_HAND, sweep, 0, extent)


def _circle(u: Reals, extent: float, seconds: float) -> Reals:
    angle, radius = 2 * np.pi * ease(u, 0, 1), 0.17 * extent
    return (
        _move(LEAD_HAND, plateau(u, 0, 1, 0.3), 0.13 * extent, 0, 0.04, 1.2)
        + _move(LEAD_HAND, np.sin(angle), 0, radius)
        + _move(LEAD_HAND, 1 - np.cos(angle), 0, 0, radius)
    )


def _scratch_head(u: Reals, extent: float, seconds: float) -> Reals:
    raised = plateau(u, 0, 1, 0.33)
    return (
        _move(LEAD_HAND, raised, -0.11, -0.02, 0.6, 0, 0.4)
        + _move(LEAD_HAND, 4 * raised * (1 - raised), 0.1)  # the hand arcs round the shoulder
        + _move(LEAD_HAND, _strokes(u, 0.3, 0.7, 3), -0.02 * extent, 0, 0.015 * extent, 0, 0.4)
    )


def _stretch(u: Reals, extent: float, seconds: float) -> Reals:
    raised = plateau(u, 0, 1, 0.42)
    lead, other = (
        _move(hand, raised, -0.05, 0.35 * extent, 0.5 * extent, 0, 1)
        for hand in (LEAD_HAND, OTHER_HAND)
    )
    return lead + other + _move(TRUNK, raised, -0.05 * extent)


def _shift_weight(u: Reals, extent: float, seconds: float) -> Reals:
    sideways = _move(TRUNK, plateau(u, 0, 1, 0.5), 0, 0.1 * extent, -0.01)
    return sideways + _move(TRUNK, plateau(u, 0.1, 0.9, 0.4), 0.04 * extent)


def _wave(u: Reals, extent: float, seconds: float) -> Reals:
    raised = plateau(u, 0, 1, min(0.5, 0.5 / seconds))
    swing = raised * np.sin(2 * np.pi * 1.8 / extent**0.5 * seconds * u)  # wider is slower
    return _move(LEAD_HAND, raised, 0.02, 0.1, 0.38, 1.5) + _move(
        LEAD_HAND, swing, 0, 0.11 * extent
    )


_SHAPES: dict[str, Callable[[Reals, float, float], Reals]] = {
    "flip_flop": _flip_flop,
    "clap": _clap,
    "fist_clap": _fist_clap,
    "push": _push,
    "swipe": _swipe,
    "circle": _circle,
    "scratch_head": _scratch_head,
    "stretch": _stretch,
    "shift_weight": _shift_weight,
    "wave": _wave,
}

_USUAL_SECONDS = {
    "flip_flop": 1.4,
    "clap": 1.2,
    "fist_clap": 1.3,
    "push": 1.1,
    "swipe": 1.2,
    "circle": 1.4,
    PASSER_BY: 5.0,
    "scratch_head": 1.9,
    "stretch": 1.9,
    "shift_weight": 1.6,
    "wave": 4.0,
}


def check_label(label: str) -> None:
    if label not in MOTIONS:
        raise InputError(f"no motion is called {label!r}; choose from {', '.join(MOTIONS)}")


def draw_seconds(label: str, person: Person, rng: np.random.Generator) -> float:
    """How long this person takes over the motion this time."""
    check_label(label)
    habit = _habits(person, label, 0).uniform(0.9, 1.1)
    return _USUAL_SECONDS[label] / (person.pace * habit * rng.uniform(0.9, 1.1))


def perform(
    label: str, person: Person, rng: np.random.Generator, u: Reals, seconds: float
) -> Reals:
    """The pose at progress `u` of one take: the shape, bent by habit and by chance."""
    habits = _habits(person, label, 1)
    extent = person.extent * habits.uniform(0.9, 1.1) * rng.uniform(0.88, 1.12)
    hurry = habits.uniform(-0.15, 0.15, 2) + rng.uniform(-0.08, 0.08, 2)
    skew = np.eye(3) + habits.normal(0, 0.08, (3, 3)) + rng.normal(0, 0.04, (3, 3))
    follow = habits.uniform(0, 0.06)

    uneven = u + (hurry[0] * np.sin(np.pi * u) + hurry[1] * np.sin(2 * np.pi * u) / 2) / np.pi
    pose = _SHAPES[label](uneven, extent, seconds)
    for hand in (LEAD_HAND, OTHER_HAND):
        pose[hand][:3] = skew @ pose[hand][:3]
    pose[TRUNK][:2] += follow * pose[LEAD_HAND][:2]
    return pose


def _habits(person: Person, label: str, purpose: int) -> np.random.Generator:
    return random_stream(person.style, zlib.crc32(label.encode()), purpose)
