"""`quorad train` on Soli, as a whole process on one core, and naming its takes, against MiniRocket.

`python -m bench.work.train` also trains on ten times the takes, which is too slow for the table.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np

from bench.measure import Row, race
from bench.peers import MiniRocket, root_maps
from quorad.datasets import load_dataset
from quorad.evaluation.trial import Trial
from quorad.training import train

SOLI = Path(os.environ.get("QUORAD_DATA", "unset"), "soli/soli.npz")
MOST_GROWTH = 15
COPIES = 10


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    gigabytes: float
    accuracy: float


def _train(dataset: Path) -> Run:
    core = str(max(os.sched_getaffinity(0)))
    with tempfile.TemporaryDirectory() as folder:
        # A child of this process would inherit its peak of memory, so GNU time measures.
        command = ["time", "-f", "%e %U %S %M", "-o", f"{folder}/usage", "taskset", "-c", core]
        command += [sys.executable, "-m", "quorad", "train", str(dataset)]
        scores = json.loads(subprocess.check_output([*command, "-o", f"{folder}/model", "--json"]))
        seconds, user, system, kilobytes = map(float, Path(folder, "usage").read_text().split())
    return Run(seconds, user + system, kilobytes * 1024 / 1e9, scores["accuracy"])


def rows() -> Iterator[Row]:
    if "QUORAD_DATA" not in os.environ:
        return
    dataset = load_dataset(SOLI)
    maps = root_maps(dataset)
    labels, people = np.array([(take.label, take.person) for take in dataset.takes]).T
    rocket = MiniRocket().fit(maps, labels)  # also compiles it
    began = time.process_time()
    for person in [None, *set(people)]:
        MiniRocket().fit(maps[people != person], labels[people != person])
    eight_fits, run = time.process_time() - began, _train(SOLI)
    about = f"{run.accuracy:.1%}, {run.gigabytes:.2f} GB"
    yield Row(f"train: Soli with its validation ({about})", run.cpu_seconds, eight_fits, 3)

    model = train(dataset)
    times = race(
        lambda: model.decide(Trial.of(model, dataset.takes).sent), lambda: rocket.predict(maps)
    )
    yield Row(f"Naming Soli's {len(maps):,} takes", *times, 2)


def _write_perturbed(path: Path) -> None:
    """Each take several times, with every value changed by up to a fifth."""
    rng = np.random.default_rng(0)
    with np.load(SOLI) as soli:
        maps = soli["maps"]
        copies = [(maps * rng.uniform(0.8, 1.2, maps.shape)).astype("f2") for _ in range(COPIES)]
        label, person = (np.tile(soli[key], COPIES) for key in ("label", "person"))
        names = soli["class_names"]
    np.savez(path, maps=np.concatenate(copies), label=label, person=person, class_names=names)


@click.command()
def main() -> None:
    """Trains on Soli, and on ten times its takes."""
    with tempfile.TemporaryDirectory() as folder:
        larger = Path(folder, "larger.npz")
        runs = [_train(SOLI)]
        click.echo(f"Soli: {runs[0]}")
        _write_perturbed(larger)
        runs.append(_train(larger))
    click.echo(f"{COPIES} times the takes: {runs[1]}")
    click.echo(f"{runs[1].seconds / runs[0].seconds:.1f} times the time, at most {MOST_GROWTH}")


if __name__ == "__main__":
    main()
