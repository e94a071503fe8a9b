"""Tells a broken radar from an empty room, by the transmitter's leakage into the receiver."""

import math

import numpy as np

from quorad.core.native import IQ

FULL = 0.95  # a magnitude; with the LO offset, the ADC sees the tone at every phase
FAINTEST = 1e-4  # three steps of 16 bits, above any bias from rounding
CLEAR = 25.0  # the leakage's power over the noise in its bin
STRIDE = 8  # levels change far more slowly than the radio samples

DEAD = "the receiver does not hear the carrier; check the antennas, or raise --rx-gain or --tx-gain"
MUTED = "the sound card gives only silence; unmute its input, or raise its gain, in alsamixer"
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
    _deadness = DEAD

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
            return self._deadness
        if self._pinned.holds(now) or self._peaking.holds(now):
            return CLIPS
        return BROKEN if self._broken.holds(now) else ""

    def summary(self) -> str:
        return f"the carrier is heard, {-20 * math.log10(self.leakage):.0f} dB below full scale"


class LineHealth(Health):
    """A sound card passes no leakage, so only digital silence shows that nothing is there."""

    _deadness = MUTED
    _peak = 0.0

    def accept(self, samples: IQ, now: float) -> bool:
        if not (samples != samples[0]).any():
            self._dead.note(now)
        self._peak = max(self._peak, float(np.abs(samples.view(np.float32)).max()))
        return True

    def summary(self) -> str:
        return f"its peaks are {-20 * math.log10(self._peak):.0f} dB below full scale"


def _is_smooth(samples: IQ) -> bool:
    power = np.vdot(samples, samples).real
    strong = power > len(samples) * (10 * FAINTEST) ** 2
    return bool(strong and np.vdot(samples[1:], samples[:-1]).real > 0.9 * power)
