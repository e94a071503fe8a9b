"""Repeats an experiment over seeds, and compares its scores seed by seed."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from joblib import Parallel, cpu_count, delayed
from scipy.special import stdtrit

from quorad.core.native import Doubles
from quorad.reproductions.schemes import Scores

Progress = Callable[[int, int], None]  # runs done, and in all
_MOST_WORKERS = 4  # the paper's method takes about half a gigabyte in each
_CONFIDENCE = 0.95


class Condition(NamedTuple):
    name: str
    noise: float | None = None

    def __str__(self) -> str:
        return self.name if self.noise is None else f"{self.name}, noise {self.noise:g}"


@dataclass(frozen=True)
class Results:
    experiment: str
    data: str  # whether it is real or simulated, in a few words
    schemes: Sequence[str]
    runs: Mapping[Condition, Sequence[Scores]]  # one for each seed
    published: Mapping[Condition, Mapping[str, float]] = field(default_factory=dict)

    @property
    def seeds(self) -> int:
        return len(next(iter(self.runs.values())))

    def has(self, condition: Condition, method: str, scheme: str) -> bool:
        return (method, scheme) in self.runs[condition][0]

    def of(
        self, condition: Condition, method: str, scheme: str, figure: str = "accuracy"
    ) -> Doubles:
        """One figure of a scheme, for each seed."""
        return np.array([getattr(run[method, scheme], figure) for run in self.runs[condition]])


def workers() -> Parallel:
    return Parallel(min(cpu_count(), _MOST_WORKERS), return_as="generator")


def repeat(
    run: Callable[[Condition, int], Scores],
    conditions: Iterable[Condition],
    seeds: int,
    progress: Progress,
) -> dict[Condition, list[Scores]]:
    runs: dict[Condition, list[Scores]] = {condition: [] for condition in conditions}
    jobs = [(condition, seed) for condition in runs for seed in range(seeds)]
    progress(0, len(jobs))
    for done, scores in enumerate(workers()(delayed(run)(*job) for job in jobs)):
        runs[jobs[done][0]].append(scores)
        progress(done + 1, len(jobs))
    return runs


def deviation(values: Doubles) -> float | None:
    return float(values.std(ddof=1)) if len(values) > 1 else None


class Finding(NamedTuple):
    claim: str
    where: str
    gain: float  # in accuracy: the mean over the seeds
    margin: float | None  # half the confidence interval of that mean
    verdict: str


def check(claim: str, where: object, better: Doubles, worse: Doubles) -> Finding:
    """Whether `better` is above `worse`, by a t test on each seed's difference."""
    gains = better - worse
    gain, spread = float(gains.mean()), deviation(gains)
    if spread is None:
        return Finding(claim, str(where), gain, None, "needs more seeds")
    margin = float(stdtrit(len(gains) - 1, (1 + _CONFIDENCE) / 2) * spread / np.sqrt(len(gains)))
    if min(better.min(), worse.min()) == 1:
        verdict = "too easy to tell"
    elif gain > margin:
        verdict = "holds"
    else:
        verdict = "does not hold" if gain <= -margin else "not shown"
    return Finding(claim, str(where), gain, margin, verdict)


def label(data: str, quick: bool) -> str:
    """Describes the data, marking a quick run so that its figures are never taken for real ones."""
    return f"{data}, quick size" if quick else data
