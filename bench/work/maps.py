"""A take's sweeps to the default method's maps, against 0.1.0's NumPy and SciPy stages."""

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import Row, race, sweep
from quorad.ranging.maps import RangeTake
from quorad.ranging.sweeps import Sweeps

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))

from oracles import noise, range_maps

# Sweeps a second, seconds, and steps. The first is the simulator's take.
_SIZES = ((128, 4, 100), (64, 2, 51), (200, 8, 401))


def _row(rate: int, seconds: int, steps: int) -> Row:
    values = noise(rate * seconds * steps).reshape(-1, steps)
    sweeps = Sweeps(values, np.linspace(0.5e9, 2.5e9, steps), rate)
    take = RangeTake.of(sweeps)
    ours, peer = take.maps(take.span()), range_maps(*sweeps)
    # The two smooth their cells differently, which shows most on noise.
    assert all(np.corrcoef(a.flat, b.flat)[0, 1] > 0.9 for a, b in zip(ours, peer, strict=True))
    times = race(lambda: RangeTake.of(sweeps).maps(take.span()), lambda: range_maps(*sweeps))
    return Row(f"{rate * seconds} sweeps of {steps}", *times)


def rows() -> Iterator[Row]:
    yield from sweep("sweeps to maps", [_row(*size) for size in _SIZES], mean=10, worst=10)
