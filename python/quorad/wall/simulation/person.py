"""How one person differs from the next.

The spreads are those between ten walkers of the CMU motion captures; see docs/simulator.md.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quorad.core.native import Reals
from quorad.wall.simulation.skeleton import CROSS_SECTIONS, STANDARD_HEIGHT, Pose

# Standard deviations: of logarithms, and in degrees.
PACE_SPREAD, EXTENT_SPREAD, ARM_SWING_SPREAD = 0.09, 0.15, 0.74
POSTURE_SPREAD = 3.0
_FURTHEST = 2  # deviations; beyond it, joints would pass their limits


@dataclass(frozen=True, eq=False)
class Subject:
    height: float  # m
    pace: float
    extent: float  # of their steps, punches, kicks and reaches
    arm_swing: float
    posture: Reals  # degrees added to each joint
    right_handed: bool
    cross_sections: Reals  # m^2, of each point

    @classmethod
    def random(cls, height: float, rng: np.random.Generator) -> Self:
        def deviations(count: int) -> Reals:
            return np.clip(rng.standard_normal(count), -_FURTHEST, _FURTHEST)

        size = height / STANDARD_HEIGHT
        pace, extent, arms = np.exp(deviations(3) * (PACE_SPREAD, EXTENT_SPREAD, ARM_SWING_SPREAD))
        build = rng.uniform(0.75, 1.3) * rng.lognormal(0, 0.2, len(CROSS_SECTIONS))
        return cls(
            height,
            # Limbs swing and bodies topple like pendulums, whose period goes as the root of length.
            pace / size**0.5,
            extent,
            arms,
            POSTURE_SPREAD * deviations(len(Pose._fields)),
            rng.random() < 0.9,
            (CROSS_SECTIONS * build * size**2).astype(np.float32),
        )


def people_of(heights: Sequence[float], each: int, seed: int) -> dict[str, Subject]:
    """Draws so many people of each height, with names such as 180cm, 180cm-2."""
    return {
        f"{height * 100:g}cm" + f"-{number + 1}" * bool(number): Subject.random(
            height, np.random.default_rng((seed, round(height * 1e6), number))
        )
        for height in heights
        for number in range(each)
    }
