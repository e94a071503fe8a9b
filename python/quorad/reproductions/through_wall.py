"""The through-wall paper's experiment: train at one height, and test at two others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from joblib import delayed

from quorad.core.native import Doubles, Floats
from quorad.model.rules import Labels
from quorad.reproductions.runs import label, workers
from quorad.wall import methods
from quorad.wall.bound import Gap
from quorad.wall.maps import Maps, process
from quorad.wall.methods import METHODS
from quorad.wall.network import Examples, Network
from quorad.wall.simulation import ACTIVITIES, simulate
from quorad.wall.simulation.person import people_of

HEIGHTS = (1.8, 1.7, 1.6)
PEOPLE = 4  # of each height
SETS = ("training", "validation", "test_170", "test_160")
HELD_OUT = SETS[1:]
# From validation to 1.7 m and to 1.6 m, on the paper's own simulation.
PUBLISHED_DROPS = {"maps": (0.0600, 0.1650), "corners": (0.0213, 0.0863)}
_SIZE = 4000, 400, 400
_QUICK_SIZE = 60, 12, 12
_VALIDATED = 0.2
_TAKES_A_JOB = 100

Progress = Callable[[str, int, int], None]  # what is counted, how many are done, and of how many


class Run(NamedTuple):
    accuracy: Mapping[str, float]  # by set
    gaps: Mapping[str, Gap]  # by set; only a network has these and the curves
    batches: Sequence[int]
    curves: Doubles  # [check, set, accuracy or loss]
    falls: Mapping[str, Mapping[str, float]]  # by set: their recall and false alarms


@dataclass(frozen=True)
class Comparison:
    data: str
    runs: Mapping[str, Sequence[Run]]  # by method, one for each seed

    @property
    def seeds(self) -> int:
        return len(self.runs[methods.OURS])

    def of(self, method: str, name: str) -> Doubles:
        """A method's accuracy on one set, for each seed."""
        return np.array([run.accuracy[name] for run in self.runs[method]])

    def drop(self, method: str, name: str) -> Doubles:
        return self.of(method, "validation") - self.of(method, name)

    def falls(self, method: str, name: str, figure: str) -> Doubles:
        return np.array([run.falls[name][figure] for run in self.runs[method]])

    def gap(self, method: str, name: str) -> Gap:
        return Gap(*np.mean([run.gaps[name] for run in self.runs[method]], 0).tolist())


def run(seeds: int, quick: bool, progress: Progress) -> Comparison:
    sizes = _QUICK_SIZE if quick else _SIZE
    examples, heights = make_takes(sizes, progress)
    jobs = [(method, seed) for method in METHODS for seed in range(seeds)]
    runs: dict[str, list[Run]] = {method: [] for method in METHODS}
    progress("Runs", 0, len(jobs))
    results = workers()(delayed(trial)(m, examples[m], heights, seed) for m, seed in jobs)
    for done, result in enumerate(results):
        runs[jobs[done][0]].append(result)
        progress("Runs", done + 1, len(jobs))
    return Comparison(label("simulated", quick), runs)


def make_takes(sizes: Sequence[int], progress: Progress) -> tuple[dict[str, Examples], Doubles]:
    """Each method's inputs, and each take's height. The sweeps are too large to keep."""
    heights = np.repeat(HEIGHTS, sizes)
    labels = np.concatenate([np.arange(size) % len(ACTIVITIES) for size in sizes])
    rows = np.arange(len(labels))
    jobs = np.split(rows, rows[_TAKES_A_JOB::_TAKES_A_JOB])
    progress("Takes", 0, len(rows))
    parts = []
    made = workers()(delayed(_inputs)(job, labels[job], heights[job]) for job in jobs)
    for job, part in zip(jobs, made, strict=True):
        parts.append(part)
        progress("Takes", int(job[-1]) + 1, len(rows))
    inputs = {method: np.concatenate([part.pop(method) for part in parts]) for method in METHODS}
    return {method: Examples(inputs[method], labels) for method in METHODS}, heights


def _inputs(rows: Labels, labels: Labels, heights: Doubles) -> dict[str, Floats]:
    cast = {height: list(people_of([height], PEOPLE, 0).values()) for height in HEIGHTS}
    made = []
    for row, activity, height in zip(rows, labels, heights, strict=True):
        person = cast[height][row // len(ACTIVITIES) % PEOPLE]
        made.append(process(simulate(ACTIVITIES[activity], person, np.random.default_rng(row))))
    stacked = Maps._make(map(np.array, zip(*made, strict=True)))
    return {method: methods.inputs_of(method, stacked) for method in METHODS}


def split(labels: Labels, heights: Doubles, seed: int) -> dict[str, Labels]:
    """The rows of each set. The tallest people's takes are split 4:1 in each class."""
    tall, *shorter = (np.flatnonzero(heights == height) for height in HEIGHTS)
    tall = np.random.default_rng(seed).permutation(tall)
    tall = tall[labels[tall].argsort(kind="stable")]
    held = np.arange(len(tall)) % round(1 / _VALIDATED) == 0
    return dict(zip(SETS, [np.sort(tall[~held]), np.sort(tall[held]), *shorter], strict=True))


def trial(method: str, examples: Examples, heights: Doubles, seed: int) -> Run:
    sets = {
        name: examples.rows(rows) for name, rows in split(examples.labels, heights, seed).items()
    }
    batches, curves = [], []

    def watch(done: int, network: Network, latest: Examples) -> None:
        batches.append(done)
        curves.append([network.score(part) for part in (latest, *map(sets.__getitem__, HELD_OUT))])

    dataset = methods.as_dataset(Path("the simulation"), ACTIVITIES, sets["training"])
    model = methods.fit(method, dataset, seed, watch)
    accuracy, gaps, falls = {}, {}, {}
    for name in HELD_OUT:
        inputs, labels = sets[name]
        scores = methods.score(model, inputs, [ACTIVITIES[label] for label in labels])
        accuracy[name], falls[name] = scores["accuracy"], scores["falls"]
        if isinstance(model, Network):
            gaps[name] = Gap(scores["gap"], scores["bound"])
    return Run(accuracy, gaps, batches, np.array(curves), falls)
