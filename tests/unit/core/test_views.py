from dataclasses import replace

import numpy as np
import pytest

import oracles
from quorad.core.extractor import Extractor
from quorad.core.settings import KERNEL, NO_KERNELS, FeatureKind, Framing, Recipe

FRAMING = Framing(0, 0, 0, 16)
RECIPE = Recipe(FeatureKind.VIEW_CHANNELS, 1, False, 32, 16)


def extract(values, recipe=RECIPE, kernels=NO_KERNELS):
    extractor = Extractor(FRAMING, recipe, len(values), kernels)
    out = np.empty(extractor.count, np.float32)
    extractor.features(values[None].astype(np.float32), out)
    return out


def echo(start):
    values = np.full((32, 16), 0.01)
    values[start + np.arange(6), 3 + np.arange(6)] = 1
    return values


def test_the_features_follow_from_the_channels():
    rng = np.random.default_rng(0)
    values, kernels = rng.random((45, 16)), np.zeros(36, KERNEL)
    kernels["channel"] = rng.integers(22, size=(36, 3))
    kernels["dilation"] = rng.integers(1, 5, 36)
    kernels["weight"], kernels["threshold"] = rng.normal(size=(36, 3, 5)), rng.normal(size=36)
    found = extract(values, replace(RECIPE, kind=FeatureKind.VIEWS, kernels=36), kernels)
    expected = oracles.view_features(extract(values).reshape(3, -1, 32), kernels)
    np.testing.assert_allclose(found, expected, atol=2e-3)


def test_pacing_moves_a_motion_towards_the_middle():
    def middles(start):
        levels = extract(echo(start)).reshape(3, -1, 32)[:2, 18] ** 8
        return levels @ np.arange(32) / levels.sum(1)

    as_it_is, paced = middles(22) - middles(2)
    assert as_it_is == pytest.approx(20, abs=1)
    assert paced < 10


def test_the_changes_leave_out_a_tone_and_a_click():
    disturbed = echo(10)
    disturbed[:, 12] += 5
    disturbed[25, :12] += 0.5
    disturbed[25, 13:] += 0.5
    shapes = extract(disturbed).reshape(3, -1, 32)[2, :16]
    assert np.flatnonzero(shapes.max(1) > 0.05).tolist() == list(range(3, 9))
