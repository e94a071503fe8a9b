"""Draws the bank of short convolutions. It sees no labels: the data only sets its scales."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import Floats
from quorad.core.settings import KERNEL, KERNEL_INPUTS, KERNEL_TAPS, MAX_DILATION, Recipe

_THRESHOLD_QUANTILES = (0.3, 0.9)
_PROBES = 128  # responses on which each kernel's threshold is set


def draw_kernels(
    channels: Floats, recipe: Recipe, count: int, rng: np.random.Generator
) -> NDArray[Any]:
    """`channels` is [take, channel, time]."""
    spread = channels.std((0, 2), dtype=float)
    units = _units(spread, recipe)
    # A band that is nearly always empty is drawn less often.
    liveliness = spread / units + 1e-9
    kernels = np.zeros(count, KERNEL)
    kernels["channel"] = rng.choice(
        len(spread), (count, KERNEL_INPUTS), p=liveliness / liveliness.sum()
    )
    kernels["dilation"] = rng.integers(1, MAX_DILATION + 1, count)
    weights = rng.normal(size=(count, KERNEL_INPUTS, KERNEL_TAPS))
    weights[::2] -= weights[::2].mean(2, keepdims=True)  # half respond to change alone
    kernels["weight"] = weights / units[kernels["channel"]][..., None]

    takes = rng.integers(len(channels), size=(count, _PROBES, 1, 1))
    taps = kernels["dilation"][:, None, None, None] * (np.arange(KERNEL_TAPS) - KERNEL_TAPS // 2)
    times = np.clip(rng.integers(recipe.times, size=takes.shape) + taps, 0, recipe.times - 1)
    patches = channels[takes, kernels["channel"][:, None, :, None], times]
    responses = np.sort(np.einsum("kpit,kit->kp", patches, kernels["weight"]))
    ranks = (rng.uniform(*_THRESHOLD_QUANTILES, count) * _PROBES).astype(int)
    kernels["threshold"] = responses[np.arange(count), ranks]
    return kernels


def _units(spread: NDArray[np.float64], recipe: Recipe) -> NDArray[np.float64]:
    """Each summary has its own unit; a plane's bands share one, or empty bands would be noise."""
    units = spread.copy()
    bands = units[:-1].reshape(recipe.planes, -1)[:, : recipe.bands]
    bands[:] = np.sqrt(np.square(bands).mean(1, keepdims=True))
    return np.maximum(units, 1e-3)
