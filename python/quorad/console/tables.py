"""Scores as tables for the terminal."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from quorad.console.output import plain
from quorad.limits import UNKNOWN

_WIDEST_CONFUSION = 16  # classes
_MOST_PADDED_COLUMNS = 8  # columns that fit a terminal with space between them


def percent(share: float | None) -> str:
    return "-" if share is None else f"{100 * share:.1f}%"


def decimal(value: float | None, places: int = 3) -> str:
    return "-" if value is None else f"{value:.{places}f}"


def expectation(scores: Mapping[str, Any]) -> str:
    """Put training's scores and forecast into sentences. Scores from 0.1.0 have no range."""
    sentences = []
    if scores["accuracy"] is not None:
        unit = scores["left_out"]
        which = "that were left out" if unit == "take" else f"of a new {unit}"
        text = f"Ready-cut takes {which} got {percent(scores['accuracy'])}"
        if (spread := scores["spread"]) and spread["deviation"]:
            text += (
                f"; the {len(scores['people'])} people left out got {percent(spread['lowest'])} to "
                f"{percent(spread['highest'])} "
                f"(standard deviation {100 * spread['deviation']:.1f} points)"
            )
        sentences.append(f"{text}.")
    if stream := scores.get("stream"):
        sentences.append(
            f"Rehearsed on {60 * stream['hours']:.0f} minutes of stream, "
            f"{percent(stream['right'])} got one right decision, with "
            f"{decimal(stream['false_alarms_per_hour'], 1)} false alarms an hour."
        )
    if expect := scores.get("expect"):
        whom = "new people" if scores["left_out"] == "person" else "the same people"
        sentences.append(f"Expect {percent(expect[0])} to {percent(expect[1])} from {whom}.")
    elif cause := scores.get("expect_cause"):
        sentences.append(f"There is no telling what to expect: {cause}.")
    return " ".join(sentences) or "No take could be scored."


def print_table(headings: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, padding=(0, int(len(headings) <= _MOST_PADDED_COLUMNS)))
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
    if classes := stream["classes"]:
        print_table(
            ["class", "motions", "found", "recall", "false"],
            [
                (label, own["motions"], own["found"], percent(own["recall"]), own["false"])
                for label, own in classes.items()
            ],
        )
