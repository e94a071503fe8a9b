"""Motion recognition by several small radars that share almost no bandwidth."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from quorad.core.codebook import Codebook
    from quorad.core.native import simd
    from quorad.core.rates import Decimator
    from quorad.core.stft import Projection, spectrogram
    from quorad.datasets import Dataset, load_dataset
    from quorad.errors import InputError
    from quorad.evaluation.scores import evaluate
    from quorad.model import load_model
    from quorad.model.allocation import allocate_bits
    from quorad.tools.reports.validation import validate
    from quorad.training.estimators import Classifier, Features
    from quorad.training.vote_fusion import VoteFusion

__all__ = [
    "Classifier",
    "Codebook",
    "Dataset",
    "Decimator",
    "Features",
    "InputError",
    "Projection",
    "VoteFusion",
    "allocate_bits",
    "evaluate",
    "load_dataset",
    "load_model",
    "simd",
    "spectrogram",
    "validate",
]
_MODULE_OF = {
    "Classifier": "training.estimators",
    "Codebook": "core.codebook",
    "Dataset": "datasets",
    "Decimator": "core.rates",
    "Features": "training.estimators",
    "InputError": "errors",
    "Projection": "core.stft",
    "VoteFusion": "training.vote_fusion",
    "allocate_bits": "model.allocation",
    "evaluate": "evaluation.scores",
    "load_dataset": "datasets",
    "load_model": "model",
    "simd": "core.native",
    "spectrogram": "core.stft",
    "validate": "tools.reports.validation",
}


def __getattr__(name: str) -> Any:
    """Import a public name on first use, so that a command that needs no NumPy starts fast."""
    if name in ("errors", "training"):
        return importlib.import_module(f"quorad.{name}")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'quorad' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"quorad.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *_MODULE_OF})
