"""Labelled takes, and data sets on disk."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from quorad.acquisition import Acquisition
from quorad.core.native import IQ
from quorad.datasets.labels_csv import LABELS_FILE
from quorad.datasets.sheet import write_sheet
from quorad.files import filling
from quorad.limits import UNKNOWN
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.simulation.body import Person
from quorad.simulation.motions import GESTURES
from quorad.simulation.room import Radar, Room
from quorad.simulation.scene import Scene
from quorad.simulation.signals import random_stream

REST = (0.3, 0.8)
COLUMNS = ("file", "label", "radar", "take", "person")


class SimulatedTake(NamedTuple):
    label: str
    person: str
    iq: dict[str, IQ]


def takes(
    room: Room, labels: Sequence[str] = GESTURES, people: int = 6, repeats: int = 5, seed: int = 0
) -> Iterator[SimulatedTake]:
    """Each motion `repeats` times by each person, with a short rest before and after it."""
    for index in range(people):
        rng = random_stream(seed, index, 0)
        person = Person.random(rng)
        for _ in range(repeats):
            for label in labels:
                scene = Scene.from_labels(
                    room, person, [label], REST, seed=int(rng.integers(1 << 63))
                )
                yield SimulatedTake(label, person.name, scene.render())


def write_takes(
    folder: Path, room: Room, takes: Iterable[SimulatedTake], trained: Collection[str] = GESTURES
) -> None:
    """Write LABEL/TAKE/RADAR.sigmf-meta and labels.csv. Motions not `trained` are `unknown`."""
    with filling(folder) as draft:
        _write_takes(draft, room, takes, trained)


def _write_takes(
    folder: Path, room: Room, takes: Iterable[SimulatedTake], trained: Collection[str]
) -> None:
    rows = []
    for number, (motion, person, iq) in enumerate(takes, 1):
        label, take = _label(motion, trained), _take_name(number, motion)
        (folder / label / take).mkdir(parents=True)
        for radar in room.radars:
            file = f"{label}/{take}/{radar.name}.sigmf-meta"
            with _writer(folder / file, room, radar) as writer:
                writer.write(iq[radar.name])
            rows.append((file, label, radar.name, take, person))
    write_sheet(folder / LABELS_FILE, COLUMNS, rows)


def write_scene(
    folder: Path,
    scene: Scene,
    trained: Collection[str] = GESTURES,
    advance: Callable[[int], object] = lambda samples: None,
) -> None:
    """Write RADAR.sigmf-meta and labels.csv. `advance` is told the length of each chunk written."""
    with filling(folder) as draft:
        _write_scene(draft, scene, trained, advance)


def _write_scene(
    folder: Path, scene: Scene, trained: Collection[str], advance: Callable[[int], object]
) -> None:
    room = scene.room
    files = {name: f"{name}.sigmf-meta" for name in room.names}
    with ExitStack() as stack:
        writers = {
            radar.name: stack.enter_context(_writer(folder / files[radar.name], room, radar))
            for radar in room.radars
        }
        for chunk in scene.chunks():
            for name, iq in chunk.items():
                writers[name].write(iq)
            advance(len(iq))
    person = scene.person.name if scene.person else ""
    rows = (
        (
            file,
            _label(motion, trained),
            name,
            _take_name(number, motion),
            person,
            *np.round(times, 4).tolist(),
        )
        for number, (motion, *times) in enumerate(scene.script, 1)
        for name, file in files.items()
    )
    write_sheet(folder / LABELS_FILE, (*COLUMNS, "start", "stop"), rows)


def _label(motion: str, trained: Collection[str]) -> str:
    return motion if motion in trained else UNKNOWN


def _take_name(number: int, motion: str) -> str:
    return f"{number:04d}-{motion}"


def _writer(meta: Path, room: Room, radar: Radar) -> SigmfWriter:
    return SigmfWriter(meta, Acquisition(room.rate, True, radar.carrier), "Simulated CW radar")
