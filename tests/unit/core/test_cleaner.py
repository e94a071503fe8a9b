import numpy as np
import pytest

from quorad.core.rates import resample
from quorad.core.settings import BRIDGE_JUMPS, FOLLOW_CARRIER, Framing
from quorad.training.corpus import FrontEnd

FRONT = FrontEnd(500, Framing(64, 16, -16, 33, True), False)
BOTH = BRIDGE_JUMPS + FOLLOW_CARRIER


def signal(rate, leakage=300):
    times = np.arange(4 * rate) / rate
    noise = np.random.default_rng(0).normal(0, 0.1 * (rate / 2000) ** 0.5, (len(times), 2)) @ [
        1,
        1j,
    ]
    echo = np.exp(2j * np.pi * 40 * times - np.square((times - 2) / 0.4))
    return times, leakage * np.exp(1j) + echo + noise


def error(spoilt, clean, rate, cleaning):
    """The worst cell of the spectrogram, as a share of the echo."""
    got, wanted = (
        FRONT.spectrogram(resample(iq, rate, 500, c)) for iq, c in ((spoilt, cleaning), (clean, 0))
    )
    frames = min(len(got), len(wanted))
    return np.abs(got[4:frames] - wanted[4:frames]).max() / wanted.max()


FAULTS = {
    "offset": lambda t, iq: iq * np.exp(2j * np.pi * 333 * t),
    "drift": lambda t, iq: iq * np.exp(2j * np.pi * (3 * t + 0.02 * t**2)),
    "clicks": lambda t, iq: iq + 100 * ((t + 0.4) % 1 < 0.002),
    "gain": lambda t, iq: iq * np.where(t > 1.9, 4, 1),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_mended(fault):
    times, clean = signal(2000)
    spoilt = FAULTS[fault](times, clean)
    assert error(spoilt, clean, 2000, BOTH) < 0.25 < 0.9 < error(spoilt, clean, 2000, 0)


def test_a_carrier_is_followed_behind_a_decimator():
    times, clean = signal(200_000)
    assert error(FAULTS["offset"](times, clean), clean, 200_000, BOTH) < 0.25


@pytest.mark.parametrize("leakage", [0, 300])
def test_a_sound_signal_is_left_as_it_is(leakage):
    _, clean = signal(2000, leakage)
    assert error(clean, clean, 2000, BOTH if leakage else BRIDGE_JUMPS) < 0.05


def test_silence_and_its_end_give_finite_samples():
    _, iq = signal(2000)
    iq[:1000] = iq[3000:4000] = 0
    assert np.isfinite(resample(iq, 2000, 500, BOTH)).all()
