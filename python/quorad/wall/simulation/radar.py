"""The radar and the wall. x runs through the wall, z is up, and the radar stands at x = y = 0."""

import numpy as np

from quorad.core.native import IQ, Reals
from quorad.simulation.scatterers import LIGHT_SPEED, Scatterers, swept_echo

FREQUENCIES = np.linspace(0.5e9, 2.5e9, 100)
SWEEP_RATE = 128.0
TAKE_SECONDS = 4.0
TIMES = np.arange(round(TAKE_SECONDS * SWEEP_RATE), dtype=np.float32) / SWEEP_RATE
ANTENNA = (0.0, 0.0, 1.5)

WALL_DISTANCE = 0.5
WALL_THICKNESS = 0.12
PERMITTIVITY = 6.0
LOSS_TANGENT = 0.03

NOISE = (0.005, 0.015)  # RMS of a sample; 1 m^2 at 1 m in free space gives 1
JITTER = 1e-3  # RMS change in the gain and phase from sweep to sweep


def _slab() -> tuple[IQ, IQ]:
    """Reflection at the front face, and transmission relative to air, with all inner bounces."""
    index = np.sqrt(PERMITTIVITY * (1 - 1j * LOSS_TANGENT))
    face = (1 - index) / (1 + index)
    in_air = -2j * np.pi * FREQUENCIES * WALL_THICKNESS / LIGHT_SPEED
    there_and_back = np.exp(2 * index * in_air)
    bounces = 1 / (1 - face**2 * there_and_back)
    reflection = face * (1 - there_and_back) * bounces
    transmission = (1 - face**2) * np.exp((index - 1) * in_air) * bounces
    return reflection.astype(np.complex64), transmission.astype(np.complex64)


_REFLECTION, _TRANSMISSION = _slab()


def wall_echo() -> IQ:
    """[frequency]. A large flat face mirrors the antenna, so its cross-section is pi * range^2."""
    distance = np.full((1, 1), WALL_DISTANCE)
    mirror: IQ = swept_echo(distance, np.sqrt(np.pi) / distance, FREQUENCIES)[0]
    return mirror * _REFLECTION


def echo_through_wall(scatterers: Scatterers) -> IQ:
    """[time, frequency], of points behind the wall."""
    ranges, amplitudes = scatterers.seen_from(ANTENNA)
    ranges += _slant_excess(scatterers.paths[:, 0] / ranges)
    return swept_echo(ranges, amplitudes, FREQUENCIES) * _TRANSMISSION**2


def _slant_excess(cosine: Reals) -> Reals:
    """How much longer a refracted ray's path is than the head-on one that `_slab` allows for."""
    slanted = np.sqrt(PERMITTIVITY - 1 + cosine**2) - cosine
    excess: Reals = WALL_THICKNESS * (slanted - (PERMITTIVITY**0.5 - 1))
    return excess


def receive(echo: IQ, rng: np.random.Generator) -> IQ:
    """A take's sweeps. Jitter keeps the wall's echo from cancelling perfectly."""
    gain = 1 + JITTER * _complex_noise(rng, 1)
    return echo * gain + rng.uniform(*NOISE) * _complex_noise(rng, len(FREQUENCIES))


def _complex_noise(rng: np.random.Generator, columns: int) -> IQ:
    parts = rng.standard_normal((len(TIMES), 2 * columns), np.float32) * np.float32(0.5**0.5)
    return parts.view(np.complex64)
