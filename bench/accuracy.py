"""Accuracy on new people, beside two peers: `python -m bench.accuracy FOLDER`."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import mean

import click
import numpy as np

from bench.peers import MiniRocket, SmallCnn, root_maps
from quorad.console.tables import decimal, percent, print_table
from quorad.datasets import Dataset, load_dataset
from quorad.errors import InputError
from quorad.evaluation.scores import score
from quorad.evaluation.trial import Trial
from quorad.limits import UNKNOWN
from quorad.training import Trainer, TrainSettings, train

NEWCOMERS_TAKES = 3


def labelled_sets(folder: Path) -> Iterator[tuple[str, Dataset]]:
    """Each NAME.npz or NAME/NAME.npz that holds labelled takes."""
    inner = (path / f"{path.name}.npz" for path in folder.iterdir())
    for path in sorted([*folder.glob("*.npz"), *filter(Path.exists, inner)]):
        try:
            yield path.stem, load_dataset(path)
        except InputError:
            click.echo(f"Passing over {path}, which is no set of takes.", err=True)


def quorad_row(trainer: Trainer) -> list[str]:
    model, outcomes = trainer.fit_and_validate()
    scores = score(model, outcomes)
    exact = sum(
        label == truth
        for trial in {outcome.trial for outcome in outcomes}
        for label, truth in zip(
            trial.winners(trial.exact, trial.model.unquantised_rule), trial.truths, strict=True
        )
    )
    return [
        percent(scores["accuracy"]),
        " ".join(map(percent, scores["radars"].values())),
        "+".join(map(str, scores["bits"].values())),
        decimal(100 * (exact / scores["takes"] - scores["before_rejection"]), 1),
        decimal(100 * (scores["before_rejection"] - scores["accuracy"]), 1),
        decimal(scores["auroc"], 2),
    ]


def peer_accuracy(peer: type[MiniRocket | SmallCnn], trainer: Trainer) -> float:
    maps = root_maps(trainer.dataset)
    labels = np.array([take.label for take in trainer.dataset.takes])
    right = 0
    for fold in np.unique(trainer.folds):
        out = trainer.folds == fold
        right += (peer().fit(maps[~out], labels[~out]).predict(maps[out]) == labels[out]).sum()
    return right / len(labels)


def newcomer_accuracy(dataset: Dataset) -> float:
    """Each person in turn adds their first few takes of each class, and is scored on the rest."""
    hits = []
    for person in dict.fromkeys(take.person for take in dataset.takes):
        seen, tried = Counter[str](), []
        for take in dataset.takes:
            if take.person == person:
                seen[take.label] += 1
                if seen[take.label] > NEWCOMERS_TAKES:
                    tried.append(take)
        held = set(tried)
        model = train(dataset.subset(n for n, t in enumerate(dataset.takes) if t not in held))
        hits += [o.verdict.label == o.truth for o in Trial.of(model, tried).outcomes()]
    return mean(hits)


def unknown_share(dataset: Dataset) -> float:
    """Each class is left out in turn. Its takes go to the model that never saw their person."""
    shares = []
    for label in dataset.classes:
        rest = dataset.subset(n for n, take in enumerate(dataset.takes) if take.label != label)
        rest = replace(rest, classes=tuple(name for name in dataset.classes if name != label))
        _, outcomes = Trainer(rest, TrainSettings()).fit_and_validate()
        labels = []
        for trial in {outcome.trial for outcome in outcomes}:
            people = {take.person for take in trial.takes}
            tried = [t for t in dataset.takes if t.label == label and t.person in people]
            labels += [o.verdict.label for o in Trial.of(trial.model, tried).outcomes()]
        shares.append(labels.count(UNKNOWN) / len(labels))
        click.echo(f"{label}: {percent(shares[-1])} unknown", err=True)
    return mean(shares)


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--peers/--no-peers", default=True, help="Whether to run MiniRocket and the CNN.")
def main(folder: Path, peers: bool) -> None:
    """Scores every set of takes in FOLDER, with default settings. `unknown` counts as wrong."""
    sets, rows = dict(labelled_sets(folder)), []
    for name, dataset in sets.items():
        click.echo(name, err=True)
        trainer = Trainer(dataset, TrainSettings())
        others = (
            peer_accuracy(peer, trainer) if peers else None for peer in (MiniRocket, SmallCnn)
        )
        rows.append([name, *map(percent, others), *quorad_row(trainer)])
    losses = "lost to bits", "lost to rejection"
    print_table(
        ["set", "MiniRocket", "CNN", "Quorad", "each radar", "bits", *losses, "AUROC"], rows
    )
    if soli := sets.get("soli"):
        added = percent(newcomer_accuracy(soli))
        click.echo(f"Soli, each person adding {NEWCOMERS_TAKES} takes of each gesture: {added}")
        click.echo(f"A Soli gesture left out gives unknown: {percent(unknown_share(soli))}")


if __name__ == "__main__":
    main()
