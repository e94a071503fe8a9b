"""`quorad wall classify`: name the activity in each take."""

from collections.abc import Sequence
from pathlib import Path

import click

from quorad.cli.wall.train import METHOD
from quorad.console.output import json_option, plain, print_json
from quorad.recordings import ReadOptions
from quorad.service.options import range_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument(
    "paths", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("--method", type=METHOD, help="Refuse a model of another method.")
@range_options
@json_option
def command(
    model_path: Path,
    paths: Sequence[Path],
    method: str | None,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Name the activity in each take.

    \b
    Example:
      quorad wall classify wall.quorad sweeps.npz
    """
    from quorad.wall import methods
    from quorad.wall.reading import read_maps

    model = methods.load(model_path, method)
    for path in paths:
        inputs = methods.inputs_for(model, path, read_maps(path, reading))
        for take, verdict in enumerate(methods.classify(model, inputs)):
            if as_json:
                print_json({"file": str(path), "take": take, **verdict._asdict()})
            else:
                click.echo(plain(f"{path} take {take}  {verdict.confidence:.2f}  {verdict.label}"))
