"""Training, on a workstation. Every choice is made on takes that the fit did not see."""

from quorad.training.lda import LDA
from quorad.training.pipeline import Trainer, train
from quorad.training.settings import TrainSettings

__all__ = ["LDA", "TrainSettings", "Trainer", "train"]
