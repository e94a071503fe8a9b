"""`quorad reproduce`: the papers' experiments, as tables and figures."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.pictures import drawn_by, rendered
from quorad.errors import InputError
from quorad.files import check_output, write_atomically
from quorad.service.option_types import Decorator, stacked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from quorad.reproductions.runs import Finding, Results

NOISES = (0.4, 0.8, 1.6, 2.4)
MAX_NOISE = 100
MAX_SEEDS = 100
_MAKER = "quorad reproduce"

_Found = TypeVar("_Found")


@click.group()
def command() -> None:
    """Run a paper's experiment, with its method and ours side by side.

    \b
    Example:
      quorad reproduce gestures -o results
    """


def experiment_options(seeds: int = 5) -> Decorator:
    return stacked(
        click.option(
            "-o",
            "--output",
            metavar="DIR",
            type=click.Path(file_okay=False, path_type=Path),
            help="Write the figures and a CSV here.",
        ),
        click.option(
            "--seeds",
            type=click.IntRange(1, MAX_SEEDS),
            default=seeds,
            show_default=True,
            help="How often to repeat it.",
        ),
        click.option("--quick", is_flag=True, help="Very few takes: only shows that it runs."),
        json_option,
    )


@command.command("mnist")
@click.argument("path", type=click.Path(path_type=Path))
@click.option(
    "--noise",
    "noises",
    type=click.FloatRange(0, MAX_NOISE),
    multiple=True,
    default=NOISES,
    show_default=True,
    help="Its deviation, for pixels of 0 to 1. May be repeated.",
)
@experiment_options()
def mnist_command(
    path: Path,
    noises: tuple[float, ...],
    output: Path | None,
    seeds: int,
    quick: bool,
    as_json: bool,
) -> None:
    """Figures 4 and 5: three nodes see noisy digits.

    PATH is MNIST as an .npz with x_train, y_train, x_test and y_test, or a folder that holds it.

    \b
    Example:
      quorad reproduce mnist mnist.npz -o results
    """
    from quorad.reproductions import figures, mnist

    if any(map(math.isnan, noises)):
        raise InputError(f"--noise must be a number from 0 to {MAX_NOISE}")
    images = mnist.load(path, quick)
    _present(
        lambda: mnist.run(images, noises, seeds, quick, _progress),
        mnist.findings,
        "mnist.csv",
        {"mnist-figure-4.png": figures.figure_4, "mnist-figure-5.png": figures.figure_5},
        output,
        as_json,
    )


@command.command("gestures")
@experiment_options()
def gestures_command(output: Path | None, seeds: int, quick: bool, as_json: bool) -> None:
    """Tables 1 and 2: three gestures, in simulated rooms.

    \b
    Example:
      quorad reproduce gestures -o results
    """
    from quorad.reproductions import figures, gestures

    _present(
        lambda: gestures.run(seeds, quick, _progress),
        gestures.findings,
        "gestures.csv",
        {"gestures.png": figures.tables},
        output,
        as_json,
    )


@command.command("through-wall")
@experiment_options(seeds=3)
def through_wall_command(output: Path | None, seeds: int, quick: bool, as_json: bool) -> None:
    """Figures 3 and 4: trained at 1.8 m, tested on shorter people, behind a simulated wall.

    \b
    Example:
      quorad reproduce through-wall -o results
    """
    from quorad.reproductions import through_wall
    from quorad.reproductions import through_wall_report as report

    def show(results: through_wall.Comparison) -> None:
        if as_json:
            for line in report.json_lines(results):
                print_json(line)
        else:
            report.print_results(results)

    _run_and_write(
        lambda: through_wall.run(seeds, quick, _count),
        show,
        {
            "through-wall.csv": report.as_csv,
            "through-wall-figure-3.png": report.figure_3,
            "through-wall-figure-4.png": report.figure_4,
        },
        output,
    )


def _count(what: str, done: int, total: int) -> None:
    click.echo(f"{what} done: {done} of {total}", err=True)


def _progress(done: int, total: int) -> None:
    _count("Runs", done, total)


def _present(
    run: Callable[[], Results],
    findings: Callable[[Results], Iterable[Finding]],
    table: str,
    drawings: Mapping[str, Callable[[Results], Figure]],
    folder: Path | None,
    as_json: bool,
) -> None:
    """Run an experiment that reports findings, and write its table and drawings."""
    from quorad.reproductions import report

    def show(results: Results) -> None:
        if as_json:
            for line in report.json_lines(results, findings(results)):
                print_json(line)
        else:
            report.print_results(results, findings(results))

    _run_and_write(run, show, {table: report.as_csv, **drawings}, folder)


def _run_and_write(
    run: Callable[[], _Found],
    show: Callable[[_Found], None],
    files: Mapping[str, Callable[[_Found], bytes | Figure]],
    folder: Path | None,
) -> None:
    """Run an experiment, show its results, and write `files` to the folder, if one is given.

    The outputs are checked before the run, which is long, and again after it.
    """
    from quorad.reproductions.report import TABLE

    def check(folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in files:
            check_output(folder / name, TABLE if name.endswith(".csv") else drawn_by(_MAKER))

    if folder:
        check(folder)
    results = run()
    show(results)
    if folder:
        check(folder)
        for name, make in files.items():
            made, path = make(results), folder / name
            content = made if isinstance(made, bytes) else rendered(made, path, _MAKER, dpi=130)
            write_atomically(path, [content])
        click.echo(f"Wrote {', '.join(files)} to {plain(folder)}", err=True)
