"""Tells a broken radar from an empty room, by the transmitter's leakage into the receiver."""

import math

import numpy as np

from quorad.core.native import IQ

FULL = 0.95  # a magnitude; with the LO offset, the ADC sees the tone at every phase
FAINTEST = 1e-4  # three steps of 16 bits, above any bias from rounding
CLEAR = 25.0  # the leakage's power over the noise in its bin
STRIDE = 8  # levels change far more slowly than the radio samples

DEAD = "the receiver does not hear the carrier; check the antennas, or raise --rx-gain"
CLIPS = (
    "the receiver clips with nobody moving, so the carrier is off between tries; "
    "lower --tx-gain or --rx-gain, part the antennas, or put 30 dB of attenuation in a cable"
)
BROKEN = "samples keep getting lost; check the link to the radio and the computer's load"


class _Spell:
    """Something that has gone on for `least` seconds, with no pause longer than `pause`."""

    def __init__(self, least: float, pause: float) -> None:
        self._least, self._pause = least, pause
        self._since = self._last = -math.inf

    def note(self, now: float) -> None:
        if now - self._last > self._pause:
            self._since = now
        self._last = now

    def holds(self, now: float) -> bool:
        return now - self._last <= self._pause and self._last - self._since >= self._least


class Health:
    def __init__(self) -> None:
        self.leakage = 0.0  # a share of full scale
        self._dead = _Spell(1.0, 0.3)
        # An echo turns, so it leaves the mean alone: only what stands still puts that at the top.
        self._pinned = _Spell(1.0, 0.3)
        self._peaking = _Spell(20.0, 0.12)  # longer than anyone keeps moving at an antenna
        self._broken = _Spell(3.0, 1.0)
        self._heard = True

    def accept(self, samples: IQ, now: float) -> bool:
        """Whether the carrier was on throughout."""
        some = samples[::STRIDE].copy()
        self.leakage = abs(complex(some.sum())) / len(some)
        magnitudes = np.abs(some)
        noise = (float(magnitudes @ magnitudes) / len(some) - self.leakage**2) / len(some)
        if self.leakage >= FULL:
            self._pinned.note(now)
        if magnitudes.max() >= FULL:
            self._peaking.note(now)
        heard_before = self._heard
        # A strong echo swells the variance, but is itself proof of a carrier: it is smooth.
        self._heard = self.leakage > FAINTEST and self.leakage**2 > CLEAR * noise
        if not self._heard:
            self._heard = _is_smooth(some)
        if not self._heard:
            self._dead.note(now)
        return heard_before and self._heard

    def note_loss(self, now: float) -> None:
        self._broken.note(now)

    def fault(self, now: float) -> str:
        if self._dead.holds(now):
            return DEAD
        if self._pinned.holds(now) or self._peaking.holds(now):
            return CLIPS
        return BROKEN if self._broken.holds(now) else ""


def _is_smooth(samples: IQ) -> bool:
    power = np.vdot(samples, samples).real
    strong = power > len(samples) * (10 * FAINTEST) ** 2
    return bool(strong and np.vdot(samples[1:], samples[:-1]).real > 0.9 * power)
