"""`quorad simulate`: write a labelled data set of a simulated room."""

import itertools
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from quorad import simulation
from quorad.console.output import plain
from quorad.errors import InputError
from quorad.limits import MAX_RADARS
from quorad.simulation import GESTURES, MOTIONS, UNTRAINED, Disturbances, Person, Room, Scene
from quorad.simulation.company import COMPANY
from quorad.simulation.motions import check_label
from quorad.simulation.room import DEFAULT_RATE

LAYOUTS = {"spread-out": Room.spread_out, "side-by-side": Room.side_by_side}
MAX_SECONDS = 86_400
TYPICAL_TAKE_SECONDS = 2.5
QUIET_LEAD_SECONDS = 5.0  # lets a detector learn the background


@click.command(context_settings={"show_default": True})
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--people", type=click.IntRange(1), default=6, help="How many people take part.")
@click.option("--repeats", type=click.IntRange(1), default=5, help="Takes a person and gesture.")
@click.option("--radars", type=click.IntRange(1, MAX_RADARS), default=3, help="How many radars.")
@click.option("--layout", type=click.Choice(list(LAYOUTS)), default="spread-out")
@click.option("--rate", type=float, default=DEFAULT_RATE, metavar="HZ", help="Sample rate.")
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives other people.")
@click.option(
    "--gestures",
    default=",".join(GESTURES),
    show_default="the first six",
    metavar="A,B,...",
    help=f"Any of {', '.join(MOTIONS)}. These are labelled unknown: {', '.join(UNTRAINED)}.",
)
@click.option(
    "--continuous",
    type=click.FloatRange(10, MAX_SECONDS),
    metavar="SECONDS",
    help="Instead of takes, write one long recording a radar of a new person.",
)
@click.option(
    "--company",
    type=click.Choice(list(COMPANY)),
    multiple=True,
    help="What else moves in a continuous recording. May be repeated.",
)
@click.option("--clicks", default=0.0, help="Clicks a second in a continuous recording.")
@click.option("--carrier-offset", default=0.0, metavar="HZ", help="Of a continuous recording.")
def command(
    folder: Path,
    people: int,
    repeats: int,
    radars: int,
    layout: str,
    rate: float,
    seed: int,
    gestures: str,
    continuous: float | None,
    **disturbance_options: Any,
) -> None:
    """Write a labelled data set of a simulated room.

    \b
    Examples:
      quorad simulate takes
      quorad simulate stream --continuous 120
    """
    room = LAYOUTS[layout](radars, rate)
    labels = list(dict.fromkeys(label.strip() for label in gestures.split(",")))
    for label in labels:
        check_label(label)
    trained = set(labels) - set(UNTRAINED)
    disturbances = Disturbances(**disturbance_options)
    if continuous is None:
        if disturbances != Disturbances():
            raise InputError("--company, --clicks and --carrier-offset need --continuous")
        count = people * repeats * len(labels)
        _check_space(folder, room, count * TYPICAL_TAKE_SECONDS)
        takes = simulation.takes(room, labels, people, repeats, seed)
        with click.progressbar(
            takes, count, hidden=not sys.stderr.isatty(), file=sys.stderr
        ) as bar:
            simulation.write_takes(folder, room, bar, trained)
        written = f"{count} takes"
    else:
        _refuse_take_options()
        scene = replace(_long_scene(room, labels, continuous, seed), disturbances=disturbances)
        _check_space(folder, room, continuous)
        with click.progressbar(
            length=scene.samples, hidden=not sys.stderr.isatty(), file=sys.stderr
        ) as progress:
            simulation.write_scene(folder, scene, trained, progress.update)
        written = f"{continuous:g} s with {len(scene.script)} motions"
    click.echo(f"Wrote {written} to {plain(folder)} (simulated; radars: {radars}).")


def _long_scene(room: Room, labels: list[str], seconds: float, seed: int) -> Scene:
    """Script `seconds` of one random person, who makes the motions in shuffled rounds."""
    rng = np.random.default_rng(seed)
    person = Person.random(rng)
    rounds = (labels[index] for _ in itertools.count() for index in rng.permutation(len(labels)))
    return Scene.from_labels(
        room, person, rounds, lead=QUIET_LEAD_SECONDS, duration=seconds, seed=seed
    )


def _refuse_take_options() -> None:
    context = click.get_current_context()
    for name in ("people", "repeats"):
        if context.get_parameter_source(name) is not click.core.ParameterSource.DEFAULT:
            raise InputError(f"--continuous records one person for a set time; leave out --{name}")


def _check_space(folder: Path, room: Room, seconds: float) -> None:
    needed = seconds * room.rate * len(room.radars) * np.dtype(np.complex64).itemsize
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    free = shutil.disk_usage(existing).free
    if needed > free:
        raise InputError(
            f"{folder}: needs about {needed / 1e9:.3g} GB, and {free / 1e9:.3g} GB is free; "
            "lower --rate or ask for less"
        )
