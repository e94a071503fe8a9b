"""What the demo trains on, and what it then plays: always motions that training never saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from quorad import simulation
from quorad.datasets import Dataset, LabelledMotion, Take, load_dataset, save_takes
from quorad.errors import InputError
from quorad.wall.simulation.person import people_of
from quorad.wall.simulation.scene import RADARS, write_scenes

ROUNDS = 7  # of all the gestures, in the simulated scene
QUIET_LEAD = 5.0  # seconds in which the detector learns the background
SCENE_SEED = 1
WALL = 0.12  # m thick, as in the paper
WALL_HEIGHTS = (1.6, 1.68, 1.75, 1.82, 1.9)  # of the people in training
WALL_TRAINING, WALL_SCENE = 300.0, 180.0  # seconds


@dataclass(frozen=True)
class Show:
    """What one demo trains on and plays."""

    training: Dataset
    test: Path  # what is played, as a data set
    sources: Mapping[str, Path]
    truths: Sequence[LabelledMotion]  # a take starts and stops at its number
    seconds: float  # at speed 1
    description: str


def simulated_show(scratch: Path, test: Path) -> Show:
    """Simulate takes to train on, and a continuous scene of a new person."""
    room = simulation.Room.spread_out()
    simulation.write_takes(scratch, room, simulation.takes(room))
    rng = np.random.default_rng(SCENE_SEED)
    person = simulation.Person.random(rng)
    labels = [str(label) for _ in range(ROUNDS) for label in rng.permutation(simulation.GESTURES)]
    scene = simulation.Scene.from_labels(room, person, labels, lead=QUIET_LEAD, seed=SCENE_SEED)
    simulation.write_scene(test, scene)
    return Show(
        load_dataset(scratch),
        test,
        {name: test / f"{name}.sigmf-meta" for name in room.names},
        scene.script,
        scene.duration,
        f"{len(labels)} simulated gestures by a new person, in one continuous recording",
    )


def wall_show(scratch: Path, test: Path) -> Show:
    """Simulate through-wall scenes to train on, and one of a new person."""
    write_scenes(scratch, people_of(WALL_HEIGHTS, 1, 0), WALL_TRAINING, WALL, 0)
    newcomer = people_of([1.7], 1, SCENE_SEED)
    [(name, script)] = write_scenes(test, newcomer, WALL_SCENE, WALL, SCENE_SEED).items()
    return Show(
        load_dataset(scratch),
        test,
        {radar: test / f"{name}-{radar}.npz" for radar in RADARS},
        script,
        WALL_SCENE,
        f"{len(script)} simulated activities by a new person behind {100 * WALL:g} cm of concrete",
    )


def held_out_show(dataset: Dataset, test: Path) -> Show:
    """Split a user's data set into takes to train on and takes to play."""
    held, which = hold_out(dataset)
    rest = sorted(set(range(len(dataset.takes))) - set(held))
    saved = save_takes(dataset.subset(held), test)
    return Show(
        dataset.subset(rest),
        saved,
        dict.fromkeys(dataset.radars, saved),
        [LabelledMotion(dataset.takes[index].label, n, n) for n, index in enumerate(held)],
        len(held),
        f"{len(held)} held-out takes ({which})",
    )


def hold_out(dataset: Dataset) -> tuple[list[int], str]:
    """Choose the takes to play, and say which they are.

    They are one person's, or else one day's, or else the last quarter of each class.
    """
    takes = dataset.takes
    for kind in ("person", "day"):
        groups = _group(takes, kind)
        spare = [name for name, held in groups.items() if _leaves_every_class(takes, held)]
        if spare:
            chosen = max(spare, key=lambda name: len({takes[i].label for i in groups[name]}))
            return groups[chosen], f"{kind} {chosen}"
    classes = _group(takes, "label").values()
    held = sorted(index for same in classes for index in same[len(same) - len(same) // 4 :])
    if not held:
        raise InputError(
            f"{dataset.path}: nothing can be held out to play; the demo needs a second person or "
            "day with every class, or at least 4 takes of a class"
        )
    return held, "the last quarter of each class, by people whom training saw"


def _group(takes: Sequence[Take], attribute: str) -> dict[str, list[int]]:
    groups: dict[str, list[int]] = {}
    for index, name in enumerate(map(attrgetter(attribute), takes)):
        if name is not None:
            groups.setdefault(name, []).append(index)
    return groups


def _leaves_every_class(takes: Sequence[Take], held: Sequence[int]) -> bool:
    gone = set(held)
    left = {take.label for index, take in enumerate(takes) if index not in gone}
    return all(takes[index].label in left for index in held)
