import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from quorad import Decimator
from quorad.core.rates import resample
from quorad.errors import InputError

SETTLED = 8  # output samples that the filter spans


def gains(factor, shift, frequencies):
    """In dB, at frequencies in Hz from the shift, for an output rate of 1 Hz."""
    tones = (oracles.tone(12 * factor, (shift + f) / factor) for f in frequencies)
    return 20 * np.log10([abs(Decimator(factor, factor, shift)(iq)[-1]) + 1e-12 for iq in tones])


@pytest.mark.parametrize("factor", [2, 3, 10, 200])
@pytest.mark.parametrize("shift", [0, -0.77])
def test_passband_is_flat_and_its_aliases_are_60_db_down(factor, shift):
    band = np.linspace(-0.3, 0.3, 61)
    assert np.abs(gains(factor, shift, band)).max() < 0.8
    for image in {1, min(2, factor - 1), factor // 2, factor - 1}:
        assert gains(factor, shift, image + band).max() < -60


@pytest.mark.parametrize("factor", [1, 20])
def test_shift_moves_a_tone_down_with_a_lag_of_four(factor):
    rate = 1000 * factor
    out = Decimator(rate, factor, shift=310)(oracles.tone(50_000 * factor, 330 / rate))
    assert (out.dtype, len(out)) == (np.complex64, 50_000)
    np.testing.assert_allclose(out[SETTLED:], oracles.tone(50_000, 0.02)[4:-4], atol=2e-3)


@settings(derandomize=True, deadline=None)
@given(
    st.integers(1, 60),
    st.floats(-0.5, 0.5),
    st.lists(st.integers(0, 700), min_size=1, max_size=8).filter(any),
)
def test_chunks_never_change_the_samples(factor, shift, sizes):
    iq, decimator = oracles.noise(2000), Decimator(1, factor, shift)
    parts = np.concatenate([decimator(chunk) for chunk in oracles.chunks(iq, sizes)])
    assert parts.tobytes() == Decimator(1, factor, shift)(iq).tobytes()


def test_any_type_and_layout_of_samples():
    iq = oracles.noise(900)
    for given_as in iq[::3], iq.astype(complex), iq.real.astype(float), iq.tolist(), []:
        expected = Decimator(1, 3)(np.array(given_as, np.complex64))
        np.testing.assert_array_equal(Decimator(1, np.uint8(3))(given_as), expected)


def test_the_stream_recovers_from_a_nan():
    iq = oracles.noise(1000)
    expected = Decimator(1, 10, 0.1)(iq)
    iq[500] = np.nan
    out, clean = Decimator(1, 10, 0.1)(iq), np.r_[0:50, 50 + SETTLED : 100]
    assert np.isnan(out[54])
    np.testing.assert_array_equal(out[clean], expected[clean])


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((rate, 2), "rate") for rate in (0, -1, math.nan, math.inf)]
    + [((1000, factor), "factor") for factor in (0, -2, 2.5, math.nan, "2", 2**20 + 1, 10**30)]
    + [((1000, 2, shift), "shift") for shift in (501, -501, math.nan, math.inf)],
)
def test_bad_settings(arguments, cause):
    with pytest.raises(InputError, match=f"{cause} must"):
        Decimator(*arguments)


@pytest.mark.parametrize("iq", [np.ones((10, 2)), 1, None, b"\0" * 8])
def test_bad_samples(iq):
    with pytest.raises(InputError, match="iq must"):
        Decimator(1000, 2)(iq)


@pytest.mark.parametrize("rate", [300, 1000, 1234.5, 8000, 44100])
def test_resampling_keeps_a_tone_and_does_not_click_on_leakage(rate):
    out = resample(100 + oracles.tone(int(rate), 30 / rate), rate, 1000) - 100
    assert 960 <= len(out) <= 1000
    np.testing.assert_allclose(out, out[0] * oracles.tone(len(out), 0.03), atol=0.01)
    assert abs(out[0]) == pytest.approx(1, abs=0.01)


def test_a_long_take_at_a_nearly_whole_ratio_loses_nothing():
    iq = np.zeros(30_000_000, np.complex64)
    assert len(resample(iq, 1 + 1.9e-7, 1)) == len(iq)


@pytest.mark.parametrize("rates", [(1, 65), (2e6, 1), (0, 1), (1, 0), (-1, -1), (math.nan, 1)])
def test_rates_too_far_apart(rates):
    with pytest.raises(InputError, match="cannot be brought"):
        resample([], *rates)
