"""Tells a broken radar from an empty room, by the transmitter's leakage into the receiver."""

import math

import numpy as np

from quorad.core.native import IQ

# The levels and times in this module are reasoned, not measured on hardware.
FULL_SCALE = 0.95  # as a magnitude, since with the LO offset the ADC sees the tone at every phase
MIN_LEAKAGE = 1e-4  # three steps of 16 bits, above any bias from rounding
MIN_LEAKAGE_SNR = 25.0  # the leakage's power over the noise in its bin: five standard deviations
STRIDE = 8  # only every so many samples are looked at, as levels change far more slowly
SMOOTH = 0.9  # correlation of neighbouring samples: near 1 for an echo, and 0 for noise

DEAD = "the receiver does not hear the carrier; check the antennas, or raise --rx-gain or --tx-gain"
MUTED = "the sound card gives only silence; unmute its input, or raise its gain, in alsamixer"
CLIPS = (
    "the receiver clips with nobody moving, so the carrier is off between tries; "
    "lower --tx-gain or --rx-gain, part the antennas, or put 30 dB of attenuation in a cable"
)
BROKEN = "samples keep getting lost; check the link to the radio and the computer's load"


class _Debounce:
    """Holds once a condition has lasted `least` seconds, with no break longer than `pause`."""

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
    """Watches a radio's blocks for three faults: no carrier, clipping and lost samples."""

    _no_signal_fault = DEAD

    def __init__(self) -> None:
        self.leakage = 0.0  # a share of full scale
        self._no_signal = _Debounce(least=1.0, pause=0.3)
        # A moving echo's phase rotates and averages out, so a mean at full scale is static.
        self._mean_clips = _Debounce(least=1.0, pause=0.3)
        # Longer than anyone keeps moving at an antenna.
        self._peaks_clip = _Debounce(least=20.0, pause=0.12)
        self._losing_samples = _Debounce(least=3.0, pause=1.0)
        self._heard = True

    def accept(self, samples: IQ, now: float) -> bool:
        """Measure a block, and tell whether the carrier was heard in it and in the one before."""
        some = samples[::STRIDE].copy()
        self.leakage = abs(complex(some.sum())) / len(some)
        magnitudes = np.abs(some)
        variance = float(magnitudes @ magnitudes) / len(some) - self.leakage**2
        noise = variance / len(some)  # its power in the leakage's bin
        if self.leakage >= FULL_SCALE:
            self._mean_clips.note(now)
        if magnitudes.max() >= FULL_SCALE:
            self._peaks_clip.note(now)
        heard_before = self._heard
        # A strong echo swells the variance, but is itself proof of a carrier: it is smooth.
        self._heard = self.leakage > MIN_LEAKAGE and self.leakage**2 > MIN_LEAKAGE_SNR * noise
        if not self._heard:
            self._heard = _is_smooth(some)
        if not self._heard:
            self._no_signal.note(now)
        return heard_before and self._heard

    def note_loss(self, now: float) -> None:
        self._losing_samples.note(now)

    def fault(self, now: float) -> str:
        if self._no_signal.holds(now):
            return self._no_signal_fault
        if self._mean_clips.holds(now) or self._peaks_clip.holds(now):
            return CLIPS
        return BROKEN if self._losing_samples.holds(now) else ""

    def summary(self) -> str:
        return f"the carrier is heard, {-20 * math.log10(self.leakage):.0f} dB below full scale"


class LineHealth(Health):
    """A sound card's health. It passes no leakage, so only digital silence is a fault."""

    _no_signal_fault = MUTED
    _peak = 0.0

    def accept(self, samples: IQ, now: float) -> bool:
        if not (samples != samples[0]).any():
            self._no_signal.note(now)
        self._peak = max(self._peak, float(np.abs(samples.view(np.float32)).max()))
        return True

    def summary(self) -> str:
        return f"its peaks are {-20 * math.log10(self._peak):.0f} dB below full scale"


def _is_smooth(samples: IQ) -> bool:
    """Whether the samples are strong and vary slowly, as an echo does and noise does not."""
    power = np.vdot(samples, samples).real
    strong = power > len(samples) * (10 * MIN_LEAKAGE) ** 2
    return bool(strong and np.vdot(samples[1:], samples[:-1]).real > SMOOTH * power)
