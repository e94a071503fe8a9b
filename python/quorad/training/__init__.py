"""Training, on a workstation. Every choice is made on takes that the fit did not see."""

from typing import TYPE_CHECKING, Any

from quorad.training.pipeline import Trainer, train
from quorad.training.settings import TrainSettings

if TYPE_CHECKING:
    from quorad.training.lda.estimator import LDA

__all__ = ["LDA", "TrainSettings", "Trainer", "train"]


def __getattr__(name: str) -> Any:
    """Imports the estimator on first use, since scikit-learn takes a second to import."""
    if name != "LDA":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from quorad.training.lda.estimator import LDA

    return LDA
