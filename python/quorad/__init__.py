"""Motion recognition by several small radars that share almost no bandwidth."""

import importlib
from typing import Any

from quorad.core.codebook import Codebook
from quorad.core.native import simd
from quorad.core.rates import Decimator
from quorad.core.stft import Projection, spectrogram
from quorad.model import load_model
from quorad.model.allocation import allocate_bits

__all__ = [
    "Codebook",
    "Decimator",
    "Projection",
    "allocate_bits",
    "load_model",
    "simd",
    "spectrogram",
]


def __getattr__(name: str) -> Any:
    """Training needs SciPy and scikit-learn, so it loads on first use."""
    if name == "training":
        return importlib.import_module("quorad.training")
    raise AttributeError(f"module 'quorad' has no attribute {name!r}")
