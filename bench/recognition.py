"""The recognition figures that no single `quorad` command gives."""

import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from quorad.core.native import IQ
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
from quorad.simulation.datasets import REST, SimulatedTake
from quorad.tools.inspection.segmenter import segmenter_for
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


DOUBTED = ("266_0p_rb24", "266_0p_rb3", "266_0p_lb2")  # by the README of bumblebee-rooms


def trained_in(room: Room, seed: int, people: int = 6, repeats: int = 5) -> Model:
    return _trained_on(room, takes(room, GESTURES, people, repeats, seed))


def _trained_on(room: Room, recorded: Iterable[SimulatedTake]) -> Model:
    with tempfile.TemporaryDirectory() as folder:
        write_takes(Path(folder), room, recorded)
        return train(load_dataset(Path(folder)))


def score_scene(
    model: Model, scene: Scene, radars: Sequence[str] = (), chunks: Iterable[dict[str, IQ]] = ()
) -> StreamScore:
    """`chunks` stand in for the scene's own."""
    listeners = {name: model.radar(name).listen(scene.room.rate) for name in radars or model.voters}
    motions: dict[str, list[Motion]] = defaultdict(list)
    for chunk in chunks or scene.chunks():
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
    unknown = score.wrong - score.misnamed
    others = f"{score.misnamed} misnamed, {unknown} unknown, {score.false_alarms} false labels"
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
        tight = _trained_on(room, _cut_tight(room, seed))
        _show(f"{where}, takes cut 0.1 s tight", _total(tight, _scenes(room, GESTURES)))
        weak = replace(room, radars=[replace(room.radars[0], loss_db=26), *room.radars[1:]])
        model = trained_in(weak, seed)
        _show(f"{where}, radar1 26 dB weaker", _total(model, _scenes(weak, GESTURES)))
        for people, repeats in ((1, 5), (3, 3)):
            model, name = trained_in(room, seed, people, repeats), f"{where}, {people} x {repeats}"
            _show(name, _total(model, _scenes(room, GESTURES)))
            _show(f"{name}, untrained ignored", _total(model, _scenes(room, UNTRAINED, (2, 4))))


def _cut_tight(room: Room, seed: int) -> Iterator[SimulatedTake]:
    rng = np.random.default_rng(seed)
    for person in [Person.random(rng) for _ in range(6)]:
        for label in GESTURES * 5:
            scene = Scene.from_labels(room, person, [label], 0.3, seed=int(rng.integers(1 << 32)))
            _, start, stop = scene.script[0]
            kept = slice(round((start + 0.1) * room.rate), round((stop - 0.1) * room.rate))
            yield SimulatedTake(
                label, person.name, {n: iq[kept] for n, iq in scene.render().items()}
            )


@main.command()
@click.argument("path", type=Path)
@click.option("--seed", default=0, help="Of the people who train, and of their noise.")
def noise(path: Path, seed: int) -> None:
    """Simulated gestures over the real empty rooms of bumblebee-rooms.npz."""
    data, rng = np.load(path), np.random.default_rng(seed)
    room = Room.spread_out(rate=float(data["rate"]))
    pieces, names, starts = data["iq"], data["recording"], data["start"]
    empty = np.flatnonzero((data["label"] == 0) & [Path(n).stem not in DOUBTED for n in names])
    follows = (names[empty][1:] == names[empty][:-1]) & (np.diff(starts[empty]) == pieces.shape[1])
    taught = rng.permutation(np.unique(names[empty]))[::4]
    runs = [(names[r[0]], pieces[r].ravel()) for r in np.split(empty, np.flatnonzero(~follows) + 1)]
    heard, unheard = (
        [iq for name, iq in runs if (name in taught) == side] for side in (True, False)
    )
    # The usual recording's noise is as loud as the simulator's own.
    own = Scene(room, None, [], 60).render()["radar1"]
    gain = np.median([np.diff(iq).std() for _, iq in runs]) / np.diff(own).std()

    def over(runs: Sequence[IQ], scene: Scene) -> dict[str, IQ]:
        count = scene.samples
        long = [iq for iq in runs if len(iq) >= count]
        chosen = (long[index] for index in rng.integers(len(long), size=len(room.names)))
        noises = [iq[rng.integers(len(iq) - count + 1) :][:count] for iq in chosen]
        iq = gain * scene.echoes(np.arange(count) / room.rate) + noises
        return dict(zip(room.names, iq.astype(np.complex64), strict=True))

    def recorded() -> Iterator[SimulatedTake]:
        for person in [Person.random(rng) for _ in range(6)]:
            for label in GESTURES * 5:
                scene = Scene.from_labels(
                    room, person, [label], REST, seed=int(rng.integers(1 << 32))
                )
                yield SimulatedTake(label, person.name, over(heard, scene))

    model = _trained_on(room, recorded())
    scores = (score_scene(model, s, chunks=[over(unheard, s)]) for s in _scenes(room, GESTURES))
    _show("over real noise", sum(scores, StreamScore()))
    stream = np.concatenate([iq - iq.mean() + unheard[0].mean() for iq in unheard])
    shifted = {name: np.roll(stream, n * len(stream) // 3) for n, name in enumerate(room.names)}
    scene = Scene(room, None, [], len(stream) / room.rate)
    _show(
        f"{scene.duration / 60:.0f} minutes of it alone",
        score_scene(model, scene, chunks=[shifted]),
    )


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
        found = segmenter_for(open_recording(path, ReadOptions())).find()
        click.echo(f"{path.name}: {len(found)}")


if __name__ == "__main__":
    main()
