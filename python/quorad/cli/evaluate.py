"""`quorad evaluate`: score a model on a data set."""

from dataclasses import replace
from pathlib import Path

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.progress import working
from quorad.console.tables import print_scores, print_stream
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.evaluation.scores import evaluate
from quorad.limits import UNKNOWN
from quorad.model import load_model
from quorad.recordings import ReadOptions
from quorad.service.options import read_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("dataset_path", metavar="DATASET", type=click.Path(path_type=Path))
@click.option("--per-take", is_flag=True, help="With --json: also a row for each take.")
@read_options
@json_option
def command(
    model_path: Path, dataset_path: Path, per_take: bool, reading: ReadOptions, as_json: bool
) -> None:
    """Score a model on a data set, for each radar and fused, through the real quantiser.

    On continuous recordings it also counts misses, repeats and false alarms.

    \b
    Example:
      quorad evaluate room.quorad new-people/
    """
    if per_take and not as_json:
        raise InputError("--per-take adds rows to the JSON; give --json too")
    with working("Scoring"):
        model = load_model(model_path)
        dataset = load_dataset(dataset_path, replace(reading, trained=model.acquisitions))
        scores = evaluate(model, dataset, per_take)
    if as_json:
        print_json(scores)
        return
    if dataset.takes:
        print_scores(scores)
    if scores["stream"]:
        print_stream(scores["stream"])
    if labels := scores["untrained_labels"]:
        click.echo(
            plain(f"The model lacks {', '.join(labels)}, for which '{UNKNOWN}' counts as right.")
        )
    if count := scores["trained_on"]:
        click.echo(
            f"The model was trained on {count} of these {len(dataset.takes)} takes, so this score "
            "flatters it. Score it on new people."
        )
