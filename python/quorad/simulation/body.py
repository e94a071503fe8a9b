"""People, and the scatterers on a body in a given pose."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from quorad.core.native import Reals
from quorad.simulation.scatterers import Scatterers

# Lengths are those of a person of this height, who faces +x with the leading hand on the +y side.
STANDARD_HEIGHT = 1.75
HAND_CROSS_SECTION = 0.005
HAND_AT_REST = (0.25, 0.18, 1.05)

# The rows of a pose: how far each part is from rest, in metres or radians. y points outwards.
LEAD_HAND, OTHER_HAND = slice(0, 5), slice(5, 10)  # x, y, z, roll (palm down), curl (1 = a fist)
LEAD_FOOT, OTHER_FOOT = slice(10, 13), slice(13, 16)
TRUNK = slice(16, 19)  # at the shoulders
BREATH = 19
POSE_ROWS = 20


@dataclass(frozen=True)
class Person:
    """`pace`, `extent` and `build` are relative to the average. `style` seeds their habits."""

    name: str = "person"
    height: float = STANDARD_HEIGHT
    build: float = 1.0
    pace: float = 1.0
    extent: float = 1.0
    left_handed: bool = False
    style: int = 0
    facing: float = 0.0  # degrees to the left of the radars' middle

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        style = int(rng.integers(1 << 32))
        return cls(
            name=f"p{style:08x}",
            height=rng.uniform(1.55, 1.92),
            build=rng.uniform(0.75, 1.3),
            pace=rng.uniform(0.83, 1.2),
            extent=rng.uniform(0.8, 1.2),
            left_handed=rng.random() < 0.1,
            style=style,
        )


def body(person: Person, pose: Reals, place: Reals, heading: Reals) -> Scatterers:
    """The person in `pose` [row, time], standing at `place` [xy, time] and facing `heading`."""
    pose = pose.astype(np.float32)
    lean = pose[TRUNK]
    breath = _point(1, 0, 0) * pose[BREATH]
    parts = [
        (_point(0.02, 0, 1.63) + 1.2 * lean, 0.03),  # head
        (_point(0.11, 0, 1.32) + 0.9 * lean + breath, 0.2),  # chest
        (_point(0.10, 0, 1.05) + 0.6 * lean + 0.7 * breath, 0.15),  # abdomen
    ]
    for side, hand, foot in ((1, LEAD_HAND, LEAD_FOOT), (-1, OTHER_HAND, OTHER_FOOT)):
        mirror = _point(1, side, 1)
        limbs = _arm(pose[hand], lean * mirror) + _leg(pose[foot], lean * mirror)
        parts += [(path * mirror, cross_section) for path, cross_section in limbs]

    size = person.height / STANDARD_HEIGHT
    forward, sideways, up = size * np.stack([path for path, _ in parts], axis=1)
    if not person.left_handed:
        sideways = -sideways
    x, y, cos, sin = np.array([*place, np.cos(heading), np.sin(heading)], np.float32)
    paths = [x + cos * forward - sin * sideways, y + sin * forward + cos * sideways, up]
    cross_sections = np.array([[cross_section] for _, cross_section in parts], np.float32)
    return Scatterers(np.stack(paths, axis=1), cross_sections * person.build * size**2)


def _arm(hand: Reals, lean: Reals) -> list[tuple[Reals, float]]:
    offset, roll, curl = hand[:3], hand[3], hand[4]
    wrist = _point(*HAND_AT_REST) + offset + 0.6 * lean
    shoulder = _point(0, 0.19, 1.43) + lean + 0.12 * offset
    elbow = _joint(shoulder, wrist, 0.29, _point(-0.15, 0.65, -0.7))
    along = _unit(wrist - elbow)
    # -y, carried by the shortest turn from +x to the forearm, so that the hand never flips over.
    inwards = _point(0, -1, 0) + along[1] / (1 + along[0]) * (along + _point(1, 0, 0))
    upwards = np.cross(inwards, along, axis=0)
    thumb_side = np.cos(roll) * upwards + np.sin(roll) * inwards
    palm_side = np.cos(roll) * inwards - np.sin(roll) * upwards
    palm = wrist + 0.06 * along
    fingers = palm + (0.1 - 0.08 * curl) * along + (0.02 + 0.02 * curl) * palm_side
    return [
        ((shoulder + elbow) / 2, 0.015),
        (0.7 * elbow + 0.3 * wrist, 0.005),
        (0.3 * elbow + 0.7 * wrist + 0.02 * thumb_side, 0.004),
        (palm, 0.4 * HAND_CROSS_SECTION),
        (palm + (0.07 - 0.03 * curl) * thumb_side, 0.15 * HAND_CROSS_SECTION),
        (palm - 0.045 * thumb_side, 0.2 * HAND_CROSS_SECTION),
        (fingers, 0.25 * HAND_CROSS_SECTION),
    ]


def _leg(foot: Reals, lean: Reals) -> list[tuple[Reals, float]]:
    hip = _point(0, 0.09, 0.92) + 0.5 * lean
    ankle = _point(0, 0.1, 0.07) + foot
    knee = _joint(hip, ankle, 0.43, _point(1, 0, 0))
    return [((hip + knee) / 2, 0.04), ((knee + ankle) / 2, 0.02), (ankle, 0.005)]


def _joint(root: Reals, tip: Reals, bone: float, bends_towards: Reals) -> Reals:
    """The elbow or knee between two bones of one length."""
    span = tip - root
    slack = bone**2 - (span * span).sum(axis=0) / 4
    # A soft floor at zero, so that a limb straightens without a snap.
    bend = np.sqrt((slack + np.sqrt(slack * slack + 1e-4)) / 2)
    joint: Reals = root + span / 2 + bend * _unit(_across(bends_towards, _unit(span)))
    return joint


def _point(x: float, y: float, z: float) -> Reals:
    return np.array([[x], [y], [z]], np.float32)


def _unit(vector: Reals) -> Reals:
    unit: Reals = vector / np.sqrt((vector * vector).sum(axis=0))
    return unit


def _across(vector: Reals, axis: Reals) -> Reals:
    across: Reals = vector - axis * (vector * axis).sum(axis=0)
    return across
