"""`quorad wall train`: fit and score a through-wall model."""

from pathlib import Path

import click

from quorad.cli.train import save_model
from quorad.console.output import json_option, plain
from quorad.files import check_output
from quorad.model.container import MODEL_FILE
from quorad.recordings import ReadOptions
from quorad.service.options import range_options

METHOD = click.Choice(["maps", "corners", "quorad"])


@click.command()
@click.argument("path", metavar="TAKES", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model to write."
)
@click.option(
    "--method",
    type=METHOD,
    default="quorad",
    show_default=True,
    help="The paper's network on whole maps or on their corners, or ours, which can vote.",
)
@click.option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, help="Of the network.")
@range_options
@json_option
def command(
    path: Path, output: Path, method: str, seed: int, reading: ReadOptions, as_json: bool
) -> None:
    """Train on labelled sweeps or maps, and score on people or takes left out.

    \b
    Example:
      quorad wall train sweeps.npz -o wall.quorad --method corners
    """
    from quorad.console.progress import steps
    from quorad.wall import methods, scores
    from quorad.wall.reading import read_maps

    check_output(output, MODEL_FILE)
    dataset = scores.dataset_of(path, read_maps(path, reading), method)
    with steps() as progress:
        progress.expect(2)
        progress.begin("Training on all takes")
        model = methods.fit(method, dataset, seed)
        progress.begin("Validating")
        found = scores.validate(method, dataset, seed)
    save_model(model, output)
    scores.show(found, as_json)
    click.echo(f"Wrote the model to {plain(output)}", err=as_json)
