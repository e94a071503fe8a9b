"""Scores as tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from quorad.console.output import plain
from quorad.limits import UNKNOWN

_WIDEST_CONFUSION = 16  # classes
_ROOMY = 8  # columns that fit a terminal with space between them


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def decimal(value: float | None, places: int = 3) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def expectation(scores: Mapping[str, Any]) -> str:
    """What training's scores promise, in a sentence."""
    if scores["accuracy"] is None:
        if (unit := scores["left_out"]) == "take":
            return "There are too few takes to tell what accuracy to expect."
        return (
            f"There is no telling what accuracy to expect: with one {unit} left out, the rest "
            f"cannot teach that {unit}'s classes. Record every class with more than one {unit}."
        )
    text = f"Expect {percent(scores['accuracy'])} on a new {scores['left_out']}"
    if (spread := scores["spread"]) and spread["deviation"]:
        text += (
            f"; the {len(scores['people'])} people left out got {percent(spread['lowest'])} to "
            f"{percent(spread['highest'])} "
            f"(standard deviation {100 * spread['deviation']:.1f} points)"
        )
    return f"{text}."


def print_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, int(len(headings) <= _ROOMY)))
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
    rows.append(
        ("fused, before rejection", sum(bits.values()), percent(scores["before_rejection"]))
    )
    print_table(["radar", "bits", "accuracy"], rows)
    details = [
        ("calibration error", decimal(scores["calibration_error"])),
        ("AUROC of confidence", decimal(scores["auroc"])),
    ]
    if scores["untrained_takes"]:
        details.append(("untrained takes called unknown", percent(scores["untrained_rejected"])))
    print_table(["takes", scores["takes"] + scores["untrained_takes"]], details)
    print_confusion(classes, scores["confusion"])


def print_confusion(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> None:
    if len(classes) <= _WIDEST_CONFUSION:
        numbered = list(enumerate(zip(classes, counts, strict=True), 1))
        print_table(
            ["truth \\ decision", *(number for number, _ in numbered), UNKNOWN],
            [(f"{number} {name}", *(n or "." for n in row)) for number, (name, row) in numbered],
        )


def print_stream(stream: Mapping[str, Any]) -> None:
    rows = [
        ("hours", decimal(stream["hours"]), ""),
        ("hours of background", decimal(stream["background_hours"]), ""),
        ("motions", stream["motions"], ""),
        ("one decision, the right one", percent(stream["right"]), ""),
        ("wrong", stream["wrong"], ""),
        *(
            (key.replace("_", " "), stream[key], decimal(stream[f"{key}_per_hour"], 1))
            for key in ("misses", "repeats", "false_alarms")
        ),
        ("unknown decisions", stream["unknown"], ""),
    ]
    if stream["untrained_motions"]:
        rows.append(("untrained motions", stream["untrained_motions"], ""))
        rows.append(("of those, unknown or nothing", percent(stream["untrained_ignored"]), ""))
    print_table(["continuous recordings", "in all", "an hour"], rows)
