import dataclasses
import functools
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from quorad.console.output import json_option, plain, print_json
from quorad.errors import InputError
from quorad.limits import MAX_WINDOW, MIN_WINDOW
from quorad.model.container import is_container
from quorad.recordings import ReadOptions, read_options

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
    "max_model_kb": {
        "type": click.IntRange(1),
        "help": "The most that each radar's model may take of a microcontroller's flash.",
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
        decorated = click.option(f"--{name.replace('_', '-')}", **details)(decorated)
    return decorated


@click.command()
@click.argument("dataset", type=click.Path(path_type=Path))
@click.option(
    "-o", "--output", required=True, type=click.Path(path_type=Path), help="The model to write."
)
@click.option(
    "--report",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Also write the evidence, as one HTML page.",
)
@train_options
@read_options
@json_option
def command(
    dataset: Path,
    output: Path,
    report: Path | None,
    settings: Any,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Train a site's model, and score it on people that it never saw.

    DATASET is a folder with a subfolder of recordings for each label, a folder with a
    labels.csv, or an .npz. Training picks whatever is not given.

    \b
    Example:
      quorad train takes/ -o room.quorad --bits 12 --report report.html
    """
    from quorad.console.progress import steps, working
    from quorad.console.tables import expectation, print_scores
    from quorad.datasets import load_dataset
    from quorad.tools.reports.advice import advise
    from quorad.tools.reports.evidence import Evidence
    from quorad.tools.reports.size_limit import budget_cost, describe_cost
    from quorad.training import Trainer

    check_output(output, "model", is_container)
    if report:
        from quorad.tools.reports.page import is_report, write_report

        check_output(report, "report", is_report)
        if report.resolve() == output.resolve():
            raise InputError(f"{report} cannot be both the model and the report; name two files")
    with working("Reading the takes"):
        takes = load_dataset(dataset, reading)
    with steps() as progress:
        trainer = Trainer(takes, settings, progress.begin)
        runs = 2 if settings.max_model_kb else 1
        progress.expect(runs * (1 + len(set(trainer.folds))) + bool(report))
        model = trainer.fit()
        evidence = Evidence(takes, model, trainer.validate(), trainer.left_out)
        scores = evidence.scores
        dataclasses.replace(model, training={**model.training, "scores": scores}).save(output)
        cost = budget_cost(trainer, model, scores) if settings.max_model_kb else None
        advice = advise(evidence)
        if report:
            progress.begin("Drawing the report")
            write_report(report, evidence, advice)
    if as_json:
        suspects = [
            {"files": evidence.files(o.take), "label": o.truth, "looks_like": o.verdict.label}
            for o in evidence.suspects
        ]
        extras = {"model": model.id, "advice": advice, "mislabelled": suspects, "size_limit": cost}
        print_json(scores | extras)
        return
    print_scores(scores)
    click.echo(expectation(scores))
    if cost:
        click.echo(describe_cost(cost))
    for text in advice:
        click.echo(f"Advice: {plain(text)}")
    click.echo(f"Wrote model {model.id} to {plain(output)}")
    if report:
        click.echo(f"Wrote the report to {plain(report)}")


def check_output(path: Path, kind: str, is_one: Callable[[Path], bool]) -> None:
    """Before the long part, so that a slip costs neither time nor a recording."""
    if not path.parent.is_dir():
        raise InputError(f"{path}: the folder {path.parent} does not exist")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"{path}: the folder {path.parent} cannot be written to")
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_one(path))):
        raise InputError(f"{path} exists and is not a {kind}; choose another name")
