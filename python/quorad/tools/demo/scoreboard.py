"""Prints each decision beside the truth, and keeps the score."""

from collections.abc import Mapping, Sequence
from typing import Any

import click

from quorad.console.output import plain, print_json
from quorad.datasets import LabelledMotion
from quorad.matching import Matcher


def _remark(word: str) -> str:
    return click.style(f"{word:6}", fg="green" if word == "right" else "red")


class Scoreboard:
    """Matches decisions to the true motions. Only a motion's first decision counts."""

    def __init__(
        self,
        truths: Sequence[LabelledMotion],
        classes: Sequence[str],
        tolerance: float,
        as_json: bool,
    ) -> None:
        self._truths = truths
        self._matcher = Matcher(truths, tolerance)
        self._as_json = as_json
        self._width = max(
            len(plain(label)) for label in ("decision", *classes, *(t.label for t in truths))
        )
        self._right: dict[int, bool] = {}
        self._extra = 0
        self._shown = 0

    def begin(self) -> None:
        if not self._as_json:
            click.echo()
        self._row("#", "truth", "decision", "confidence  result  radars")

    def add(self, decision: Mapping[str, Any]) -> None:
        index = self._matcher.add(decision["label"], decision.get("take", decision["time"]))
        truth = None if index is None else self._truths[index].label
        if index is None or index in self._right:
            self._extra += 1
            number, remark = "", _remark("extra")
        else:
            self._show_missed(index)
            self._shown = max(self._shown, index + 1)
            self._right[index] = decision["label"] == truth
            number = str(index + 1)
            remark = _remark("right" if self._right[index] else "wrong")
        if self._as_json:
            print_json({**decision, "truth": truth})
        details = (
            f"{decision['confidence']:10.2f}  {remark}  {plain(', '.join(decision['radars']))}"
        )
        self._row(number, truth or "-", decision["label"], details)

    def finish(self) -> str:
        """Print the motions that were never decided, and return the summary."""
        total, right = len(self._truths), sum(self._right.values())
        self._show_missed(total)
        return (
            f"{right} of {total} named correctly ({right / total:.1%}); "
            f"{len(self._right) - right} wrong, {total - len(self._right)} missed, "
            f"{self._extra} extra."
        )

    def _show_missed(self, until: int) -> None:
        for index in range(self._shown, until):
            missed = f"{'-':>10}  {_remark('missed')}"
            self._row(str(index + 1), self._truths[index].label, "-", missed)

    def _row(self, number: str, truth: str, label: str, details: str) -> None:
        if not self._as_json:
            width = self._width
            click.echo(f"{number:>4}  {plain(truth):{width}}  {plain(label):{width}}  {details}")
