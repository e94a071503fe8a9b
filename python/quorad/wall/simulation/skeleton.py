"""A jointed body of 13 points. It faces +x; lengths are in metres and angles in degrees."""

from typing import NamedTuple

import numpy as np

from quorad.core.native import Reals

# The points, in order: torso, head, hip, then each side's shoulder, elbow, hand, knee and ankle.
CROSS_SECTIONS = 0.25 * np.array([1.0, 0.5, 0.1, *[0.1, 0.3, 0.2, 0.4, 0.3] * 2], np.float32)
TORSO, HIP = 0, 2
SHOULDERS = (3, 8)

# Those cross-sections (m^2) and these lengths belong to a person of this height.
STANDARD_HEIGHT = 1.8
HIP_TO_TORSO, HIP_TO_SHOULDERS, HIP_TO_HEAD = 0.3, 0.52, 0.72
LEG_BONE, ARM_BONE = 0.44, 0.33
HALF_SHOULDERS, HALF_HIPS = 0.2, 0.1
CLEARANCE = 0.07  # of the lowest point above the floor


class Pose(NamedTuple):
    """`lean` is forwards from upright; a limb's angle is forwards from hanging straight down."""

    lean: float = 0
    twist: float = 0  # brings the leading shoulder forwards
    lead_upper_arm: float = 0
    lead_forearm: float = 10
    lead_thigh: float = 0
    lead_shin: float = 0
    other_upper_arm: float = 0
    other_forearm: float = 10
    other_thigh: float = 0
    other_shin: float = 0

    @classmethod
    def even(cls, lean: float, arm: tuple[float, float], leg: tuple[float, float]) -> "Pose":
        return cls(lean, 0, *arm, *leg, *arm, *leg)


def joints(angles: Reals) -> Reals:
    """The points [point, xyz, time] for `angles` [Pose field, time], resting on the floor."""
    radians = np.radians(angles, dtype=np.float32)
    sin, cos, zero = np.sin(radians), np.cos(radians), np.zeros_like(radians)
    spine = np.array([sin[0], zero[0], cos[0]])
    across = np.array([sin[1] * cos[0], cos[1], -sin[1] * sin[0]])
    bones = np.stack([sin, zero, -cos], axis=1)[2:].reshape(2, 4, 3, -1)
    parts = [HIP_TO_TORSO * spine, HIP_TO_HEAD * spine, 0 * spine]
    for side, (upper_arm, forearm, thigh, shin) in zip((1, -1), bones, strict=True):
        shoulder = HIP_TO_SHOULDERS * spine + side * HALF_SHOULDERS * across
        elbow = shoulder + ARM_BONE * upper_arm
        knee = LEG_BONE * thigh
        knee[1] = side * HALF_HIPS
        parts += [shoulder, elbow, elbow + ARM_BONE * forearm, knee, knee + LEG_BONE * shin]
    points = np.array(parts)
    # A soft minimum, so that the weight passes from one point to the next without a jolt.
    softness = 0.015
    points[:, 2] += CLEARANCE + softness * np.log(np.exp(-points[:, 2] / softness).sum(axis=0))
    return points


def turned(points: Reals, heading: float | Reals) -> Reals:
    """`points` [point, xyz, time] turned about the z axis."""
    radians = np.radians(heading, dtype=np.float32)
    cos, sin = np.cos(radians), np.sin(radians)
    x, y, z = points.swapaxes(0, 1)
    return np.stack([cos * x - sin * y, sin * x + cos * y, z], axis=1)
