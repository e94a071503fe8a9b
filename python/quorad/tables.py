"""Scores as tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from quorad.limits import UNKNOWN
from quorad.terminal import plain

_WIDEST_CONFUSION = 16  # classes


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def print_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD)
    for index, heading in enumerate(headings):
        table.add_column(plain(heading), justify="right" if index else "left", overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    Console(markup=False, emoji=False, highlight=False).print(table)


def print_scores(scores: Mapping[str, Any]) -> None:
    bits, classes = scores["bits"], scores["classes"]
    rows = [(name, bits[name], percent(share)) for name, share in scores["radars"].items()]
    rows.append(("fused", sum(bits.values()), percent(scores["accuracy"])))
    rows.append(("fused, unquantised", "-", percent(scores["unquantised"])))
    print_table(["radar", "bits", "accuracy"], rows)
    if len(classes) <= _WIDEST_CONFUSION:
        numbered = list(enumerate(zip(classes, scores["confusion"], strict=True), 1))
        print_table(
            ["truth \\ decision", *(number for number, _ in numbered), UNKNOWN],
            [(f"{number} {name}", *(n or "." for n in row)) for number, (name, row) in numbered],
        )
