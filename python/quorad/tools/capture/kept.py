"""From a stored decision to a take: its motion is fetched from the radars that kept it."""

import datetime
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from quorad.datasets.sheet import DECISION, MARK, MODEL_LABELLED
from quorad.errors import RunError
from quorad.limits import MAX_RADARS
from quorad.names import fold
from quorad.tools.capture.client import Capture, CaptureClient, Unavailable
from quorad.tools.capture.folder import Row, TakeFolder, check_cell, check_class
from quorad.tools.capture.motions import whole_runs
from quorad.tools.capture.takes import check_radars
from quorad.tools.hub import Record

ANYONE = "(site)"  # the person of a take that nobody was asked for
_LEAST_WHOLE = 0.8  # of a motion's samples, in one run
_JUST_NOW = 8.0  # seconds: a radar may not have written the motion yet


class Fetched(NamedTuple):
    captures: dict[str, Capture]
    problems: dict[str, str]  # by radar


class Labelled(NamedTuple):
    take: str
    added: bool  # else the take was there, and now has this label
    undo: Callable[[TakeFolder], object]


def fetch_motion(client: CaptureClient, record: Record, online: Collection[str]) -> Fetched:
    """Fetch a decision's motion from those of the `online` radars that kept it."""

    def fetch(name: str) -> Capture | str:
        boot, at = record["kept"][name]
        try:
            if name not in online:
                raise Unavailable("is offline")
            capture = _with_retries(
                lambda: client.fetch_kept(name, boot, at, record["reach"]), record
            )
        except Unavailable as trouble:
            return str(trouble)
        start, stop = max(whole_runs(capture), key=lambda run: run[1] - run[0], default=(0, 0))
        whole = capture.cut(start, stop)
        return whole if len(whole.samples) > _LEAST_WHOLE * len(capture.samples) else "lost samples"

    names = sorted(record.get("kept", ()))
    with ThreadPoolExecutor(MAX_RADARS) as pool:
        got = dict(zip(names, pool.map(fetch, names), strict=True))
    captures = {name: result for name, result in got.items() if isinstance(result, Capture)}
    problems = dict.fromkeys(set(record["radars"]) - got.keys(), "runs without --keep-motions")
    problems |= {name: result for name, result in got.items() if isinstance(result, str)}
    return Fetched(captures, problems)


def _with_retries(fetch: Callable[[], Capture], record: Record) -> Capture:
    """Call `fetch`, retrying if the motion is so recent that it may not be written yet."""
    for _ in range(4 if abs(time.time() - record["at"]) < _JUST_NOW else 0):
        with suppress(Unavailable):
            return fetch()
        time.sleep(0.4)
    return fetch()


def label_motion(
    folder: TakeFolder,
    record: Record,
    fetched: Fetched,
    label: str,
    person: str = "",
    by_model: bool = False,
) -> Labelled:
    """Add the motion to the folder as a take, or relabel it if it is already there."""
    check_class(label)
    check_cell("decision", record["id"])
    take = next((row["take"] for row in folder.rows if row[DECISION] == record["id"]), None)
    if take is None:
        captures, problems = fetched
        if not captures:
            causes = "; ".join(f"{name} {problem}" for name, problem in sorted(problems.items()))
            raise RunError(f"no radar has that motion: {causes}")
        check_radars(
            {name: capture.about.acquisition for name, capture in captures.items()}, folder
        )
        take = folder.holding(captures)
    if take is None:
        # A person or a day that only some takes have would become a fold of the rest.
        if not person and any(row["person"] for row in folder.rows):
            person = ANYONE
        dated = not folder.rows or any(row["day"] for row in folder.rows)
        day = datetime.date.fromtimestamp(record["at"]).isoformat() if dated else ""
        marks = {DECISION: record["id"], MARK: MODEL_LABELLED if by_model else ""}
        new = folder.add(captures, label, person, day, marks)
        return Labelled(new, True, lambda folder: folder.remove(new))
    if by_model:  # a model's label never replaces one that is there
        return Labelled(take, False, lambda _: None)
    return Labelled(take, False, _relabel(folder, take, label, record["id"]))


def _relabel(
    folder: TakeFolder, take: str, label: str, decision: str
) -> Callable[[TakeFolder], object]:
    """Give a take a person's label, and return a function that undoes that."""

    def chosen(row: Row) -> bool:
        return fold(row["take"]) == fold(take)

    before = {
        row["file"]: {key: row[key] for key in ("label", DECISION, MARK)}
        for row in filter(chosen, folder.rows)
    }
    folder.change(chosen, {"label": label, DECISION: decision})
    folder.change(lambda row: chosen(row) and row[MARK] == MODEL_LABELLED, {MARK: ""})

    def undo(folder: TakeFolder) -> None:
        for file, cells in before.items():
            folder.change(lambda row, file=file: row["file"] == file, cells)  # type: ignore[misc]

    return undo
