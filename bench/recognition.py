"""The recognition figures that no single `quorad` command gives."""

import dataclasses
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import numpy as np

from quorad.datasets import load_dataset
from quorad.evaluation.trial import truth_in
from quorad.listening.gathering import decide_recorded
from quorad.matching import StreamScore, score_stream
from quorad.model import Model, Motion
from quorad.recordings import ReadOptions, open_recording
from quorad.simulation import GESTURES, UNTRAINED, GainStep, Person, Room, Scene, takes, write_takes
from quorad.tools.inspection.segmenter import Segmenter
from quorad.training import train

PEOPLE = 20
STEPS = [GainStep(14, 10), GainStep(30, -20), GainStep(45, 6)]


def trained_in(room: Room, seed: int) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        write_takes(Path(folder), room, takes(room, seed=seed))
        return train(load_dataset(Path(folder)))


def score_scene(model: Model, scene: Scene) -> StreamScore:
    listeners = {name: model.radar(name).listen(scene.room.rate) for name in model.voters}
    motions: dict[str, list[Motion]] = defaultdict(list)
    for chunk in scene.chunks():
        for name, listener in listeners.items():
            motions[name] += listener.feed(chunk[name])
    script = [(truth_in(model, label), start, stop) for label, start, stop in scene.script]
    return score_stream(script, decide_recorded(model, motions), scene.duration)


def _scenes(
    room: Room, labels: Sequence[str], pause: tuple[float, float], **conditions: Any
) -> Iterator[Scene]:
    for seed in range(1000, 1000 + PEOPLE):
        rng = np.random.default_rng(seed)
        order = [labels[index] for _ in range(3) for index in rng.permutation(len(labels))]
        person = Person.random(rng)
        yield Scene.from_labels(room, person, order, pause, lead=12, seed=seed, **conditions)


def _weakened(room: Room) -> Room:
    *others, last = room.radars
    weak = dataclasses.replace(last, loss_db=last.loss_db + 15)
    return dataclasses.replace(room, radars=[*others, weak])


def _total(model: Model, scenes: Iterable[Scene]) -> StreamScore:
    return sum((score_scene(model, scene) for scene in scenes), StreamScore())


@click.group()
def main() -> None:
    """Prints recognition figures."""


@main.command()
@click.option("--seed", default=0, help="Of the people who train.")
def stream(seed: int) -> None:
    """Simulated streams of new people."""
    for layout in (Room.spread_out, Room.side_by_side):
        room = layout()
        model = trained_in(room, seed)
        conditions = {
            "1 to 3 s apart": _scenes(room, GESTURES, (1, 3)),
            "0.5 s apart": _scenes(room, GESTURES, (0.5, 0.5)),
            "a fan starts": _scenes(room, GESTURES, (1, 3), fan_start=4),
            "gain steps": _scenes(room, GESTURES, (1, 3), gain_steps=STEPS),
            "one radar 15 dB weaker": _scenes(_weakened(room), GESTURES, (1, 3)),
        }
        for name, scenes in conditions.items():
            by_hand = defaultdict(list)
            for scene in scenes:
                by_hand[bool(scene.person and scene.person.left_handed)].append(scene)
            right, left = (_total(model, by_hand[hand]) for hand in (False, True))
            click.echo(
                f"{layout.__name__}, {name}: {(right + left).figures()['right']:.1%} "
                f"(right-handed {right.right} of {right.motions}, "
                f"left-handed {left.right} of {left.motions})"
            )
        untrained = _total(model, _scenes(room, UNTRAINED, (2, 4))).figures()
        click.echo(f"{layout.__name__}, untrained ignored: {untrained['untrained_ignored']:.1%}")


@main.command()
@click.option("--hours", default=10.0)
def empty(hours: float) -> None:
    """A simulated empty room with hum, drift and a fan that starts."""
    room = Room.spread_out()
    score = score_scene(trained_in(room, 0), Scene(room, None, [], hours * 3600, fan_start=600))
    click.echo(f"{score.false_alarms} false labels and {score.unknown} unknown in {hours:g} hours")


@main.command()
@click.argument("paths", nargs=-1, type=Path)
def events(paths: tuple[Path, ...]) -> None:
    """Counts the motions in recordings, with no model."""
    for path in paths:
        found = Segmenter(open_recording(path, ReadOptions())).find()
        click.echo(f"{path.name}: {len(found)}")


if __name__ == "__main__":
    main()
