"""`quorad wall evaluate`: score a model on labelled sweeps or maps."""

from pathlib import Path

import click

from quorad.cli.wall.train import METHOD
from quorad.console.output import json_option
from quorad.recordings import ReadOptions
from quorad.service.options import range_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("path", metavar="TAKES", type=click.Path(path_type=Path))
@click.option("--method", type=METHOD, help="Refuse a model of another method.")
@range_options
@json_option
def command(
    model_path: Path, path: Path, method: str | None, reading: ReadOptions, as_json: bool
) -> None:
    """Score a model on labelled sweeps or maps; for a network, beside the paper's bound.

    \b
    Example:
      quorad wall evaluate wall.quorad shorter-people.npz
    """
    from quorad.wall import methods, scores
    from quorad.wall.reading import read_maps

    model, takes = methods.load(model_path, method), read_maps(path, reading)
    inputs = methods.inputs_for(model, path, takes)
    scores.show(methods.score(model, inputs, scores.names_of(path, takes)), as_json)
