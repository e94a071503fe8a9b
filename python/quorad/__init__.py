"""Motion recognition by several small radars that share almost no bandwidth."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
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
_HOMES = {
    "Codebook": "core.codebook",
    "Decimator": "core.rates",
    "Projection": "core.stft",
    "allocate_bits": "model.allocation",
    "load_model": "model",
    "simd": "core.native",
    "spectrogram": "core.stft",
}


def __getattr__(name: str) -> Any:
    """Each loads on first use, so that a command that needs no NumPy starts without it."""
    if name in ("errors", "training"):
        return importlib.import_module(f"quorad.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module 'quorad' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"quorad.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
