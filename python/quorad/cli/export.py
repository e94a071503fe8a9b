"""`quorad export`: write one radar's model as C source."""

from pathlib import Path

import click

from quorad.console.output import plain
from quorad.model import load_model
from quorad.model.c_source import export


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--radar", "name", metavar="NAME", required=True, help="The radar, in the model.")
@click.option(
    "-o",
    "--output",
    "folder",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="Where to write quorad_model.c.",
)
def command(model_path: Path, name: str, folder: Path) -> None:
    """Write one radar's model as C source, for a microcontroller.

    \b
    Example:
      quorad export room.quorad --radar left -o board
    """
    model = load_model(model_path)
    path, radar = export(model, name, folder), model.radar(name)
    click.echo(
        f"Wrote {plain(name)} of model {model.id} to {plain(path)}: "
        f"{len(radar.block.data) / 1024:.1f} KB of flash.\n"
        f"It needs {'I and Q' if radar.acquisition.complex else 'one channel'}, "
        f"best at a whole multiple of {radar.block.header.rate:g} Hz."
    )
