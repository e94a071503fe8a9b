"""What a limit on a model's size costs, measured by training without it."""

from collections.abc import Mapping
from typing import Any

from quorad.console.tables import percent
from quorad.evaluation.scores import score
from quorad.model import Model
from quorad.training.budget import KB
from quorad.training.pipeline import Trainer


def budget_cost(trainer: Trainer, model: Model, scores: Mapping[str, Any]) -> dict[str, Any]:
    """Train again with no size limit, and compare that with the limited `model` and `scores`."""
    large, outcomes = trainer.without_size_limit().fit_and_validate()
    return {
        "kb": trainer.settings.max_model_kb,
        "with": _figures(model, scores),
        "without": _figures(large, score(large, outcomes)),
    }


def _figures(model: Model, scores: Mapping[str, Any]) -> dict[str, Any]:
    sizes = {name: len(radar.block.data) for name, radar in model.radars.items()}
    return {"bytes": sizes} | {key: scores[key] for key in ("accuracy", "untrained_rejected")}


def describe_cost(cost: Mapping[str, Any]) -> str:
    limited, free = (
        f"{max(side['bytes'].values()) / KB:.1f} KB and {percent(side['accuracy'])}"
        for side in (cost["with"], cost["without"])
    )
    return (
        f"Within {cost['kb']} KB, the largest radar's model and the accuracy are {limited}; "
        f"with no limit, {free}."
    )
