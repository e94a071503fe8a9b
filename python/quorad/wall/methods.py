"""One interface to three methods: the paper's network on maps or on corners, and ours."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from quorad.acquisition import Span, check_span
from quorad.core.native import Floats
from quorad.datasets import Dataset, Map, Take, naming
from quorad.errors import InputError
from quorad.evaluation.scores import confusion
from quorad.evaluation.trial import Trial
from quorad.limits import UNKNOWN
from quorad.model import Model, Verdict, load_model
from quorad.model.container import read_container
from quorad.model.file import WALL_NETWORK
from quorad.model.rules import Labels
from quorad.names import fold
from quorad.training.checks import check_trainable
from quorad.training.pipeline import train
from quorad.training.settings import TrainSettings
from quorad.wall.bound import gap
from quorad.wall.maps import Maps
from quorad.wall.network import Examples, Network, Watcher, fit_network, network_from_parts
from quorad.wall.reading import MapSet

OURS = "quorad"
METHODS = ("maps", "corners", OURS)
FALLS = ("fall", "falling", "walking_to_falling")  # the names that a fall may have
RADAR = naming.numbered_radar(0)

Recogniser = Network | Model


def inputs_of(method: str, takes: MapSet | Maps) -> Floats:
    """Picks a method's inputs, [take, kind, row, column], from maps that are stacked by take."""
    return {"maps": takes.squared, "corners": takes.cloud[:, None], OURS: takes.linear}[method]


def method_of(model: Recogniser) -> str:
    return model.method if isinstance(model, Network) else OURS


def inputs_for(model: Recogniser, path: Path, takes: MapSet) -> Floats:
    """The model's inputs for these takes. Refuses maps of another span than the model's."""
    check_span(path, takes.span, _span(model))
    return inputs_of(method_of(model), takes)


def _span(model: Recogniser) -> Span | None:
    return (
        model.span
        if isinstance(model, Network)
        else next(iter(model.radars.values())).acquisition.span
    )


def as_dataset(
    path: Path,
    classes: Sequence[str],
    examples: Examples,
    people: Sequence[str | None] = (),
    span: Span | None = None,
    layout: Mapping[str, Any] = {},
) -> Dataset:
    names = *classes, UNKNOWN
    takes = tuple(
        Take(
            f"{path} take {row}",
            names[label],
            person,
            None,
            {RADAR: Map(values, span, layout=layout)},
        )
        for row, (values, label, person) in enumerate(
            zip(*examples, people or [None] * len(examples.labels), strict=True)
        )
    )
    return Dataset(path, tuple(classes), (RADAR,), takes)


def fit(method: str, dataset: Dataset, seed: int = 0, watch: Watcher | None = None) -> Recogniser:
    """Trains one method on a data set whose maps are that method's inputs."""
    if method == OURS:
        return train(dataset)
    check_trainable(dataset, TrainSettings())
    network = fit_network(method, dataset.classes, examples_of(dataset), seed, watch)
    return replace(network, span=dataset.span(RADAR))


def examples_of(dataset: Dataset) -> Examples:
    clips = (take.clips[RADAR] for take in dataset.takes)
    inputs = np.array([clip.values for clip in clips if isinstance(clip, Map)])
    names = *dataset.classes, UNKNOWN
    return Examples(inputs, np.array([names.index(take.label) for take in dataset.takes]))


def load(path: Path, method: str | None = None) -> Recogniser:
    fields, arrays = read_container(path)
    is_network = isinstance(fields, dict) and fields.get("kind") == WALL_NETWORK
    model = network_from_parts(path, fields, arrays) if is_network else load_model(path)
    if isinstance(model, Model):
        headers = [radar.block.header for radar in model.radars.values()]
        if len(headers) > 1 or headers[0].rate:
            raise InputError(
                f"{path}: a model of a site, not of one through-wall radar; use `quorad evaluate` "
                "or `quorad classify`, or make one with `quorad wall train`"
            )
    if method not in (None, method_of(model)):
        raise InputError(f"{path} was trained with --method {method_of(model)}, not {method}")
    return model


def classify(model: Recogniser, inputs: Floats) -> list[Verdict]:
    if isinstance(model, Network):
        return [
            Verdict(model.classes[row.argmax()], float(row.max()))
            for row in model.probabilities(inputs)
        ]
    clips = (dict.fromkeys(model.radars, Map(values, _span(model))) for values in inputs)
    return model.decide(Trial.of(model, [Take("", UNKNOWN, None, None, c) for c in clips]).sent)


def score(model: Recogniser, inputs: Floats, names: Sequence[str]) -> dict[str, Any]:
    """Scores the model. Takes of classes that it lacks are counted, but not scored."""
    number = {fold(name): index for index, name in enumerate(model.classes)}
    labels: Labels = np.array([number.get(fold(name), -1) for name in names])
    if (labels < 0).all():
        raise InputError(
            f"the takes have the classes {', '.join(dict.fromkeys(names))}, "
            f"but the model knows {', '.join(model.classes)}"
        )
    known = Examples(inputs, labels).rows(labels >= 0)
    truths = (model.classes[label] for label in known.labels)
    decided = (verdict.label for verdict in classify(model, known.inputs))
    counts = confusion(model.classes, zip(truths, decided, strict=True))
    scores = {
        "method": method_of(model),
        "accuracy": float(np.trace(counts) / len(known.labels)),
        "takes": len(known.labels),
        "untrained_takes": len(labels) - len(known.labels),
        "classes": model.classes,
        "confusion": counts,
        "falls": _falls(model.classes, counts),
    }
    if isinstance(model, Network):
        loss = model.score(known).loss
        scores |= {"loss": loss, **gap(model, loss).fields()}
    return scores


def _falls(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> dict[str, Any] | None:
    """The share of falls that were named so, and of all other takes; None if either is lacking."""
    is_fall = np.array([fold(name) in FALLS for name in classes])
    takes, alarms = np.sum(counts, 1), np.array(counts)[:, :-1][:, is_fall].sum(1)
    if not (takes[is_fall].any() and takes[~is_fall].any()):
        return None
    recall, false = (float(alarms[own].sum() / takes[own].sum()) for own in (is_fall, ~is_fall))
    return {"recall": recall, "false_alarms": false}
