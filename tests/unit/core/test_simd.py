"""Every instruction set against plain C. The core's own tests cover NEON under emulation."""

import numpy as np
import pytest

import oracles
import quorad
from quorad.core.block import Block, Header
from quorad.core.detector import Detector
from quorad.core.extractor import Extractor
from quorad.core.native import INSTRUCTION_SETS, available_simd
from quorad.core.settings import KERNEL, MAX_DILATION, FeatureKind, Recipe, Refinements, Voting
from quorad.errors import InputError
from test_detector import BURSTS, DETECTION, FRAMING


@pytest.fixture(params=available_simd()[1:])
def agrees(request, monkeypatch):
    def check(compute, tolerance=1e-5):
        monkeypatch.setenv("QUORAD_SIMD", "scalar")
        expected = np.asarray(compute())
        monkeypatch.setenv("QUORAD_SIMD", request.param)
        assert quorad.simd() == request.param
        assert np.isfinite(expected).all() and expected.any()
        scale = np.abs(expected).max()
        np.testing.assert_allclose(compute(), expected, rtol=0, atol=tolerance * scale)

    return check


def test_the_fastest_is_the_default(monkeypatch):
    monkeypatch.delenv("QUORAD_SIMD", raising=False)
    assert quorad.simd() == available_simd()[-1]


@pytest.mark.parametrize("name", ["mmx", "avx2" if "neon" in available_simd() else "neon"])
def test_an_absent_instruction_set_is_refused(monkeypatch, name):
    monkeypatch.setenv("QUORAD_SIMD", name)
    with pytest.raises(InputError, match=f"QUORAD_SIMD={name}.*scalar"):
        quorad.spectrogram(oracles.noise(64))


@pytest.mark.parametrize("window", [8, 63, 64, 101, 360, 4096])
@pytest.mark.parametrize("hop", [1, 13])
def test_spectrogram_and_projection(agrees, window, hop):
    iq = oracles.noise(36 * hop + window)
    weights = np.random.default_rng(0).normal(size=(11, 37, window))
    agrees(lambda: quorad.spectrogram(iq, window, hop))
    agrees(lambda: quorad.Projection(weights, hop)(iq), 1e-4)


@pytest.mark.parametrize("factor", [1, 3, 200])
@pytest.mark.parametrize("shift", [0, 0.2])
def test_decimator(agrees, factor, shift):
    agrees(lambda: quorad.Decimator(1, factor, shift)(oracles.noise(5000)))


def test_detector(agrees):
    def motions():
        events = Detector(FRAMING, DETECTION, 1000, 4410).feed(oracles.stream(4410, 15, BURSTS))
        return [(event.start, event.stop, event.peak) for event in events]

    agrees(motions, 1e-3)


@pytest.mark.parametrize("kind", FeatureKind)
@pytest.mark.parametrize("spare", [False, True])
def test_features_and_votes(agrees, kind, spare):
    rng, iq = np.random.default_rng(0), oracles.stream(1000, 1.5, [(0.4, 1.1)]) / 100
    kernels = np.zeros(108 if kind in (FeatureKind.KERNELS, FeatureKind.VIEWS) else 0, KERNEL)
    kernels["channel"] = rng.integers(12, size=kernels["channel"].shape)
    kernels["dilation"] = rng.integers(MAX_DILATION, size=len(kernels)) + 1
    kernels["weight"] = rng.normal(size=kernels["weight"].shape)
    recipe = Recipe(kind, 1, kind != FeatureKind.PLAIN, times=32, bands=12, kernels=len(kernels))

    def features():
        extractor = Extractor(FRAMING, recipe, 100, kernels)
        out = np.empty(extractor.count, np.float32)
        extractor.features(extractor.map(iq), out)
        return out

    agrees(features, 1e-3)

    centres, count = 4, len(features())
    arrays = [
        rng.normal(size=(centres - 1, count)) / np.linalg.norm(features()),
        np.zeros(centres - 1),
        rng.normal(size=(centres, centres - 1)),
        rng.random(spare * (4 + count)) + 0.5,
        rng.normal(size=(spare * 4, 3, count)) / count,
        np.zeros(spare * count),
    ]
    voting = Voting(4, centres, 8, spare, 0.2, 2, 1, 1, doubt_from=-20, novelty_limit=100)

    def vote():
        header = Header(
            1000, FRAMING, DETECTION, recipe, voting, Refinements(True, count, 0.6, 0.9)
        )
        block = Block.build(header, kernels, arrays)
        return block.vote(iq, "the take")

    agrees(lambda: np.r_[vote().vector, vote().probabilities, vote().struct.novelty], 1e-3)
    agrees(lambda: vote().struct.index + 1, 0)


@pytest.mark.parametrize("classes", [2, 7, 64])
def test_quantiser(agrees, classes):
    def indices():
        book = quorad.Codebook(classes, 24)
        assert book._book.simd == INSTRUCTION_SETS[quorad.simd()]
        return book.encode(np.random.default_rng(0).dirichlet(np.ones(classes), 1001))

    agrees(indices, 0)
