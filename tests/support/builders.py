"""Data sets in memory."""

from dataclasses import replace
from pathlib import Path

from quorad.datasets import Dataset, Samples, Take
from quorad.simulation import UNTRAINED


def as_dataset(room, simulated):
    takes = tuple(
        Take(
            str(number),
            "unknown" if label in UNTRAINED else label,
            person,
            None,
            {name: Samples.from_array(values, room.rate) for name, values in iq.items()},
        )
        for number, (label, person, iq) in enumerate(simulated)
    )
    classes = tuple(sorted({take.label for take in takes} - {"unknown"}))
    return Dataset(Path("simulated"), classes, tuple(room.names), takes)


def scaled(dataset, factor):
    def scale(clip):
        return Samples.from_array(clip.read() * complex(factor), clip.rate)

    takes = (replace(t, clips={r: scale(c) for r, c in t.clips.items()}) for t in dataset.takes)
    return replace(dataset, takes=tuple(takes))
