"""The kinds of feature that training can give a radar."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from quorad.core.extractor import Extractor
from quorad.core.native import Floats
from quorad.core.rates import resample_takes
from quorad.core.settings import (
    KERNEL,
    KERNEL_INPUTS,
    KERNEL_TAPS,
    MAX_DILATION,
    NO_KERNELS,
    POOLS,
    SIBLINGS,
    VIEW_COUNT,
    VIEW_TIMES,
    FeatureKind,
    Recipe,
)
from quorad.datasets import Map
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.folds import sample

_BANDS_IN_ALL = 48  # of all kinds of map; more would thin out the kernels on each
_FEWEST_BANDS = 12  # of each kind
_SAMPLED_TAKES = 400  # set the kernels' scales
_THRESHOLD_QUANTILES = (0.4, 0.95)  # a judgement: high enough that each kernel is selective
_PROBES = 128  # responses on which each kernel's threshold is set


@dataclass(frozen=True, eq=False)
class FeatureBank:
    """One radar's feature extractor: its front end, recipe, kernels and scales."""

    front: FrontEnd
    recipe: Recipe
    kernels: NDArray[Any] = field(default_factory=lambda: NO_KERNELS)
    scale: Floats | None = None  # evens the features out for the ridge; the weights absorb it
    # The Gaussian's width in cells, for plain features. The weights absorb it too.
    blur: float = 0

    def of_map(self, frames: Floats) -> Floats:
        """The scaled features of one map [frame, value]."""
        extractor = Extractor(self.front.framing, self.recipe, len(frames), self.kernels)
        values = np.empty(extractor.count, np.float32)
        planes = frames.reshape(len(frames), self.recipe.planes, -1).swapaxes(0, 1)
        extractor.features(np.ascontiguousarray(planes, np.float32), values)
        return self._scaled(values)

    def of_corpus(self, corpus: Corpus) -> Floats:
        """The scaled features of every take, as [take, feature]."""
        return self._scaled(corpus.features(self.front, self.recipe, self.kernels))

    def of_array(self, signals: NDArray[Any], rate: float | None) -> Floats:
        """The scaled features of samples [take, sample] or maps [take, kind, frame, bin]."""
        front = self.front
        if rate and signals.ndim == 2:
            signals = resample_takes(signals, rate, front.rate, front.cleaning)
        frames = signals.shape[2] if signals.ndim > 2 else front.frames_in(signals[0], "each take")
        extractor = Extractor(front.framing, self.recipe, frames, self.kernels)
        return self._scaled(extractor.features_of_takes(signals, frames))

    def _scaled(self, values: Floats) -> Floats:
        return values if self.scale is None else values * self.scale

    def blurred(self, rows: NDArray[Any]) -> NDArray[Any]:
        """Blurs each row over time and bins.

        The blur is symmetric, so weights @ blurred(features) is blurred(weights) @ features.
        """
        if not self.blur:
            return rows
        cells, smooth = self._cells(), rows.copy()
        smooth[:, cells] = gaussian_filter(rows[:, cells], self.blur, mode="constant", axes=(2, 3))
        return smooth

    def _cells(self) -> NDArray[np.intp]:
        """Which feature each cell of the grid becomes, as [plane, time, band]."""
        recipe, framing = self.recipe, self.front.framing
        shape = recipe.planes, recipe.times, framing.bins
        cells = np.arange(math.prod(shape)).reshape(shape)
        # The core tiles plain features, so ask it where each cell goes.
        extractor = Extractor(framing, recipe, recipe.times)
        tiled = np.empty(extractor.count, np.float32)
        extractor.features((cells + 1).astype(np.float32), tiled)
        return tiled.argsort()[-cells.size :].reshape(shape)


def _recipe(corpus: Corpus, front: FrontEnd, kind: FeatureKind, times: int) -> Recipe:
    first = corpus.clips[0]
    planes = len(first.values) if isinstance(first, Map) else 1
    return Recipe(kind, planes, front.isolate, times)


