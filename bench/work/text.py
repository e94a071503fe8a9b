"""200 MB of text with a few damaged lines, against `numpy.loadtxt` on the clean file."""

import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from bench.measure import Row, check, race
from quorad.recordings import ReadOptions, open_recording

_BYTES, _LINES = 200_000_000, 1_000_000  # in all, and between damaged lines


def _row(name: str, header: str, lines_from: Callable[[int], str]) -> Row:
    with tempfile.TemporaryDirectory() as folder:
        clean, damaged = Path(folder, "clean.csv"), Path(folder, "damaged.csv")
        with clean.open("w") as one, damaged.open("w") as other:
            text, first = header, 0
            while one.tell() < _BYTES:
                one.write(text)
                other.write(text + "5?1\n" * bool(first))
                text, first = lines_from(first), first + _LINES
        options = ReadOptions(rate=10_000)
        expected = np.loadtxt(clean, delimiter=",", skiprows=1, max_rows=1000, ndmin=2)[:, -1]
        read = open_recording(damaged, options)
        check(read.read(0, 1000).imag if read.complex else read.read(0, 1000).real, expected)
        times = race(
            lambda: open_recording(damaged, options),
            lambda: np.loadtxt(clean, delimiter=",", skiprows=1),
        )
    return Row(f"text: {name}", *times, target=0.5)


def rows() -> Iterator[Row]:
    logging.getLogger("quorad.recordings").setLevel(logging.ERROR)
    rng = np.random.default_rng(0)
    counts = "".join(f"{count}\n" for count in rng.integers(400, 600, _LINES))
    volts = [f",{i:.6e},{q:.6e}\n" for i, q in rng.normal(size=(_LINES, 2))]

    def timed(first: int) -> str:
        return "".join(f"{number / 10_000:.4f}{rest}" for number, rest in enumerate(volts, first))

    yield _row("a column of counts", "adc\n", lambda _: counts)
    yield _row("times, I and Q", "t (s),I,Q\n", timed)
