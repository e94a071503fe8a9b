"""`quorad.Projection` against planned pyFFTW and float32 BLAS."""

from collections.abc import Iterator

import numpy as np
import pyfftw

import quorad
from bench import stft
from bench.measure import Row, check, race, sweep
from quorad.core.native import Floats


def _times(case: stft.Case, outputs: int, seconds: float) -> tuple[float, float]:
    weights = pyfftw.empty_aligned((outputs, case.frames * case.window), np.float32, n=64)
    np.random.default_rng(1).standard_normal(dtype=np.float32, out=weights)
    projection = quorad.Projection(weights.reshape(outputs, case.frames, case.window), case.hop)
    peer, rows = stft.Peer(case), list(weights)

    def ours() -> Floats:
        return projection(case.iq)

    def by_gemv() -> Floats:
        return np.asarray(weights @ peer.fftw().ravel())

    def by_dots() -> Floats:  # BLAS is often faster this way when there are few outputs
        cells = peer.fftw().ravel()
        return np.array([row.dot(cells) for row in rows])

    oracle = weights.astype(np.float64) @ case.oracle().ravel()
    for call in (ours, by_gemv, by_dots):
        check(call(), oracle)
    return race(ours, by_gemv, by_dots, seconds=seconds)


def rows() -> Iterator[Row]:
    paper = _times(stft.Case(stft.PAPER_WINDOW, 1), outputs=2, seconds=2)
    yield Row("Projection: the paper's size", *paper, 7 if quorad.simd() == "avx512" else 5)
    cases = [
        Row(f"{case.name}, {outputs} outputs", *_times(case, outputs, seconds=0.2))
        for case in stft.cases()
        for outputs in (2, 8, 31)
    ]
    yield from sweep("Projection", cases, mean=2, worst=1)
