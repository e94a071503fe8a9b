"""`quorad wall simulate`: write labelled sweeps of a person behind a wall."""

import math
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import click
import numpy as np

from quorad.console.output import plain
from quorad.console.progress import working
from quorad.errors import InputError
from quorad.files import drafted, prepare_new_file, refuse_to_overwrite
from quorad.ranging.sweeps import Sweeps
from quorad.service.option_types import Seconds, given_options
from quorad.wall.simulation import ACTIVITIES, radar, simulate, simulate_clip
from quorad.wall.simulation.archive import write_archive
from quorad.wall.simulation.person import Subject, people_of
from quorad.wall.simulation.scene import RADARS, write_scenes

_Simulator = Callable[[Subject, np.random.Generator, float | None], Sweeps]
HEIGHTS = (0.5, 2.5)


@click.command(context_settings={"show_default": True})
@click.argument("output", metavar="OUT", type=click.Path(path_type=Path))
@click.option("--takes", type=click.IntRange(1), default=10, help="Takes an activity and person.")
@click.option(
    "--height",
    "heights",
    type=float,
    multiple=True,
    default=[1.8],
    metavar="METRES",
    help="The person's height. Repeat it for several people.",
)
@click.option("--people", type=click.IntRange(1, 1000), default=1, help="People of each height.")
@click.option(
    "--wall",
    type=Seconds(0.01, 0.6),
    metavar="METRES",
    show_default="0.12 to 0.3",
    help="The wall's thickness.",
)
@click.option(
    "--continuous",
    type=Seconds(20, 3600),
    metavar="SECONDS",
    help="Instead of takes, a folder with a scene of each person, seen by two radars.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed gives other takes.")
@click.option(
    "--bvh",
    "clips",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    help="Act out this motion-capture file instead of the 12 activities. Repeatable.",
)
@click.option(
    "--label",
    "labels",
    multiple=True,
    show_default="the file's name",
    help="The activity in each --bvh file, in the same order.",
)
def command(
    output: Path,
    takes: int,
    heights: tuple[float, ...],
    people: int,
    wall: float | None,
    continuous: float | None,
    seed: int,
    clips: tuple[Path, ...],
    labels: tuple[str, ...],
) -> None:
    """Write labelled sweeps of a simulated person behind a wall, to OUT.npz.

    \b
    Examples:
      quorad wall simulate sweeps.npz --takes 20 --height 1.8 --height 1.6
      quorad wall simulate scenes --continuous 300 --people 4
      quorad wall simulate walks.npz --bvh 02_01.bvh --label walking
    """
    for height in heights:
        if not HEIGHTS[0] <= height <= HEIGHTS[1]:
            raise InputError(f"--height {height:g}: give metres, {HEIGHTS[0]} to {HEIGHTS[1]}")
    subjects = people_of(heights, people, seed)
    if continuous:
        _write_scenes(output, subjects, continuous, wall, seed)
        return
    sources = _sources(clips, labels)
    shape = (len(subjects) * len(sources) * takes, len(radar.TIMES), len(radar.FREQUENCIES))
    prepare_new_file(output, ".npz")
    _check_space(output, math.prod(shape), "--takes")
    plan = [
        # The height is in the seed, so that files made for two heights share no take.
        (label, source, name, (seed, round(person.height * 1e6), place % people, number, take))
        for place, (name, person) in enumerate(subjects.items())
        for number, (label, source) in enumerate(sources)
        for take in range(takes)
    ]

    with click.progressbar(plan, hidden=not sys.stderr.isatty(), file=sys.stderr) as bar:
        write_archive(
            output,
            shape,
            (
                source(subjects[name], np.random.default_rng(key), wall).values
                for _, source, name, key in bar
            ),
            frequencies=radar.FREQUENCIES,
            sweep_rate=radar.SWEEP_RATE,
            label=[label for label, *_ in plan],
            class_names=list(dict.fromkeys(label for label, _ in sources)),
            person=[name for _, _, name, _ in plan],
            height=[subjects[name].height for _, _, name, _ in plan],
        )
    click.echo(f"Wrote {len(plan)} takes to {plain(output)} (simulated).")


def _write_scenes(
    folder: Path, subjects: Mapping[str, Subject], seconds: float, wall: float | None, seed: int
) -> None:
    if others := given_options() & {"takes", "bvh", "label"}:
        raise InputError(f"--continuous makes no takes; leave out --{min(others)}")
    refuse_to_overwrite(folder)
    folder.parent.mkdir(parents=True, exist_ok=True)
    sweeps = len(subjects) * len(RADARS) * seconds * radar.SWEEP_RATE
    _check_space(folder, sweeps * len(radar.FREQUENCIES), "--continuous")
    with working("Simulating"), drafted(folder) as draft:
        scripts = write_scenes(draft, subjects, seconds, wall, seed)
    count = sum(map(len, scripts.values()))
    click.echo(
        f"Wrote {count} activities in {len(subjects)} scene(s) to {plain(folder)} (simulated)."
    )


def _sources(clips: tuple[Path, ...], labels: tuple[str, ...]) -> list[tuple[str, _Simulator]]:
    """Pair each label with the function that simulates it: the activities, or --bvh clips."""
    if labels and len(labels) != len(clips):
        raise InputError(f"give one --label for each --bvh, not {len(labels)} for {len(clips)}")
    if not clips:
        return [(activity, partial(simulate, activity)) for activity in ACTIVITIES]
    from quorad.wall.simulation.bvh import read_bvh

    names = [label.strip() for label in labels] or [clip.stem for clip in clips]
    if not all(names):
        raise InputError("--label is blank; name the activity")
    return [
        (name, partial(simulate_clip, read_bvh(clip)))
        for name, clip in zip(names, clips, strict=True)
    ]


def _check_space(output: Path, values: float, option: str) -> None:
    needed = values * np.dtype(np.complex64).itemsize
    free = shutil.disk_usage(output.parent).free
    if needed > free:
        raise InputError(
            f"{output}: needs {needed / 1e9:.3g} GB; {free / 1e9:.3g} GB is free, so lower {option}"
        )
