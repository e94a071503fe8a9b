"""Labelled takes for `quorad wall train` and `evaluate`, and their scores in the terminal."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np

from quorad.console.output import print_json
from quorad.console.tables import percent, print_confusion
from quorad.datasets import Dataset
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.training.checks import FEWEST_TAKES
from quorad.training.folds import PLAIN_FOLDS, take_folds
from quorad.wall import methods
from quorad.wall.bound import Gap
from quorad.wall.network import Examples
from quorad.wall.reading import MapSet


def names_of(path: Path, takes: MapSet) -> list[str]:
    if takes.labels is None:
        raise InputError(f"{path} has no labels; give an .npz with a 'label' for each take")
    return [takes.class_names[label] for label in takes.labels]


def dataset_of(path: Path, takes: MapSet, method: str) -> Dataset:
    names = names_of(path, takes)
    classes = [name for name in takes.class_names if name in names and name != UNKNOWN]
    labels = np.array([[*classes, UNKNOWN].index(name) for name in names])
    people = [person or None for person in takes.people or ()]
    examples = Examples(methods.inputs_of(method, takes), labels)
    dataset = methods.as_dataset(path, classes, examples, people, takes.span, takes.layout)
    # Only our method can learn what to ignore.
    return (
        dataset if method == methods.OURS else dataset.subset(np.flatnonzero(labels < len(classes)))
    )


def validate(method: str, dataset: Dataset, seed: int) -> dict[str, Any]:
    """The score on a fifth of the people, or else of the takes, of a model fitted to the rest."""
    examples = methods.examples_of(dataset)
    folds, unit = take_folds(dataset.takes, examples.labels)
    held = folds % PLAIN_FOLDS == 0
    classes = len(dataset.classes)
    left = np.bincount(examples.labels[~held], minlength=classes)[:classes]
    if not (examples.labels[held] < classes).any() or left.min() < FEWEST_TAKES:
        return {"method": method, "accuracy": None, "left_out": unit}
    model = methods.fit(method, dataset.subset(np.flatnonzero(~held)), seed)
    names = [dataset.takes[row].label for row in np.flatnonzero(held)]
    return methods.score(model, examples.inputs[held], names) | {"left_out": unit}


def show(scores: Mapping[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(scores)
        return
    if scores["accuracy"] is None:
        click.echo(f"No score: a class has too few takes once a {scores['left_out']} is left out.")
        return
    print_confusion(scores["classes"], scores["confusion"])
    whose = {"person": " of people left out", "take": " left out"}.get(scores.get("left_out", ""))
    click.echo(
        f"Accuracy of {scores['method']}: {percent(scores['accuracy'])} "
        f"on {scores['takes']} takes{whose or ''}."
    )
    if falls := scores["falls"]:
        click.echo(
            f"Falls: {percent(falls['recall'])} found; "
            f"{percent(falls['false_alarms'])} of the other takes were named a fall."
        )
    if scores["untrained_takes"]:
        click.echo(f"Not counted: {scores['untrained_takes']} takes of untrained classes.")
    if "bound" in scores:
        click.echo(f"Generalisation: {Gap(scores['gap'], scores['bound'])}.")
