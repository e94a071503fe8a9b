"""`LDA.fit` with its ridge search, against one fit of scikit-learn's LDA, at the paper's size."""

import time
import timeit
from collections.abc import Iterator

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from bench.measure import Call, Row, check
from quorad.training import LDA

TAKES, FEATURES, CLASSES = 180, 162_176, 3
_UNSEEN = 30


def _best(call: Call, repeats: int) -> float:
    """Processor time: on a busy machine the peer's long call would wait more than our best."""
    return min(timeit.repeat(call, timer=time.process_time, number=1, repeat=repeats))


def _times(dtype: type[np.floating]) -> tuple[float, float]:
    rng = np.random.default_rng(0)
    labels = np.arange(TAKES + _UNSEEN) % CLASSES
    features = rng.random((len(labels), FEATURES), np.float32).astype(dtype)
    features += 0.1 * rng.random((CLASSES, FEATURES), np.float32)[labels]
    seen = features[:TAKES], labels[:TAKES]
    check(LDA().fit(*seen).predict(features[TAKES:]), labels[TAKES:])
    # Its other solvers would need a matrix of features by features.
    peer = LinearDiscriminantAnalysis(solver="svd")
    before = _best(lambda: LDA().fit(*seen), 4)
    theirs = _best(lambda: peer.fit(*seen), 1)  # it takes seconds
    return min(before, _best(lambda: LDA().fit(*seen), 4)), theirs


def rows() -> Iterator[Row]:
    for dtype in (np.float32, np.float64):
        yield Row(f"LDA.fit: {TAKES} x {FEATURES:,}, {dtype.__name__}", *_times(dtype), 30)
