"""The kinds of feature that training can give a radar."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from quorad.core.extractor import Extractor
from quorad.core.native import Floats
from quorad.core.settings import (
    KERNEL,
    KERNEL_INPUTS,
    KERNEL_TAPS,
    MAX_DILATION,
    NO_KERNELS,
    FeatureKind,
    Recipe,
)
from quorad.datasets import Map
from quorad.training.budget import FEWEST_KERNELS, Budget
from quorad.training.corpus import Corpus, FrontEnd

SEARCH_TAKES = 900
_MAP_TIMES = 20
_MAP_BANDS = 32
_KERNEL_TIMES = 32
_KERNEL_BANDS = 24
KERNEL_COUNTS = (1000, 200)
# Steps down for a limit on size. They are coarse, since fewer features also need less RAM.
_AFFORDABLE_COUNTS = (1000, 700, 500, 350, 200, 140, 100, 70, 50, 35, 24, FEWEST_KERNELS)
_MAP_SHARES = (1, 0.8, 0.65, 0.5, 0.4, 0.3, 0.2)


_THRESHOLD_QUANTILES = (0.3, 0.9)
_PROBES = 128  # responses on which each kernel's threshold is set


@dataclass(frozen=True, eq=False)
class Features:
    front: FrontEnd
    recipe: Recipe
    kernels: NDArray[Any] = field(default_factory=lambda: NO_KERNELS)
    scale: Floats | None = None  # evens the features out for the ridge; the weights absorb it
    blur: float = 0  # cells of a grid; draws neighbouring weights together, and they absorb it

    def extract(self, corpus: Corpus) -> Floats:
        features = corpus.features(self.front, self.recipe, self.kernels)
        if self.scale is not None:
            features *= self.scale
        return features

    @property
    def is_grid(self) -> bool:
        return self.recipe.kind in (FeatureKind.PLAIN, FeatureKind.MAP)

    def blurred(self, rows: NDArray[Any]) -> NDArray[Any]:
        """The blur is symmetric, so weights @ blurred(features) is blurred(weights) @ features."""
        if not self.blur:
            return rows
        cells, smooth = self._cells(), rows.copy()
        smooth[:, cells] = gaussian_filter(rows[:, cells], self.blur, mode="constant", axes=(2, 3))
        return smooth

    def _cells(self) -> NDArray[np.intp]:
        """[plane, time, band]: which feature each cell of the grid becomes."""
        recipe, framing = self.recipe, self.front.framing
        shape = recipe.planes, recipe.times, recipe.bands or framing.bins
        cells = np.arange(math.prod(shape)).reshape(shape)
        if recipe.kind == FeatureKind.MAP:
            return cells
        # The core tiles plain features, so ask it where each cell goes.
        extractor = Extractor(framing, recipe, recipe.times)
        tiled = np.empty(extractor.count, np.float32)
        extractor.features((cells + 1).astype(np.float32), tiled)
        return tiled.argsort()[-cells.size :].reshape(shape)


def _recipe(corpus: Corpus, front: FrontEnd, kind: FeatureKind, times: int, bands: int) -> Recipe:
    first = corpus.clips[0]
    planes = len(first.values) if isinstance(first, Map) else 1
    return Recipe(kind, planes, front.isolate, times, min(bands, front.framing.bins))


def plain_features(corpus: Corpus, front: FrontEnd) -> Features:
    frames = int(np.median(corpus.frames(front)))
    return Features(front, _recipe(corpus, front, FeatureKind.PLAIN, frames, 0))


def _map_recipes(corpus: Corpus, front: FrontEnd) -> list[Recipe]:
    """Ever coarser."""
    times = min(int(np.median(corpus.frames(front))), _MAP_TIMES)
    full = _recipe(corpus, front, FeatureKind.MAP, times, _MAP_BANDS)
    return [
        replace(full, times=math.ceil(full.times * share), bands=math.ceil(full.bands * share))
        for share in _MAP_SHARES
    ]


def _kernel_recipe(corpus: Corpus, front: FrontEnd, count: int) -> Recipe:
    recipe = _recipe(corpus, front, FeatureKind.KERNELS, _KERNEL_TIMES, _KERNEL_BANDS)
    return replace(recipe, kernels=count)


def kernel_features(corpus: Corpus, front: FrontEnd, count: int, seed: int) -> Features:
    bank = _kernel_recipe(corpus, front, count)
    recipe = replace(bank, kind=FeatureKind.CHANNELS, kernels=0)
    channels = corpus.features(front, recipe).reshape(len(corpus.clips), -1, recipe.times)
    kernels = draw_kernels(channels, recipe, count, np.random.default_rng(seed))
    unscaled = Features(front, bank, kernels)
    spread = unscaled.extract(corpus).std(0)
    return replace(unscaled, scale=1 / np.maximum(spread, 0.2 * np.median(spread) + 1e-6))


def candidates(corpus: Corpus, front: FrontEnd, seed: int, budget: Budget) -> Iterator[Features]:
    """Dearest first. Radars get different kernels, so that they make different mistakes."""
    banks = [_kernel_recipe(corpus, front, count) for count in _AFFORDABLE_COUNTS]
    if richest := budget.richest(front.framing, banks):
        for count in dict.fromkeys(min(count, richest.kernels) for count in KERNEL_COUNTS):
            yield kernel_features(corpus, front, count, seed)
    # Values below zero are no magnitudes, and normalising may then do more harm than good.
    if any(isinstance(clip, Map) and clip.values.min() < 0 for clip in corpus.clips):
        plain = plain_features(corpus, front)
        if budget.richest(front.framing, [plain.recipe]):
            yield plain
    if recipe := budget.richest(front.framing, _map_recipes(corpus, front)):
        yield Features(front, recipe)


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
