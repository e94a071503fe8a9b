"""Loads data sets of every supported layout, and saves them."""

from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset, LabelledMotion, Session, Take
from quorad.datasets.load import is_dataset, load_dataset
from quorad.datasets.save import save_takes

__all__ = [
    "Clip",
    "Dataset",
    "LabelledMotion",
    "Map",
    "Samples",
    "Session",
    "Take",
    "is_dataset",
    "load_dataset",
    "save_takes",
]
