"""`quorad wall maps`: from sweeps or range profiles to maps and corners."""

from pathlib import Path

import click

from quorad.console.output import plain
from quorad.console.pictures import SUFFIXES
from quorad.errors import InputError
from quorad.files import prepare_new_file, write_atomically
from quorad.recordings import ReadOptions
from quorad.service.options import range_options

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.argument("path", metavar="FILE", type=_FILE)
@click.option("-o", "--output", type=_FILE, metavar="OUT.npz", help="Save every take's maps.")
@click.option("--plot", type=_FILE, metavar="OUT.png", help="Draw every stage of one take.")
@click.option("--take", type=click.IntRange(0), default=0, help="The take to draw, from 0.")
@range_options
def command(
    path: Path, output: Path | None, plot: Path | None, take: int, reading: ReadOptions
) -> None:
    """Make range-time and Doppler-time maps, and find their corners.

    FILE is an .npy, .npz or .mat of sweeps or range profiles: [time, bin] or
    [take, time, bin], unless --axes says otherwise.

    \b
    Examples:
      quorad wall maps sweeps.npz -o maps.npz --plot stages.png
      quorad wall maps vna.npy --kind sweeps --sweep-rate 100 --band 0.5e9 2.5e9 -o vna.npz
    """
    if not (output or plot):
        raise InputError("give -o OUT.npz to save the maps, --plot OUT.png to draw them, or both")
    if output:
        prepare_new_file(output, ".npz")
    if plot:
        prepare_new_file(plot, *SUFFIXES)
    from quorad.wall.reading import read_maps, save_maps

    picture = _picture(path, reading, take, plot) if plot else b""

    if output:
        maps = read_maps(path, reading)
        save_maps(output, maps)
        count = len(maps.cloud)
        click.echo(plain(f"Wrote the maps of {count} take{'s' * (count > 1)} to {output}."))
    if plot:
        write_atomically(plot, [picture])
        click.echo(plain(f"Drew take {take} in {plot}."))


def _picture(path: Path, reading: ReadOptions, number: int, plot: Path) -> bytes:
    """Render every processing stage of take `number`."""
    from quorad.console.pictures import rendered
    from quorad.errors import located
    from quorad.recordings.named_arrays import open_arrays
    from quorad.recordings.range_arrays import open_takes
    from quorad.wall.map_plot import draw
    from quorad.wall.maps import stages
    from quorad.wall.reading import holds_maps

    with located(path):
        arrays = open_arrays(path)
        if holds_maps(arrays):
            raise InputError("holds finished maps; --plot needs the sweeps or profiles")
        takes = open_takes(arrays, reading)
        if number >= takes.size:
            raise InputError(f"--take {number}: the takes are 0 to {takes.size - 1}")
        take = takes.take(number)
        made = stages(take, reading.max_range, reading.max_doppler)
    return rendered(
        draw(take, made, plain(f"{path.name}, take {number}")), plot, "quorad wall maps"
    )