def plain_features(corpus: Corpus, front: FrontEnd) -> FeatureBank:
    frames = int(np.median(corpus.frames(front)))
    return FeatureBank(front, _recipe(corpus, front, FeatureKind.PLAIN, frames))


def view_features(
    corpus: Corpus, front: FrontEnd, count: int, seed: int
) -> tuple[FeatureBank, Floats]:
    """Draws `count` kernels for each view, and returns them with every take's features.

    No label is seen. Radars get different seeds, so that they make different mistakes.
    """
    recipe = _recipe(corpus, front, FeatureKind.VIEW_CHANNELS, VIEW_TIMES)
    bands = min(max(_BANDS_IN_ALL // recipe.planes, _FEWEST_BANDS), front.framing.bins)
    recipe = replace(recipe, bands=bands)
    some, rng = corpus.sampled(_SAMPLED_TAKES), np.random.default_rng(seed)
    views = some.features(front, recipe).reshape(len(some.clips), VIEW_COUNT, -1, recipe.times)
    kernels = np.concatenate(
        [_draw_kernels(view, recipe, count, rng) for view in views.swapaxes(0, 1)]
    )
    bank = replace(recipe, kind=FeatureKind.VIEWS, kernels=len(kernels))
    values = corpus.features(front, bank, kernels)
    spread = values[sample(len(values), _SAMPLED_TAKES)].std(0)
    spread = spread.reshape(-1, VIEW_COUNT, SIBLINGS * POOLS)
    # A feature that hardly varies would be mostly noise at full scale.
    least_spread = 0.2 * np.median(spread, (0, 2), keepdims=True) + 1e-6
    scale = 1 / np.maximum(spread, least_spread).ravel()
    values *= scale
    return FeatureBank(front, bank, kernels, scale), values


def _draw_kernels(
    channels: Floats, recipe: Recipe, count: int, rng: np.random.Generator
) -> NDArray[Any]:
    """Draws random convolutional kernels over `channels` [take, channel, time].

    As in MiniRocket, each kernel's threshold is a quantile of its responses to the data.
    """
    spread = channels.std((0, 2), dtype=float)
    units = _units(spread, recipe)
    # A band that is nearly always empty is drawn less often.
    variability = spread / units + 1e-9
    families = count // SIBLINGS
    inputs = rng.choice(len(spread), (families, KERNEL_INPUTS), p=variability / variability.sum())
    kernels = np.zeros(count, KERNEL)
    kernels["channel"] = inputs.repeat(SIBLINGS, 0)
    kernels["dilation"] = rng.integers(1, MAX_DILATION + 1, families).repeat(SIBLINGS)
    weights = rng.normal(size=(count, KERNEL_INPUTS, KERNEL_TAPS))
    weights[::2] -= weights[::2].mean(2, keepdims=True)  # half respond to change alone
    kernels["weight"] = weights / units[kernels["channel"]][..., None]

    # The responses at random moments of random takes give the thresholds.
    takes = rng.integers(len(channels), size=(families, _PROBES, 1, 1))
    dilations = kernels["dilation"][::SIBLINGS, None, None, None]
    taps = dilations * (np.arange(KERNEL_TAPS) - KERNEL_TAPS // 2)
    times = np.clip(rng.integers(recipe.times, size=takes.shape) + taps, 0, recipe.times - 1)
    patches = channels[takes, inputs[:, None, :, None], times].reshape(families, _PROBES, -1)
    responses = kernels["weight"].reshape(families, SIBLINGS, -1) @ patches.swapaxes(1, 2)
    ranks = (rng.uniform(*_THRESHOLD_QUANTILES, count) * _PROBES).astype(int)
    kernels["threshold"] = np.sort(responses).reshape(count, -1)[np.arange(count), ranks]
    return kernels


def _units(spread: NDArray[np.float64], recipe: Recipe) -> NDArray[np.float64]:
    """Each channel's scale. A plane's bands share one, or empty bands would be mostly noise."""
    units = spread.copy()
    bands = units[:-1].reshape(recipe.planes, -1)[:, : recipe.bands]
    bands[:] = np.sqrt(np.square(bands).mean(1, keepdims=True))
    return np.maximum(units, 1e-3)
