from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import oracles
from quorad import Projection, spectrogram
from quorad.errors import InputError

IQ = oracles.noise(200)
BAD_IQ = [IQ.reshape(2, -1), 1.0, None, "take.wav", ["1"] * 200, [[1, 2], [3]]]


def check_against_oracles(window, hop, frames, outputs):
    iq = oracles.noise((frames - 1) * hop + window + hop // 2)
    expected, got = oracles.spectrogram(iq, window, hop), spectrogram(iq, window, hop)
    assert (got.dtype, got.shape) == (np.float32, (frames, window))
    np.testing.assert_allclose(got, expected, rtol=0, atol=1e-5 * expected.max())
    weights = np.random.default_rng(1).normal(size=(outputs, frames, window))
    np.testing.assert_allclose(
        Projection(weights, hop)(iq),
        oracles.projection(iq, weights, hop),
        rtol=0,
        atol=1e-4 * np.linalg.norm(expected),  # the deviation of an output
    )


@pytest.mark.parametrize("hop", [1, 7, 5000])
@pytest.mark.parametrize("window", [8, 9, 17, 63, 64, 100, 127, 128, 1000, 1024, 4093, 4095, 4096])
def test_windows_and_hops(window, hop):
    check_against_oracles(window, hop, frames=19, outputs=2)


@settings(derandomize=True, deadline=None)
@given(st.integers(8, 600), st.integers(1, 700), st.integers(1, 70), st.integers(1, 20))
def test_any_size(window, hop, frames, outputs):
    check_against_oracles(window, hop, frames, outputs)


@pytest.mark.parametrize("window", [63, 64])
def test_the_papers_size(window):
    check_against_oracles(window, hop=1, frames=2534, outputs=2)


@pytest.mark.parametrize("count", [0, 63])
def test_less_than_a_window_gives_no_frame(count):
    assert spectrogram(IQ[:count]).shape == (0, 64)


@pytest.mark.parametrize(
    "iq", [IQ.astype(complex), IQ.astype(">c8"), IQ[::-1], IQ.real, IQ.real.astype(float), list(IQ)]
)
def test_any_type_and_layout_of_samples(iq):
    clean = np.array(iq, np.complex64)
    np.testing.assert_array_equal(spectrogram(iq), spectrogram(clean))
    weights = np.random.default_rng(0).normal(size=(64, 137, 2)).T
    np.testing.assert_array_equal(Projection(weights)(iq), Projection(weights.copy())(clean))


def test_a_nan_spoils_only_the_frames_that_hold_it():
    iq = IQ.copy()
    iq[100] = np.nan
    got, clean = spectrogram(iq, 16), np.r_[0:85, 101:185]
    assert np.isnan(got[85:100]).all()
    np.testing.assert_array_equal(got[clean], spectrogram(IQ, 16)[clean])


def test_threads_do_not_disturb_each_other():
    takes = [oracles.noise(2063, seed) for seed in range(40)]
    for function in spectrogram, Projection(np.ones((1, 2000, 64))):
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(function, takes))
        assert np.array_equal(results, [function(iq) for iq in takes])


@pytest.mark.parametrize("iq", BAD_IQ)
def test_bad_samples(iq):
    for function in spectrogram, Projection(np.ones((1, 137, 64))):
        with pytest.raises(InputError, match="iq must"):
            function(iq)


@pytest.mark.parametrize("name", ["window", "hop"])
@pytest.mark.parametrize("value", [0, -1, 10**30])
def test_settings_out_of_range(name, value):
    with pytest.raises(InputError, match=name):
        spectrogram(IQ, **{name: value})


@pytest.mark.parametrize("name", ["window", "hop"])
@pytest.mark.parametrize("value", [16.5, np.nan, "16"])
def test_settings_that_are_not_whole(name, value):
    with pytest.raises((InputError, TypeError), match=r"integer|whole"):
        spectrogram(IQ, **{name: value})


@pytest.mark.parametrize(
    ("weights", "cause"),
    [
        (np.ones((4, 64)), "weights"),
        (np.ones((0, 4, 64)), "weights"),
        (np.ones((1, 4, 64), complex), "weights"),
        (np.ones((1, 4, 7)), "window"),
        (np.ones((1, 4, 4097)), "window"),
    ],
)
def test_bad_weights(weights, cause):
    with pytest.raises(InputError, match=cause):
        Projection(weights)


@pytest.mark.parametrize("count", [0, 69, 72])
def test_samples_must_give_the_weights_frames(count):
    with pytest.raises(InputError, match=f"need 70 samples, not {count}"):
        Projection(np.ones((1, 4, 64)), hop=2)(IQ[:count])
