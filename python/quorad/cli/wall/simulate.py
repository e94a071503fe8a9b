"""`quorad wall simulate`: write labelled sweeps of a person behind a wall."""

import math
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import numpy as np

from quorad.console.output import plain
from quorad.errors import InputError
from quorad.files import prepare_new_file
from quorad.ranging.sweeps import Sweeps
from quorad.wall.simulation import ACTIVITIES, radar, simulate, simulate_clip
from quorad.wall.simulation.archive import write_archive

_Actor = Callable[[float, np.random.Generator], Sweeps]
HEIGHTS = (0.5, 2.5)


@click.command(context_settings={"show_default": True})
@click.argument("output", metavar="OUT.npz", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--takes", type=click.IntRange(1), default=10, help="Takes an activity and height.")
@click.option(
    "--height",
    "heights",
    type=float,
    multiple=True,
    default=[1.8],
    metavar="METRES",
    help="The person's height. Repeat it for several people.",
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
    seed: int,
    clips: tuple[Path, ...],
    labels: tuple[str, ...],
) -> None:
    """Write labelled sweeps of a simulated person behind a wall.

    \b
    Examples:
      quorad wall simulate sweeps.npz --takes 20 --height 1.8 --height 1.6
      quorad wall simulate walks.npz --bvh 02_01.bvh --label walking
    """
    for height in heights:
        if not HEIGHTS[0] <= height <= HEIGHTS[1]:
            raise InputError(f"--height {height:g}: give metres, {HEIGHTS[0]} to {HEIGHTS[1]}")
    sources = _sources(clips, labels)
    heights = tuple(dict.fromkeys(heights))
    shape = (len(heights) * len(sources) * takes, len(radar.TIMES), len(radar.FREQUENCIES))
    _check_output(output, math.prod(shape) * np.dtype(np.complex64).itemsize)
    plan = [
        # The height is in the seed, so that files made for two heights share no take.
        (label, source, height, (seed, round(height * 1e6), number, take))
        for height in heights
        for number, (label, source) in enumerate(sources)
        for take in range(takes)
    ]

    with click.progressbar(plan, hidden=not sys.stderr.isatty(), file=sys.stderr) as bar:
        write_archive(
            output,
            shape,
            (source(height, np.random.default_rng(key)).values for _, source, height, key in bar),
            frequencies=radar.FREQUENCIES,
            sweep_rate=radar.SWEEP_RATE,
            label=[label for label, *_ in plan],
            class_names=list(dict.fromkeys(label for label, _ in sources)),
            person=[f"{height * 100:g}cm" for _, _, height, _ in plan],
            height=[height for _, _, height, _ in plan],
        )
    click.echo(f"Wrote {len(plan)} takes to {plain(output)} (simulated).")


def _sources(clips: tuple[Path, ...], labels: tuple[str, ...]) -> list[tuple[str, _Actor]]:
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


def _check_output(output: Path, needed: int) -> None:
    prepare_new_file(output, ".npz")
    free = shutil.disk_usage(output.parent).free
    if needed > free:
        raise InputError(
            f"{output}: needs {needed / 1e9:.3g} GB, and {free / 1e9:.3g} GB is free; lower --takes"
        )
