"""What a radar receives besides people: leakage, hum, a fan and noise, and its own gain."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from quorad.core.native import IQ, Reals
from quorad.errors import InputError
from quorad.simulation.body import HAND_CROSS_SECTION
from quorad.simulation.company import COMPANY
from quorad.simulation.room import Room
from quorad.simulation.scatterers import Scatterers
from quorad.simulation.signals import Cycle, Wander, interpolated, random_stream

# Levels are set against the echo of a hand at 1.5 m.
HAND_ECHO = HAND_CROSS_SECTION**0.5 / 1.5**2
HAND_OUTPUT = 3e-4  # of full scale, which leaves the strongest leakage 10 dB of headroom
HAND_SNR_DB = 33.0  # in one bin of a 0.1 s Hann window, whose noise bandwidth is 15 Hz
NOISE_DENSITY = HAND_ECHO**2 / 10 ** (HAND_SNR_DB / 10) / 15
LEAKAGE_DB = (40.0, 60.0)
HUM_DB = (-20.0, -8.0)
HUM_HARMONICS = 5
DRIFT_RATE = 4.0  # samples a second
MOST_CLICKS = 100


class GainStep(NamedTuple):
    """From `time` on, everything that `radar` (or every radar) puts out is `db` stronger."""

    time: float
    db: float
    radar: str | None = None


@dataclass(frozen=True)
class Disturbances:
    """What makes a room untidy from start to end."""

    clicks: float = 0  # a second
    carrier_offset: float = 0  # Hz, about which it drifts
    company: Sequence[str] = ()

    def __post_init__(self) -> None:
        if strangers := [name for name in self.company if name not in COMPANY]:
            raise InputError(
                f"no {strangers[0]!r} can be in a room; choose from {', '.join(COMPANY)}"
            )
        if not (0 <= self.clicks <= MOST_CLICKS and np.isfinite(self.carrier_offset)):
            raise InputError(f"give 0 to {MOST_CLICKS} clicks a second, and an offset in Hz")


TIDY = Disturbances()


class Flaws:
    """Clicks and a carrier offset, as they come out of the receivers."""

    CLICK_SECONDS = 0.002
    CLICK = 30 * HAND_OUTPUT

    def __init__(self, count: int, disturbances: Disturbances, rng: np.random.Generator) -> None:
        self._clicks, self._offset = disturbances.clicks, disturbances.carrier_offset
        self._jitter = Wander(rng, count, 0.15, (5, 17))
        self._drift = Wander(rng, count, 8, (60, 300))  # turns

    def __call__(self, times: Reals, output: IQ) -> IQ:
        if self._offset:
            turns = self._offset * times + self._drift(times)
            output *= np.exp(2j * np.pi * turns)
        if self._clicks:
            number, part = np.divmod(times * self._clicks + self._jitter(times * self._clicks), 1)
            output += (part < self.CLICK_SECONDS * self._clicks) * self.CLICK * np.exp(2j * number)
        return output


class Fan:
    """A three-bladed desk fan, which spins up from `start` on."""

    HUB = (-0.6, 1.6, 1.0)
    FACING = -0.3  # radians from +x
    SPEED = 17.3  # turns a second
    SPIN_UP = 1.5  # time constant, s
    BLADE_POINTS = (0.05, 0.075, 0.1, 0.125, 0.15)  # m from the hub
    POINT_CROSS_SECTION = 1e-3  # a metal blade is about the size of a hand

    def __init__(self, room: Room, start: float, rng: np.random.Generator) -> None:
        self._start = start
        self._flutter = Wander(rng, 1, 0.1, (10, 60))
        across = np.array([[-np.sin(self.FACING)], [np.cos(self.FACING)], [0]])
        up = np.array([[0], [0], [1]])
        angles = 2 * np.pi * (np.arange(4096) / 4096 + np.arange(3)[:, None] / 3)
        paths = [
            np.array(self.HUB)[:, None] + radius * (across * np.cos(blade) + up * np.sin(blade))
            for blade in angles
            for radius in self.BLADE_POINTS
        ]
        blades = Scatterers(np.stack(paths), np.full((len(paths), 1), self.POINT_CROSS_SECTION))
        self._echoes = Cycle(room.echoes(blades), self.SPEED, room.rate)

    def __call__(self, times: Reals) -> IQ:
        return self._echoes(interpolated(self._turns, 50, times)[0])

    def _turns(self, times: Reals) -> Reals:
        running: Reals = np.maximum(times - self._start, 0)
        speed_share: Reals = -np.expm1(-running / self.SPIN_UP)
        steady = self.SPEED * (running - self.SPIN_UP * speed_share)
        return steady + speed_share**2 * self._flutter(times)


class Receivers:
    """Turns echoes into output samples. Call it on consecutive chunks, since it draws noise."""

    def __init__(self, room: Room, gain_steps: Sequence[GainStep], rng: np.random.Generator):
        count = len(room.radars)
        self._room = room
        self._gain_steps = gain_steps
        levels = HAND_ECHO * 10 ** (random_stream(room.seed).uniform(*LEAKAGE_DB, count) / 20)
        self._leakage = (levels * np.exp(2j * np.pi * rng.random(count)))[:, None]
        self._gain_drift = Wander(rng, count, 0.01, (30, 600))
        self._phase_drift = Wander(rng, count, 0.05, (30, 600))
        self._hum = _hum(count, room.mains, room.rate, room.seed)
        self._mains_drift = Wander(rng, 1, 0.3, (60, 600))
        self._noise = rng.spawn(count)

    def __call__(self, times: Reals, echoes: IQ) -> IQ:
        room = self._room
        output = np.empty_like(echoes)
        for row, rng in zip(output, self._noise, strict=True):
            rng.standard_normal(dtype=np.float32, out=row.view(np.float32))
        output *= (NOISE_DENSITY * room.rate / 2) ** 0.5
        output += echoes
        output += self._hum(interpolated(self._mains_turns, DRIFT_RATE, times)[0])
        output += interpolated(self._drifting_leakage, DRIFT_RATE, times)
        output *= self._gains(times)
        return output

    def _mains_turns(self, times: Reals) -> Reals:
        return self._room.mains * times + self._mains_drift(times)

    def _drifting_leakage(self, times: Reals) -> IQ:
        drift = np.exp(self._gain_drift(times) + 1j * self._phase_drift(times))
        leakage: IQ = (self._leakage * drift).astype(np.complex64)
        return leakage

    def _gains(self, times: Reals) -> Reals:
        names = self._room.names
        db = np.zeros((len(names), 1))
        for step in self._gain_steps:
            if step.time <= times[-1]:
                change = step.db * np.array([[step.radar in (None, name)] for name in names])
                db = db + (change if step.time <= times[0] else change * (times >= step.time))
        return np.asarray(HAND_OUTPUT / HAND_ECHO * 10 ** (db / 20), np.float32)


@lru_cache(maxsize=1)  # every take in a room has the same
def _hum(count: int, mains: float, rate: float, seed: int) -> Cycle:
    """Each radar's mains hum. A harmonic is real, so it shows at plus and minus its frequency."""
    rng = random_stream(seed, 0)
    order = np.arange(1, HUM_HARMONICS + 1)[:, None, None]
    shape = (HUM_HARMONICS, count, 1)
    lines = HAND_ECHO * 10 ** (rng.uniform(*HUM_DB, shape) / 20) / order
    ripples = 2 * lines * np.cos(2 * np.pi * (order * np.arange(16) / 16 + rng.random(shape)))
    return Cycle(ripples.sum(axis=0) * np.exp(2j * np.pi * rng.random((count, 1))), mains, rate)
