"""The short-time Fourier transform, alone or fused with a projection."""

import functools
import threading

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.native import (
    Floats,
    Native,
    aligned_bytes,
    as_iq,
    as_whole,
    floats,
    lib,
    simd,
    to_struct,
)
from quorad.core.settings import Framing
from quorad.errors import InputError
from quorad.limits import MAX_WINDOW, MIN_WINDOW

_MAX_HOP = 2**32 - 1


def _checked(window: int, hop: int) -> tuple[int, int]:
    return as_whole("window", window, MIN_WINDOW, MAX_WINDOW), as_whole("hop", hop, 1, _MAX_HOP)


def _plan(window: int, hop: int) -> Native:
    framing = to_struct("quorad_framing", Framing(window, hop, 0, window))
    return Native(lib.quorad_stft_size(framing), lib.quorad_stft_init, framing)


@functools.lru_cache(maxsize=16)
def _recent_plan(window: int, hop: int, instruction_set: str, thread: int) -> Native:
    """A cached FFT plan. It holds its workspace, so the thread is part of the cache's key."""
    return _plan(window, hop)


def spectrogram(iq: ArrayLike, window: int = 64, hop: int = 1) -> Floats:
    """|FFT| of each whole frame under a periodic Hann window: [frame, bin], in FFT order."""
    samples = as_iq(iq)
    window, hop = _checked(window, hop)
    plan = _recent_plan(window, hop, simd(), threading.get_ident())
    frames = max((len(samples) - window) // hop + 1, 0)
    out = np.empty((frames, window), np.float32)
    lib.quorad_spectrogram(plan.pointer, floats(samples), frames, floats(out))
    return out


class Projection:
    """The spectrogram times `weights` [out, frame, bin], in one pass that never stores it."""

    def __init__(self, weights: ArrayLike, hop: int = 1) -> None:
        if np.iscomplexobj(weights) or np.ndim(weights) != 3 or 0 in np.shape(weights):
            raise InputError("weights must be a real array [out, frame, bin] that is not empty")
        rows = np.ascontiguousarray(weights, np.float32)
        self._outputs, self._frames, window = rows.shape
        window, hop = _checked(window, hop)
        if not np.isfinite(rows).all():
            raise InputError("weights must be finite")
        self._plan = _plan(window, hop)
        self._lock = threading.Lock()
        self._hop = hop
        self.samples = (self._frames - 1) * hop + window
        size = 4 * self._outputs * lib.quorad_tiled_count(self._frames, window)
        tiled = aligned_bytes(size).view(np.float32).reshape(self._outputs, -1)
        for row, out in zip(rows, tiled, strict=True):
            lib.quorad_tile(floats(row), self._frames, window, floats(out))
        self._weights = floats(tiled)

    def __call__(self, iq: ArrayLike) -> Floats:
        samples = as_iq(iq)
        if not 0 <= len(samples) - self.samples < self._hop:
            raise InputError(
                f"{self._frames} frames of weights need {self.samples} samples, not {len(samples)}"
            )
        out = np.empty(self._outputs, np.float32)
        with self._lock:
            lib.quorad_project(
                self._plan.pointer,
                floats(samples),
                self._frames,
                self._weights,
                self._outputs,
                floats(out),
            )
        return out
