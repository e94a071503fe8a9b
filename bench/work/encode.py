"""`quorad.Codebook.encode` against vectorised NumPy."""

import functools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import comb

import quorad
from bench.measure import Row, race
from quorad.core.native import Doubles

VECTORS = 1_000_000


def _by_numpy(p: Doubles, k: int, binomials: NDArray[np.int64]) -> NDArray[np.int64]:
    shares = p * (k / p.sum(1, keepdims=True))
    pulses = shares.astype(np.int64)
    ranks = np.argsort(pulses - shares, axis=1, kind="stable").argsort(1)
    pulses += ranks < k - pulses.sum(1, keepdims=True)
    before_bars = pulses[:, :-1].cumsum(1)
    return np.asarray(binomials[np.arange(len(binomials)), before_bars].sum(1))


def rows() -> Iterator[Row]:
    for classes, bits in ((3, 4), (6, 8), (11, 16)):
        book = quorad.Codebook(classes, bits)
        p = np.random.default_rng(0).dirichlet(np.ones(classes), VECTORS)
        bars = np.arange(1, classes)[:, None]
        binomials = comb(np.arange(book.k + 1) + bars - 1, bars).round().astype(np.int64)
        peer = functools.partial(_by_numpy, p, book.k, binomials)
        np.testing.assert_array_equal(book.encode(p), peer())
        times = race(functools.partial(book.encode, p), peer)
        yield Row(f"Encode a million vectors: {classes} classes, {bits} bits", *times, 10)
