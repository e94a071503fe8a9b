"""Timing that holds up on a busy machine, and the rows it gives."""

import dataclasses
import math
import time
import timeit
from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean

import numpy as np
from numpy.typing import ArrayLike

Call = Callable[[], object]

_TURN_SECONDS = 0.005
_FEWEST_ROUNDS = 3


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    ours: float  # seconds
    peer: float
    target: float | None = None  # None for one case of a sweep

    @property
    def ratio(self) -> float:
        return self.peer / self.ours


def race(ours: Call, *peers: Call, seconds: float = 0.3) -> tuple[float, float]:
    """Our best time and the fastest peer's.

    Turns alternate, so a busy spell hits all alike. A turn repeats a short call, so that each is
    timed with its own data in the cache.
    """
    calls = (ours, *peers)
    best = [math.inf] * len(calls)
    rounds, deadline = 0, time.perf_counter() + seconds
    while rounds < _FEWEST_ROUNDS or time.perf_counter() < deadline:
        for i, call in enumerate(calls):
            repeats = 1 + int(_TURN_SECONDS / best[i])
            best[i] = min(best[i], *timeit.repeat(call, number=1, repeat=repeats))
        rounds += 1
    return best[0], min(best[1:])


def sweep(work: str, cases: Sequence[Row], mean: float, worst: float | None) -> Iterator[Row]:
    """The cases, then their geometric mean and, if it has a target, the worst of them."""
    yield from (dataclasses.replace(case, work=f"{work}: {case.work}") for case in cases)
    ours = geometric_mean(case.ours for case in cases)
    peer = geometric_mean(case.peer for case in cases)
    yield Row(f"{work}: geometric mean of {len(cases)} sizes", ours, peer, mean)
    if worst is not None:
        case = min(cases, key=lambda case: case.ratio)
        yield Row(f"{work}: worst ({case.work})", case.ours, case.peer, worst)


def check(result: ArrayLike, oracle: ArrayLike, tolerance: float = 1e-4) -> None:
    """A fast wrong answer does not count. The tolerance is a share of the output's scale."""
    np.testing.assert_allclose(
        np.asarray(result), np.asarray(oracle), rtol=0, atol=tolerance * np.abs(oracle).max()
    )
