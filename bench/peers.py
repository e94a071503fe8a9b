"""The classifiers that Quorad is measured against. They see all radars, with no limit on bits."""

import math
from itertools import pairwise
from typing import Any, Self

import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier
from numpy.typing import NDArray

from quorad.core.native import Floats
from quorad.datasets import Dataset, Map
from quorad.training.corpus import Corpus
from quorad.training.front_ends import choose_front_ends
from quorad.training.settings import TrainSettings

_EPOCHS, _BATCH = 30, 32
_CELLS = 32  # to a side of the network's input


def root_maps(dataset: Dataset) -> Floats:
    """Square roots of the maps or spectrograms, as [take, radar and kind, bin, time].

    The takes must be equally long, and seen by every radar.
    """
    takes, rows = dataset.takes, np.arange(len(dataset.takes))
    corpora = {name: Corpus([t.clips[name] for t in takes], rows, {}) for name in dataset.radars}
    fronts = choose_front_ends(corpora, TrainSettings())
    by_radar = [
        [c.values if isinstance(c, Map) else [own.spectrogram(c, fronts[name])] for c in own.clips]
        for name, own in corpora.items()
    ]
    maps = np.concatenate(by_radar, 1).clip(0)
    return np.ascontiguousarray(np.sqrt(maps).swapaxes(2, 3), np.float32)


class MiniRocket:
    """aeon's, with its own ridge. Each bin is a channel."""

    def fit(self, maps: Floats, labels: NDArray[Any]) -> Self:
        self._classifier = MiniRocketClassifier(random_state=0).fit(self._series(maps), labels)
        return self

    def predict(self, maps: Floats) -> NDArray[Any]:
        return np.asarray(self._classifier.predict(self._series(maps)))

    def _series(self, maps: Floats) -> Floats:
        return maps.reshape(len(maps), -1, maps.shape[-1])


class SmallCnn:
    """Three convolutions of 3 x 3 and a linear layer, trained by AdamW on one cycle of rates."""

    def fit(self, maps: Floats, labels: NDArray[Any]) -> Self:
        import torch
        from torch import nn

        torch.manual_seed(0)
        self._classes, numbers = np.unique(labels, return_inverse=True)
        inputs, targets = self._inputs(maps), torch.tensor(numbers)
        layers: list[Any] = []
        for before, after in pairwise((maps.shape[1], 16, 32, 32)):
            layers += [nn.Conv2d(before, after, 3, 2, 1), nn.BatchNorm2d(after), nn.ReLU()]
        last = nn.Linear(32 * (_CELLS // 8) ** 2, len(self._classes))
        self._network = nn.Sequential(*layers, nn.Flatten(), nn.Dropout(0.3), last)
        optimiser = torch.optim.AdamW(self._network.parameters(), weight_decay=0.05)
        batches = math.ceil(len(labels) / _BATCH)
        rates = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, _EPOCHS * batches)
        for _ in range(_EPOCHS):
            for rows in torch.randperm(len(labels)).tensor_split(batches):
                optimiser.zero_grad()
                nn.functional.cross_entropy(self._network(inputs[rows]), targets[rows]).backward()
                optimiser.step()
                rates.step()
        return self

    def predict(self, maps: Floats) -> NDArray[Any]:
        scores = self._network.eval()(self._inputs(maps))
        return np.asarray(self._classes[scores.argmax(1).numpy()])

    def _inputs(self, maps: Floats) -> Any:
        import torch

        grids = torch.nn.functional.adaptive_avg_pool2d(torch.tensor(maps), _CELLS)
        return grids / grids.mean((2, 3), keepdim=True).clamp(1e-12)
