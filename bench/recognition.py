"""The recognition figures that no single `quorad` command gives."""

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
from quorad.simulation import (
    GESTURES,
    UNTRAINED,
    Disturbances,
    GainStep,
    Person,
    Room,
    Scene,
    takes,
    write_takes,
)
from quorad.tools.inspection.segmenter import Segmenter
from quorad.training import train

PEOPLE = 20
STEPS = [GainStep(14, 10), GainStep(30, -20), GainStep(45, 6)]
CONDITIONS: dict[str, dict[str, Any]] = {
    "1 to 3 s apart": {},
    "0.3 s apart": {"pause": (0.3, 0.3)},
    "a click a second": {"disturbances": Disturbances(clicks=1)},
    "carrier 7 Hz off": {"disturbances": Disturbances(carrier_offset=7)},
    "gain steps": {"gain_steps": STEPS},
    "a fan starts": {"fan_start": 4},
    "a robot": {"disturbances": Disturbances(company=["robot"])},
    "a bystander": {"disturbances": Disturbances(company=["bystander"])},
}


def trained_in(room: Room, seed: int, people: int = 6, repeats: int = 5) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        write_takes(Path(folder), room, takes(room, GESTURES, people, repeats, seed))
        return train(load_dataset(Path(folder)))


def score_scene(model: Model, scene: Scene, radars: Sequence[str] = ()) -> StreamScore:
    listeners = {name: model.radar(name).listen(scene.room.rate) for name in radars or model.voters}
    motions: dict[str, list[Motion]] = defaultdict(list)
    for chunk in scene.chunks():
        for name, listener in listeners.items():
            motions[name] += listener.feed(chunk[name])
    for name, listener in listeners.items():
        motions[name] += listener.flush()
    script = [(truth_in(model, label), start, stop) for label, start, stop in scene.script]
    return score_stream(script, decide_recorded(model, motions), scene.duration)


def _scenes(
    room: Room, labels: Sequence[str], pause: tuple[float, float] = (1, 3), **conditions: Any
) -> Iterator[Scene]:
    for seed in range(1000, 1000 + PEOPLE):
        rng = np.random.default_rng(seed)
        order = [labels[index] for _ in range(3) for index in rng.permutation(len(labels))]
        person = Person.random(rng)
        yield Scene.from_labels(room, person, order, pause, lead=12, seed=seed, **conditions)


def _total(model: Model, scenes: Iterable[Scene]) -> StreamScore:
    return sum((score_scene(model, scene) for scene in scenes), StreamScore())


def _show(name: str, score: StreamScore) -> None:
    figures = score.figures()
    share = figures["right"] if score.motions else figures["untrained_ignored"]
    others = f"{score.wrong} wrong or unknown, {score.false_alarms} false labels"
    click.echo(f"{name}: {'' if share is None else f'{share:.1%}; '}{others}")


@click.group()
def main() -> None:
    """Prints recognition figures."""


@main.command()
@click.option("--seed", default=0, help="Of the people who train.")
def stream(seed: int) -> None:
    """Simulated streams of new people, in tidy and untidy rooms."""
    for layout in (Room.spread_out, Room.side_by_side):
        room, where = layout(), layout.__name__
        model = trained_in(room, seed)
        for name, conditions in CONDITIONS.items():
            _show(f"{where}, {name}", _total(model, _scenes(room, GESTURES, **conditions)))
        _show(f"{where}, untrained ignored", _total(model, _scenes(room, UNTRAINED, (2, 4))))
        for radar in model.voters:
            for labels in (GESTURES, UNTRAINED):
                scores = (score_scene(model, scene, [radar]) for scene in _scenes(room, labels))
                _show(f"{where}, {radar} alone, {labels[0]}...", sum(scores, StreamScore()))
        for name in ("pet", "curtain"):
            scene = Scene(room, None, [], 3600, disturbances=Disturbances(company=[name]))
            _show(f"{where}, an hour of a {name}", score_scene(model, scene))
        for people, repeats in ((1, 5), (3, 3)):
            model, name = trained_in(room, seed, people, repeats), f"{where}, {people} x {repeats}"
            _show(name, _total(model, _scenes(room, GESTURES)))
            _show(f"{name}, untrained ignored", _total(model, _scenes(room, UNTRAINED, (2, 4))))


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
