"""The sizes, the oracle and the peers that the STFT's benchmarks share."""

from collections.abc import Iterator

import numpy as np
import pyfftw
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg.blas import sgemm
from scipy.signal.windows import hann

from quorad.core.native import IQ, Doubles, Floats

PAPER_FRAMES, PAPER_WINDOW = 2534, 64


class Case:
    """Noise whose spectrogram has as many cells as the paper's, whatever the window and hop."""

    def __init__(self, window: int, hop: int) -> None:
        self.window, self.hop = window, hop
        self.name = f"window {window}, hop {hop}"
        self.frames = PAPER_FRAMES * PAPER_WINDOW // window
        floats = 2 * ((self.frames - 1) * hop + window)
        self.iq = np.random.default_rng(0).standard_normal(floats, np.float32).view(np.complex64)

    def oracle(self) -> Doubles:
        frames = sliding_window_view(self.iq.astype(np.complex128), self.window)[:: self.hop]
        return np.asarray(np.abs(np.fft.fft(frames * hann(self.window, sym=False))))


def cases() -> Iterator[Case]:
    for window in (63, 100, 128, 256, 1024):
        for hop in (1, window // 8, window // 2):
            yield Case(window, hop)


def _trends(window: int) -> tuple[Floats, Floats]:
    """The matrices that measure a tapered frame's mean and slope, and that turn them back."""
    taper, lines = (
        hann(window, sym=False),
        np.array([np.ones(window), np.arange(window) - window / 2]),
    )
    measure = lines / (np.square(lines) @ taper)[:, None]
    return np.kron(measure.T, np.eye(2)).astype("f4"), np.kron(lines * taper, np.eye(2)).astype(
        "f4"
    )


class Peer:
    """The spectrogram by NumPy and a library's FFT, in buffers that are aligned and reused."""

    def __init__(self, case: Case, detrend: bool = False) -> None:
        shape = (case.frames, case.window)
        self._tapered: IQ = pyfftw.empty_aligned(shape, np.complex64, n=64)
        self._map: Floats = pyfftw.empty_aligned(shape, np.float32, n=64)
        spectra = pyfftw.empty_aligned(shape, np.complex64, n=64)
        self._plan = pyfftw.FFTW(
            self._tapered, spectra, flags=("FFTW_MEASURE", "FFTW_DESTROY_INPUT")
        )
        self._spectra: IQ = spectra
        # Tapering I and Q as plain floats saves NumPy a complex product.
        self._taper = np.repeat(hann(case.window, sym=False), 2).astype(np.float32)
        self._frames = sliding_window_view(case.iq.view(np.float32), 2 * case.window)[
            :: 2 * case.hop
        ]
        self._tapered_floats = self._tapered.view(np.float32)
        self._trends = _trends(case.window) if detrend else None

    def fftw(self) -> Floats:
        np.multiply(self._frames, self._taper, out=self._tapered_floats)
        if self._trends:
            measure, shapes = self._trends
            amounts = self._tapered_floats @ measure
            sgemm(-1, shapes.T, amounts.T, 1, self._tapered_floats.T, overwrite_c=True)
        self._plan.execute()
        np.abs(self._spectra, out=self._map)
        return self._map

    def scipy(self) -> Floats:
        np.multiply(self._frames, self._taper, out=self._tapered_floats)
        np.abs(scipy.fft.fft(self._tapered, overwrite_x=True), out=self._map)
        return self._map
