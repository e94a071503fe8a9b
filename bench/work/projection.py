"""STFT and projection against planned pyFFTW and float32 BLAS."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyfftw

import quorad
from bench import stft
from bench.measure import Row, check, race, sweep
from quorad.core.native import Floats, ffi
from quorad.datasets import Dataset, Samples, Take
from quorad.training import TrainSettings, train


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


def _paper_model_times(case: stft.Case) -> tuple[float, float]:
    """A vote of a trained `--method paper` model, whose frames are detrended."""
    rng = np.random.default_rng(2)
    noise = rng.standard_normal((12, 2 * len(case.iq)), np.float32).view(np.complex64)
    takes = tuple(
        Take(str(n), "abc"[n % 3], None, None, {"r": Samples.from_array(iq, 1000)})
        for n, iq in enumerate(noise)
    )
    settings = TrainSettings(method="paper", window=case.window, hop=case.hop)
    block = train(Dataset(Path(), tuple("abc"), ("r",), takes), settings).radar("r").block
    assert block.header.recipe.times == case.frames

    # The peer needs the model's weights, which the block holds tiled, as quorad.h describes.
    tiles = -(-case.frames // 16)
    head = ffi.sizeof("quorad_header") + ffi.sizeof("quorad_refinements")
    stored = np.frombuffer(block.data, "<f4", offset=head)
    tiled = stored[: 2 * tiles * case.window * 16].reshape(2, tiles, case.window, 16)
    by_frame = tiled.transpose(0, 3, 1, 2).reshape(2, -1, case.window)[:, : case.frames]
    weights = pyfftw.empty_aligned((2, case.frames * case.window), np.float32, n=64)
    weights[:] = np.fft.ifftshift(by_frame, 2).reshape(2, -1)
    peer, offset = stft.Peer(case, detrend=True), stored[tiled.size :][:2]

    def by_dots() -> Floats:
        cells = peer.fftw().ravel()
        return np.array([row.dot(cells) for row in weights])

    check(block.vote(case.iq, "noise").vector - offset, by_dots(), 1e-3)
    return race(lambda: block.vote(case.iq, "noise"), by_dots, seconds=2)


def rows() -> Iterator[Row]:
    paper = _paper_model_times(stft.Case(stft.PAPER_WINDOW, 1))
    yield Row("A vote of the paper's method, at its size", *paper, 5)
    cases = [
        Row(f"{case.name}, {outputs} outputs", *_times(case, outputs, seconds=0.2))
        for case in stft.cases()
        for outputs in (2, 8, 31)
    ]
    yield from sweep("Projection", cases, mean=2, worst=1)
