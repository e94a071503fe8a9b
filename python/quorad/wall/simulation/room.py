"""The room behind the wall. x runs through the wall, z is up, and a radar stands at x = y = 0."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from quorad.acquisition import LIGHT_SPEED
from quorad.core.native import IQ, Reals
from quorad.simulation.scatterers import Scatterers, swept_echo
from quorad.wall.simulation.radar import ANTENNA, FREQUENCIES

WALL_DISTANCE = 0.5
THICKNESSES = (0.12, 0.3)  # m: from the paper's partition to a wall that bears a load
PERMITTIVITY = 6.0
CONDUCTIVITY = 0.0462 * (FREQUENCIES / 1e9) ** 0.7822  # S/m: concrete, by ITU-R P.2040
_VACUUM_PERMITTIVITY = 8.854e-12
CENTRE, HALF_WIDTH = 2.7, 1.9  # m: its depth from the radar, and from there to each inner wall
NOISE = (0.005, 0.015)  # RMS of a sample; 1 m^2 at 1 m in free space gives 1
JITTER = 1e-3  # RMS change in the gain and phase from sweep to sweep
FURNITURE = 5

_INDEX = np.sqrt(
    PERMITTIVITY - 1j * CONDUCTIVITY / (2 * np.pi * FREQUENCIES * _VACUUM_PERMITTIVITY)
)
_FACE = (1 - PERMITTIVITY**0.5) / (1 + PERMITTIVITY**0.5)  # reflection, head-on
# The floor, the side walls and the far wall, each as an axis and where it crosses that.
_MIRRORS = ((2, 0.0), (1, -HALF_WIDTH), (1, HALF_WIDTH), (0, CENTRE + HALF_WIDTH))


@dataclass(frozen=True, eq=False)
class WalledRoom:
    thickness: float  # m, of the wall that the radar looks through
    noise: float
    furniture: Scatterers

    @classmethod
    def random(cls, rng: np.random.Generator, thickness: float | None = None) -> Self:
        drawn, noise = rng.uniform(*THICKNESSES), rng.uniform(*NOISE)
        corner = np.array([HALF_WIDTH, HALF_WIDTH, 0.75])
        places = (CENTRE, 0, 1.05) + corner * rng.uniform(-1, 1, (FURNITURE, 3))
        furniture = Scatterers(places[..., None], rng.uniform(0.05, 0.5, (FURNITURE, 1)))
        return cls(thickness or drawn, noise, furniture)

    def sweeps(self, body: Scatterers | None, count: int, rng: np.random.Generator) -> IQ:
        """The received sweeps, [time, frequency]. Jitter keeps the wall from cancelling fully."""
        echo = self._still if body is None else self._still + self.echo(body)
        gain = 1 + JITTER * _complex_noise(rng, count, 1)
        return echo * gain + np.float32(self.noise) * _complex_noise(rng, count, len(FREQUENCIES))

    def echo(self, points: Scatterers, multipath: bool = True) -> IQ:
        """The echo of points behind the wall, as [time, frequency]."""
        ranges, amplitudes = self._seen(points)
        paths = [(ranges, amplitudes)]
        for axis, place in _MIRRORS if multipath else ():
            images = points.paths.copy()
            images[:, axis] = 2 * place - images[:, axis]
            far, faint = self._seen(points._replace(paths=images))
            # There by the mirror and straight back, or the other way round.
            paths.append(((ranges + far) / 2, 2 * _FACE * np.sqrt(amplitudes * faint)))
        ranges, amplitudes = map(np.concatenate, zip(*paths, strict=True))
        return swept_echo(ranges, amplitudes, FREQUENCIES) * self._slab[1] ** 2

    def _seen(self, points: Scatterers) -> tuple[Reals, Reals]:
        """The points' ranges and amplitudes, with the extra path of a slanting, refracted ray."""
        ranges, amplitudes = points.seen_from(ANTENNA)
        cosine = points.paths[:, 0] / ranges
        slanted = np.sqrt(PERMITTIVITY - 1 + cosine**2) - cosine
        return ranges + float(self.thickness) * (slanted - (PERMITTIVITY**0.5 - 1)), amplitudes

    @cached_property
    def _slab(self) -> tuple[IQ, IQ]:
        """Reflection at the front face, and transmission relative to air, with inner bounces."""
        face = (1 - _INDEX) / (1 + _INDEX)
        in_air = -2j * np.pi * FREQUENCIES * self.thickness / LIGHT_SPEED
        there_and_back = np.exp(2 * _INDEX * in_air)
        bounces = 1 / (1 - face**2 * there_and_back)
        reflection = face * (1 - there_and_back) * bounces
        transmission = (1 - face**2) * np.exp((_INDEX - 1) * in_air) * bounces
        return reflection.astype(np.complex64), transmission.astype(np.complex64)

    @cached_property
    def _still(self) -> IQ:
        """The echo of the wall and the furniture.

        A large flat face mirrors the antenna, so the wall's cross-section is pi * range^2.
        """
        distance = np.full((1, 1), WALL_DISTANCE)
        wall = swept_echo(distance, np.sqrt(np.pi) / distance, FREQUENCIES) * self._slab[0]
        return wall + self.echo(self.furniture)


def _complex_noise(rng: np.random.Generator, rows: int, columns: int) -> IQ:
    parts = rng.standard_normal((rows, 2 * columns), np.float32) * np.float32(0.5**0.5)
    return parts.view(np.complex64)
