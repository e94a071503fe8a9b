"""`quorad train`: fit a site's model, and score it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.progress import steps, working
from quorad.console.tables import expectation, print_scores
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.files import check_output, keep_copy, refuse_to_overwrite
from quorad.limits import MAX_WINDOW, MIN_WINDOW
from quorad.model import Model
from quorad.model.container import MODEL_FILE
from quorad.recordings import ReadOptions
from quorad.service.option_types import option_group
from quorad.service.options import read_options

if TYPE_CHECKING:
    from quorad.training import TrainSettings
    from quorad.wall.network import Network


def _settings(**chosen: Any) -> "TrainSettings":
    from quorad.training import TrainSettings

    return TrainSettings(**chosen)


train_options = option_group(
    "settings",
    _settings,
    click.option(
        "--bits", type=click.IntRange(1), help="Bits for all radars together.  [8 a radar]"
    ),
    click.option(
        "--method",
        type=click.Choice(["default", "paper"]),
        default="default",
        help="Quorad's method, or the paper's GSVD on plain magnitudes.",
    ),
    click.option(
        "--strategy",
        type=click.Choice(["votes", "vectors"]),
        default="votes",
        help="Send quantised votes, or projected vectors.  [votes]",
    ),
    click.option(
        "--window", type=click.IntRange(MIN_WINDOW, MAX_WINDOW), help="Samples in a frame."
    ),
    click.option("--hop", type=click.IntRange(1, 16 * MAX_WINDOW), help="Samples between frames."),
    click.option(
        "--weights",
        type=click.Choice(["learned", "separability", "equal"]),
        help="How votes are weighed and bits shared.  [learned; paper: separability]",
    ),
    click.option(
        "--max-model-kb",
        type=click.IntRange(1),
        help="The most that each radar's model may take of a microcontroller's flash.",
    ),
    click.option(
        "--second-lda/--no-second-lda", default=None, help="A second LDA on the stacked vectors."
    ),
)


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
    settings: "TrainSettings",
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
    from quorad.tools.reports.evidence import Evidence
    from quorad.tools.reports.forecast import Forecast
    from quorad.tools.reports.size_limit import budget_cost, describe_cost
    from quorad.tools.reports.validation import figures_of
    from quorad.training import Trainer
    from quorad.training.folds import NEVER_LEFT_OUT

    check_output(output, MODEL_FILE)
    if report:
        from quorad.tools.reports.page import REPORT, write_report

        check_output(report, REPORT)
        if report.resolve() == output.resolve():
            raise InputError(f"{report} cannot be both the model and the report; name two files")
    with working("Reading the takes"):
        takes = load_dataset(dataset, reading)
    with steps() as progress:
        trainer = Trainer(takes, settings, progress.begin)
        runs = 2 if settings.max_model_kb else 1
        progress.expect(runs * (1 + len(set(trainer.folds) - {NEVER_LEFT_OUT})))
        model, outcomes = trainer.fit_and_validate()
        forecast = Forecast.of(Evidence(takes, model, outcomes, trainer.left_out))
        scores = forecast.scores
        cost = budget_cost(trainer, model, scores) if settings.max_model_kb else None
        figures = figures_of(forecast)
        advice = figures["advice"]
    kept = save_model(forecast.scored_model(), output)
    if report:
        with working("Drawing the report"):
            write_report(report, forecast, advice)
    if as_json:
        print_json(figures | {"size_limit": cost, "replaced": kept and str(kept)})
        return
    print_scores(scores)
    click.echo(plain(expectation(scores)))
    if cost:
        click.echo(describe_cost(cost))
    for text in advice:
        click.echo(f"Advice: {plain(text)}")
    click.echo(f"Wrote model {model.id} to {plain(output)}")
    if report:
        click.echo(f"Wrote the report to {plain(report)}")


def save_model(model: "Model | Network", path: Path) -> Path | None:
    """Save the model, first copying aside any that it replaces. Return that copy's path."""
    refuse_to_overwrite(path, but=MODEL_FILE)
    if kept := keep_copy(path):
        click.echo(plain(f"Kept the model that was in {path} as {kept}"), err=True)
    model.save(path)
    return kept
