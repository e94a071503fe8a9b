"""An experiment's results as terminal tables, JSON lines and CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from typing import Any

import click
import numpy as np

from quorad.console.tables import print_table
from quorad.core.native import Doubles
from quorad.files import OutputKind
from quorad.reproductions.runs import Condition, Finding, Results, deviation
from quorad.reproductions.schemes import ONE_RADAR, OURS, PAPER

CSV_HEADER = "experiment,data,condition,noise,method,scheme,seed,accuracy,before_rejection"
TABLE = OutputKind("from an earlier run", CSV_HEADER.encode())
_COLUMNS = {
    "paper's": (PAPER, "accuracy"),
    "ours": (OURS, "accuracy"),
    "no unknown": (OURS, "before_rejection"),
}
_CEILING = 0.99


def _entries(results: Results) -> Iterator[tuple[Condition, str, str]]:
    for condition in results.runs:
        for scheme in results.schemes:
            for method in (PAPER, OURS):
                if results.has(condition, method, scheme):
                    yield condition, method, scheme


def notes(results: Results) -> Iterator[str]:
    """Where the task is too easy to rank the schemes."""
    for condition in results.runs:
        for method, name in ((PAPER, "the paper's method"), (OURS, "our method")):
            least = min(
                results.of(condition, method, scheme, "before_rejection").mean()
                for scheme in results.schemes
                if scheme != ONE_RADAR and results.has(condition, method, scheme)
            )
            if least >= _CEILING:
                yield (
                    f"Too easy for {name} ({condition}): every fused scheme scores at least "
                    f"{least:.1%} before rejection, so the task cannot rank them."
                )


def print_results(results: Results, findings: Iterable[Finding]) -> None:
    seeds = f"mean ± standard deviation of {results.seeds} seeds"
    click.echo(f"Accuracy in %: {seeds if results.seeds > 1 else 'one seed'}.")
    click.echo("Paper's: its method, with the softmax's sign repaired and a fitted temperature.")
    click.echo("Ours: default settings, with learned weights; `unknown` counts as wrong.")
    click.echo("No unknown: ours before rejection.")
    click.echo("Strategy 1 sends vectors; the rows below it send votes (strategy 2).")
    if results.published:
        click.echo("Published: the paper's own figure, on real takes split at random.")
        click.echo("The other columns are scored on people that training never saw.")
    else:
        click.echo("The paper gives these results only as curves, with no numbers to set beside.")
    for condition in results.runs:
        click.echo(f"\n{str(condition).capitalize()} ({results.data})")
        published = results.published.get(condition, {})
        rows = []
        for scheme in results.schemes:
            if results.has(condition, PAPER, scheme):
                printed = f"{100 * published[scheme]:.2f}" if scheme in published else "-"
                cells = (
                    spread(results.of(condition, method, scheme, figure))
                    if results.has(condition, method, scheme)
                    else "-"
                    for method, figure in _COLUMNS.values()
                )
                rows.append([scheme, *[printed] * bool(published), *cells])
        print_table(["", *["published"] * bool(published), *_COLUMNS], rows)
    print_findings(findings)
    for note in notes(results):
        click.echo(note)


def spread(shares: Doubles) -> str:
    width = deviation(shares)
    return f"{100 * shares.mean():z.1f}" + ("" if width is None else f" ± {100 * width:.1f}")


def print_findings(findings: Iterable[Finding]) -> None:
    click.echo("The paper's claims, on its own method: gain in points, with a 95% interval.")
    by_claim: dict[str, list[Finding]] = {}
    for finding in findings:
        by_claim.setdefault(finding.claim, []).append(finding)
    for claim, own in by_claim.items():
        click.echo(f"\n  {claim}")
        for _, where, gain, margin, verdict in own:
            interval = "" if margin is None else f"± {100 * margin:.1f}"
            click.echo(f"    {where:<26}{100 * gain:+z6.1f} {interval:<8}{verdict}")
    click.echo()


def json_lines(results: Results, findings: Iterable[Finding]) -> Iterator[dict[str, Any]]:
    about = {"experiment": results.experiment, "data": results.data}
    for condition, method, scheme in _entries(results):
        accuracy = results.of(condition, method, scheme)
        by_class = [run[method, scheme].by_class for run in results.runs[condition]]
        published = results.published.get(condition, {}) if method == PAPER else {}
        yield about | {
            "kind": "score",
            "condition": condition.name,
            "noise": condition.noise,
            "method": method,
            "scheme": scheme,
            "accuracy": accuracy.mean(),
            "deviation": deviation(accuracy),
            "before_rejection": results.of(condition, method, scheme, "before_rejection").mean(),
            "classes": {name: np.mean([own[name] for own in by_class]) for name in by_class[0]},
            "seeds": accuracy.tolist(),
            "published": published.get(scheme),
        }
    for finding in findings:
        yield about | {"kind": "claim", **finding._asdict()}
    for note in notes(results):
        yield about | {"kind": "note", "text": note}


def as_csv(results: Results) -> bytes:
    """A row for each seed, ending in each class's accuracy."""
    rows = []
    for condition, method, scheme in _entries(results):
        for seed, run in enumerate(results.runs[condition]):
            accuracy, before_rejection, by_class = run[method, scheme]
            shares = (f"{share:.5f}" for share in (accuracy, before_rejection, *by_class.values()))
            about = results.experiment, results.data, *condition, method, scheme, seed
            rows.append([*about, *shares])
    text = io.StringIO()
    header = [*CSV_HEADER.split(","), *(f"class_{name}" for name in by_class)]
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue().encode()
