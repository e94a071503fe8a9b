import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from quorad.container import is_container
from quorad.errors import InputError
from quorad.limits import MAX_WINDOW, MIN_WINDOW
from quorad.recordings import ReadOptions, read_options
from quorad.terminal import json_option, plain, print_json

_OPTIONS: dict[str, dict[str, Any]] = {
    "bits": {"type": click.IntRange(1), "help": "Bits for all radars together.  [8 a radar]"},
    "method": {
        "type": click.Choice(["default", "paper"]),
        "default": "default",
        "help": "Quorad's method, or the paper's GSVD on plain magnitudes.",
    },
    "strategy": {
        "type": click.Choice(["votes", "vectors"]),
        "default": "votes",
        "help": "Send quantised votes, or projected vectors.  [votes]",
    },
    "window": {"type": click.IntRange(MIN_WINDOW, MAX_WINDOW), "help": "Samples in a frame."},
    "hop": {"type": click.IntRange(1, 16 * MAX_WINDOW), "help": "Samples between frames."},
    "weights": {
        "type": click.Choice(["learned", "separability", "equal"]),
        "help": "How votes are weighed and bits shared.  [learned; paper: separability]",
    },
}


def train_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command training's options, as one argument named `settings`."""

    @functools.wraps(command)
    def with_settings(*args: Any, **values: Any) -> Any:
        from quorad.training import TrainSettings

        chosen = {name: values.pop(name) for name in [*_OPTIONS, "second_lda"]}
        return command(*args, settings=TrainSettings(**chosen), **values)

    decorated: Callable[..., Any] = click.option(
        "--second-lda/--no-second-lda", default=None, help="A second LDA on the stacked vectors."
    )(with_settings)
    for name, details in reversed(_OPTIONS.items()):
        decorated = click.option(f"--{name}", **details)(decorated)
    return decorated


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model to write."
)
@train_options
@read_options
@json_option
def command(
    dataset: Path, output: Path, settings: Any, reading: ReadOptions, as_json: bool
) -> None:
    """Train a site's model, and score it on people that it never saw.

    Training picks whatever is not given.

    \b
    Example:
      quorad train takes/ -o room.quorad --bits 12
    """
    from quorad.datasets import load_dataset
    from quorad.evaluation import score
    from quorad.tables import percent, print_scores
    from quorad.training import Trainer

    _check_output(output)
    trainer = Trainer(load_dataset(dataset, reading), settings, lambda s: click.echo(s, err=True))
    model = trainer.fit()
    scores = score(model, trainer.validate())
    scores["left_out"] = trainer.left_out
    dataclasses.replace(model, training={**model.training, "scores": scores}).save(output)
    if as_json:
        print_json(scores | {"model": model.id})
        return
    print_scores(scores)
    click.echo(f"Expect {percent(scores['accuracy'])} on a new {trainer.left_out}.")
    click.echo(f"Wrote model {model.id} to {plain(output)}")


def _check_output(path: Path) -> None:
    """Before the long part, so that a slip costs neither time nor a recording."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if path.exists() and path.stat().st_size and not is_container(path):
        raise InputError(f"{path} exists and is not a model; choose another name")
