"""The radars and where they stand. The person is near the origin and faces +x; z is up."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from quorad.core.native import IQ
from quorad.errors import InputError
from quorad.limits import MAX_RADARS
from quorad.simulation.scatterers import Scatterers, echo

ISM_BAND = (5.725e9, 5.875e9)
DEFAULT_RATE = 2000.0

Position = tuple[float, float, float]


@dataclass(frozen=True)
class Radar:
    """`position` is in metres and `carrier` in Hz. `loss_db` weakens its echoes, not its noise."""

    name: str
    position: Position
    carrier: float
    loss_db: float = 0.0

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w-]*", self.name):
            raise InputError(f"radar {self.name!r}: name it with letters, digits, _ and -")
        if not 0 < self.carrier < math.inf:
            raise InputError(f"radar {self.name}: the carrier must be a positive number of Hz")


@dataclass(frozen=True)
class Room:
    """`seed` fixes what stays the same from scene to scene: each radar's leakage and hum."""

    radars: Sequence[Radar]
    rate: float = DEFAULT_RATE
    mains: float = 50.0
    seed: int = 0

    def __post_init__(self) -> None:
        _check_count(len(self.radars))
        if len(set(self.names)) < len(self.radars):
            raise InputError("two radars share a name; give each its own")
        if not 0 < self.rate < math.inf:
            raise InputError(f"rate {self.rate}: give a positive number of samples a second")

    @classmethod
    def spread_out(
        cls, count: int = 3, rate: float = DEFAULT_RATE, mains: float = 50.0, seed: int = 0
    ) -> Self:
        """On an arc from the person's right to their left, at unequal ranges and heights."""
        positions = []
        for index, share in enumerate(_shares(count)):
            bearing = math.pi * (share - 0.5)
            distance = 1.5 + 0.6 * (index * 0.618 % 1)
            height = 0.8 + 1.0 * (index * 0.414 % 1)
            positions.append((distance * math.cos(bearing), distance * math.sin(bearing), height))
        return cls(_radars_at(positions), rate, mains, seed)

    @classmethod
    def side_by_side(
        cls, count: int = 3, rate: float = DEFAULT_RATE, mains: float = 50.0, seed: int = 0
    ) -> Self:
        """A room with the radars in a row, on one shelf in front of the person."""
        positions = [(1.8, 0.6 * (share - 0.5), 1.2) for share in _shares(count)]
        return cls(_radars_at(positions), rate, mains, seed)

    @property
    def names(self) -> list[str]:
        return [radar.name for radar in self.radars]

    def echoes(self, target: Scatterers) -> IQ:
        """What each radar receives from the target: [radar, time]."""
        return np.stack(
            [
                echo(*target.seen_from(radar.position), radar.carrier)
                * np.float32(10 ** (-radar.loss_db / 20))
                for radar in self.radars
            ]
        )


def _check_count(count: int) -> None:
    if not 1 <= count <= MAX_RADARS:
        raise InputError(f"{count} radars: a room holds 1 to {MAX_RADARS}")


def _shares(count: int) -> list[float]:
    """The middles of `count` equal parts of 0..1."""
    _check_count(count)
    return [(index + 0.5) / count for index in range(count)]


def _radars_at(positions: Sequence[Position]) -> tuple[Radar, ...]:
    low, high = ISM_BAND
    return tuple(
        Radar(f"radar{index + 1}", positions[index], round(low + share * (high - low)))
        for index, share in enumerate(_shares(len(positions)))
    )
