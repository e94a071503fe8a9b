"""Section 5.2, Tables 1 and 2. The paper's recordings are not public, so the room is simulated."""

import functools
from collections.abc import Iterator
from pathlib import Path

from quorad import simulation
from quorad.datasets import Dataset, Samples, Take
from quorad.reproductions.claims import beats, bits_help, sharing_helps
from quorad.reproductions.runs import Condition, Finding, Progress, Results, check, label, repeat
from quorad.reproductions.schemes import (
    ONE_RADAR,
    PAPER,
    STRATEGY_1,
    Scores,
    compare,
    schemes,
    strategy_2,
)
from quorad.simulation import Room

GESTURES = ("flip_flop", "clap", "fist_clap")
BUDGETS = (9, 12)
SPREAD_OUT, SIDE_BY_SIDE = Condition("spread out"), Condition("side by side")
_ROOMS = {SPREAD_OUT: Room.spread_out, SIDE_BY_SIDE: Room.side_by_side}
_SIZE = 12, 10  # people and their repeats: 120 takes of each gesture
_QUICK_SIZE = 4, 2

_PRINTED_SCHEMES = (
    ONE_RADAR,
    STRATEGY_1,
    *(strategy_2(bits, weighted) for bits in BUDGETS for weighted in (False, True)),
)
# The column "Total Mean" of each table.
PUBLISHED = {
    condition: dict(zip(_PRINTED_SCHEMES, means, strict=True))
    for condition, means in {
        SPREAD_OUT: (0.8481, 0.8889, 0.8944, 0.9333, 0.9000, 0.9722),
        SIDE_BY_SIDE: (0.7800, 0.9278, 0.8667, 0.8722, 0.8667, 0.9056),
    }.items()
}


def run(seeds: int, quick: bool, progress: Progress) -> Results:
    trial = functools.partial(_trial, *(_QUICK_SIZE if quick else _SIZE))
    runs = repeat(trial, _ROOMS, seeds, progress)
    return Results("gestures", label("simulated", quick), schemes(BUDGETS), runs, PUBLISHED)


def halves(room: Room, people: int, repeats: int, seed: int) -> tuple[Dataset, Dataset]:
    """The takes of half the people, and those of the others."""
    takes = []
    for row, take in enumerate(simulation.takes(room, GESTURES, people, repeats, seed)):
        clips = {
            radar.name: Samples.from_array(take.iq[radar.name], room.rate, radar.carrier)
            for radar in room.radars
        }
        takes.append(Take(f"take {row}", take.label, take.person, None, clips))
    whole = Dataset(Path("the simulated room"), GESTURES, tuple(room.names), tuple(takes))
    half = people // 2 * repeats * len(GESTURES)
    return whole.subset(range(half)), whole.subset(range(half, len(takes)))


def _trial(people: int, repeats: int, condition: Condition, seed: int) -> Scores:
    return compare(*halves(_ROOMS[condition](seed=seed), people, repeats, seed), BUDGETS)


def findings(results: Results) -> Iterator[Finding]:
    best = strategy_2(BUDGETS[-1])
    for condition in results.runs:
        yield sharing_helps(results, condition)
        yield from bits_help(results, condition, BUDGETS)
    # Table 1 shows this, and Table 2 the opposite.
    yield beats(results, SPREAD_OUT, best, STRATEGY_1)
    rooms = (results.of(condition, PAPER, best) for condition in (SPREAD_OUT, SIDE_BY_SIDE))
    yield check("spread out > side by side", best, *rooms)
