"""The paper's three-layer network: fitted by scikit-learn, kept and run as plain arrays."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from quorad.acquisition import Span
from quorad.core.native import Doubles, Floats
from quorad.errors import InputError
from quorad.limits import MAX_CLASSES
from quorad.model.container import Arrays, write_container
from quorad.model.file import WALL_NETWORK
from quorad.model.rules import Labels

INPUTS = {"maps": 2 * 64 * 64, "corners": 60 * 3}
HIDDEN = (128, 64)  # the paper says only that no layer is wider than the corners' 180
# The next four are the paper's.
EPOCHS = 20
BATCH = 32
LEARNING_RATE = 0.00147
CHECK_EVERY = 10  # batches
MAX_LOSS = 16.0  # the bound needs a bounded loss, which cross-entropy is not
_LAYERS = len(HIDDEN) + 1


class Examples(NamedTuple):
    inputs: Floats  # [take, ...]
    labels: Labels

    def rows(self, rows: Any) -> "Examples":
        return Examples(self.inputs[rows], self.labels[rows])


class NetworkScore(NamedTuple):
    accuracy: float
    loss: float


@dataclass(frozen=True, eq=False)
class Network:
    method: str
    classes: tuple[str, ...]
    mean: Floats
    spread: Floats
    weights: Sequence[Floats]  # each [in, out]
    biases: Sequence[Floats]
    takes: int  # that it was trained on
    training_loss: float = 0.0
    span: Span | None = None

    def probabilities(self, inputs: Floats) -> Doubles:
        values = (inputs.reshape(len(inputs), -1) - self.mean) / self.spread
        for weights, biases in zip(self.weights[:-1], self.biases, strict=False):
            values = np.maximum(values @ weights + biases, 0)
        logits = values @ self.weights[-1] + self.biases[-1]
        if logits.shape[1] == 1:  # scikit-learn gives two classes one output
            logits = np.pad(logits, ((0, 0), (1, 0)))
        return np.asarray(softmax(logits.astype(float), axis=1))

    def score(self, examples: Examples) -> NetworkScore:
        probabilities = self.probabilities(examples.inputs)
        of_truth = probabilities[np.arange(len(probabilities)), examples.labels]
        losses = -np.log(np.maximum(of_truth, np.exp(-MAX_LOSS)))
        right = probabilities.argmax(1) == examples.labels
        return NetworkScore(float(right.mean()), float(losses.mean()))

    def save(self, path: Path) -> None:
        fields = {key: getattr(self, key) for key in ("method", "classes", "takes")}
        arrays = {"mean": self.mean, "spread": self.spread}
        for layer in range(_LAYERS):
            arrays[f"weights/{layer}"] = self.weights[layer]
            arrays[f"biases/{layer}"] = self.biases[layer]
        if self.span:
            arrays["span"] = np.array(self.span)
        about = {"kind": WALL_NETWORK, "training_loss": self.training_loss}
        write_container(path, about | fields, arrays)


# The batches done, the network as it stands, and the takes of the latest batches.
Watcher = Callable[[int, Network, Examples], None]


def fit_network(
    method: str, classes: Sequence[str], examples: Examples, seed: int, watch: Watcher | None = None
) -> Network:
    from sklearn.neural_network import MLPClassifier  # slow to import, and only fitting needs it

    examples = examples._replace(inputs=examples.inputs.reshape(len(examples.labels), -1))
    mean, spread = examples.inputs.mean(0), examples.inputs.std(0)
    # An input that hardly varied in training must not be blown up when it does.
    spread = np.maximum(spread, 0.1 * spread.mean() + 1e-6)
    fitter = MLPClassifier(
        HIDDEN, alpha=0, learning_rate_init=LEARNING_RATE, shuffle=False, random_state=seed
    )
    rng, count, batches = np.random.default_rng(seed), len(examples.labels), 0
    numbers = np.arange(len(classes))
    with threadpool_limits(1):
        for _ in range(EPOCHS):
            order = rng.permutation(count)
            for start in range(0, count, BATCH * CHECK_EVERY):
                part = examples.rows(order[start : start + BATCH * CHECK_EVERY])
                fitter.batch_size = min(BATCH, len(part.labels))
                fitter.partial_fit((part.inputs - mean) / spread, part.labels, classes=numbers)
                batches += -(-len(part.labels) // BATCH)
                network = Network(
                    method, tuple(classes), mean, spread, fitter.coefs_, fitter.intercepts_, count
                )
                if watch:
                    watch(batches, network, part)
        return replace(network, training_loss=network.score(examples).loss)


def network_from_parts(path: Path, fields: dict[str, Any], arrays: Arrays) -> Network:
    try:
        network = Network(
            fields["method"],
            tuple(map(str, fields["classes"])),
            arrays["mean"],
            arrays["spread"],
            [arrays[f"weights/{layer}"] for layer in range(_LAYERS)],
            [arrays[f"biases/{layer}"] for layer in range(_LAYERS)],
            int(fields["takes"]),
            float(fields["training_loss"]),
            Span.read(arrays["span"]) if "span" in arrays else None,
        )
        _check(network)
    except (KeyError, ValueError, TypeError, OverflowError) as error:
        raise InputError(f"{path}: not a usable network ({error}); train it again") from None
    return network


def _check(network: Network) -> None:
    classes, inputs = len(network.classes), INPUTS[network.method]
    widths = inputs, *HIDDEN, classes if classes > 2 else 1
    arrays = network.mean, network.spread, *network.weights, *network.biases
    shapes = [(inputs,), (inputs,), *pairwise(widths), *((width,) for width in widths[1:])]
    if not 2 <= classes <= MAX_CLASSES or [array.shape for array in arrays] != shapes:
        raise ValueError("its layers do not fit together")
    finite = all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays)
    if not (finite and np.isfinite(network.training_loss)):
        raise ValueError("a value is not a finite number")
    if network.spread.min() <= 0 or network.takes < 1:
        raise ValueError("a value is out of range")
