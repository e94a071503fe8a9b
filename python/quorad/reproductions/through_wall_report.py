"""The through-wall experiment as tables, JSON lines, CSV and the paper's Figures 3 and 4."""

from collections.abc import Iterator
from typing import Any

import click
import numpy as np
from matplotlib.figure import Figure

from quorad.console.tables import print_table
from quorad.reproductions.report import CSV_HEADER, print_findings, spread
from quorad.reproductions.runs import Finding, check, deviation
from quorad.reproductions.through_wall import HELD_OUT, PUBLISHED_DROPS, Comparison
from quorad.wall.bound import DELTA
from quorad.wall.network import MAX_LOSS

_EXPERIMENT = "through-wall"
_TESTS = {"test_170": "1.7 m", "test_160": "1.6 m"}
_FALLS = ("recall", "false_alarms")
_PANELS = ("Training, 1.8 m", "Validation, 1.8 m", "Test, 1.7 m", "Test, 1.6 m")
_NETWORKS = {"maps": "#D55E00", "corners": "#0072B2"}


def findings(results: Comparison) -> Iterator[Finding]:
    for name, height in _TESTS.items():
        drops = (results.drop(method, name) for method in _NETWORKS)
        yield check("corners lose less than maps", height, *drops)


def print_results(results: Comparison) -> None:
    seeds = f"mean ± standard deviation of {results.seeds} seeds"
    click.echo(f"Accuracy in % ({results.data}): {seeds if results.seeds > 1 else 'one seed'}.")
    click.echo("Trained at 1.8 m only; `unknown` counts as wrong.")
    print_table(
        ["method", "validation", *_TESTS.values()],
        [[m, *(spread(results.of(m, name)) for name in HELD_OUT)] for m in results.runs],
    )
    click.echo(f"Points lost from validation ({results.data}), beside the paper's simulation.")
    rows = []
    for method in results.runs:
        published = [f"{100 * drop:.2f}" for drop in PUBLISHED_DROPS.get(method, ())] or ["-"] * 2
        found = [spread(results.drop(method, name)) for name in _TESTS]
        rows.append([method, found[0], published[0], found[1], published[1]])
    print_table(["method", "to 1.7 m", "paper", "to 1.6 m", "paper"], rows)
    click.echo(f"Falls ({results.data}): % found, and % of other takes that were named a fall.")
    print_table(
        ["method", "validation", "false", "1.7 m", "false", "1.6 m", "false"],
        [
            [m, *(spread(results.falls(m, name, key)) for name in HELD_OUT for key in _FALLS)]
            for m in results.runs
        ],
    )
    click.echo(f"Measured gaps in loss, and the bound of equations 17 and 18 (delta {DELTA}).")
    rows = []
    for method in _NETWORKS:
        gaps = [results.gap(method, name) for name in HELD_OUT]
        loose = "-" if gaps[0].looseness is None else f"{gaps[0].looseness:.1e}"
        rows.append([method, *(f"{g.measured:.3f}" for g in gaps), f"{gaps[0].bound:.1e}", loose])
    print_table(["method", "validation", *_TESTS.values(), "bound", "bound / validation"], rows)
    click.echo(f"No loss passes {MAX_LOSS:g}, so a bound above that says nothing.\n")
    print_findings(findings(results))


def json_lines(results: Comparison) -> Iterator[dict[str, Any]]:
    for method in results.runs:
        published = PUBLISHED_DROPS.get(method)
        yield {
            "experiment": _EXPERIMENT,
            "data": results.data,
            "method": method,
            **{name: results.of(method, name).mean() for name in HELD_OUT},
            "deviation": {name: deviation(results.of(method, name)) for name in HELD_OUT},
            "seeds": {name: results.of(method, name).tolist() for name in HELD_OUT},
            "drops": {name: results.drop(method, name).mean() for name in _TESTS},
            "falls": {
                name: {key: results.falls(method, name, key).mean() for key in _FALLS}
                for name in HELD_OUT
            },
            "published_drops": published and dict(zip(_TESTS, published, strict=True)),
            **(results.gap(method, "validation").fields() if method in _NETWORKS else {}),
        }


def as_csv(results: Comparison) -> bytes:
    """The other experiments' columns, of which this one leaves some empty."""
    rows = (
        f'{_EXPERIMENT},"{results.data}",{name},,{method},,{seed},{accuracy:.5f},'
        for method in results.runs
        for name in HELD_OUT
        for seed, accuracy in enumerate(results.of(method, name))
    )
    return "\n".join([CSV_HEADER, *rows, ""]).encode()


def figure_3(results: Comparison) -> Figure:
    return _curves(results, "Figure 3: accuracy", "accuracy, %", 0, 100)


def figure_4(results: Comparison) -> Figure:
    return _curves(results, "Figure 4: loss", "cross-entropy", 1, 1)


def _curves(results: Comparison, title: str, unit: str, column: int, scale: float) -> Figure:
    figure = Figure((13, 6), layout="constrained")
    seeds = f"mean and range of {results.seeds} seeds" if results.seeds > 1 else "one seed"
    figure.suptitle(f"{title} during training ({results.data}; {seeds})")
    grid = figure.subplots(len(_NETWORKS), len(_PANELS), sharex=True, sharey=True)
    for row, (method, colour) in zip(grid, _NETWORKS.items(), strict=True):
        runs = results.runs[method]
        for index, (panel, name) in enumerate(zip(row, _PANELS, strict=True)):
            values = scale * np.array([run.curves[:, index, column] for run in runs])
            panel.plot(runs[0].batches, values.mean(0), color=colour)
            panel.fill_between(
                runs[0].batches, values.min(0), values.max(0), color=colour, alpha=0.25, lw=0
            )
            panel.set(title=name, xlabel="Batches", ylabel=f"{method.capitalize()}: {unit}")
            panel.grid(alpha=0.3)
            panel.label_outer()
    return figure
