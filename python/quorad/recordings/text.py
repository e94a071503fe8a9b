"""Samples in text, as oscilloscopes, serial monitors, spreadsheets and savetxt write them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError, located
from quorad.files import open_text
from quorad.limits import MAX_CHANNELS, MAX_PARSED_BYTES
from quorad.recordings import losses, text_runs, timing
from quorad.recordings.channels import I_NAMES, Q_NAMES, TABLE_HINT
from quorad.recordings.raw import ASK_FOR_FORMAT
from quorad.recordings.recording import GUESSED, StatedRate, Stored
from quorad.recordings.sample_type import scaled
from quorad.recordings.text_table import CLOCK, HEAD, Table

# The share of a file's samples that may be lost. A judgement: with more, the table has probably
# been misread, and is not merely damaged.
MOST_LOST = 0.05
_SETTING_LINES = 30  # of samples, beside which some oscilloscopes write their settings
_LONG_LINE = 16  # values, which on the only line are samples and not channels


def holds_text(path: Path) -> bool:
    """Whether the file begins with mostly printable ASCII that includes a digit."""
    with open_text(path, errors="replace") as file:
        head = file.read(4096)
    plain = sum(" " <= character <= "~" or character in "\t\n" for character in head)
    return plain > 0.9 * len(head) and sum(map(str.isdigit, head)) > 0


def open_text_recording(path: Path, layout: str | None) -> Stored:
    """Read a text file of samples. `layout` is the user's --table, or None to detect it."""
    with located(path):
        if path.stat().st_size > MAX_PARSED_BYTES:
            raise InputError(
                f"over the limit of {MAX_PARSED_BYTES >> 20} MiB for text; "
                "save it as raw samples or SigMF, which have no limit"
            )
        with open_text(path, errors="replace") as file, np.errstate(all="ignore"):
            head = file.read(HEAD) + file.readline()
            lines = head.split("\n")
            opening = head[:4096]
            control_characters = sum(character < "\t" for character in opening)
            if control_characters > MOST_LOST * len(opening):
                raise InputError(f"this is not text but bytes; {ASK_FOR_FORMAT}, or ru16_le")
            if layout is None and text_runs.has_a_block_of_i(head):
                file.seek(0)
                if (pairs := text_runs.as_iq_blocks(file.read())) is not None:
                    return _stored(pairs, [I_NAMES, Q_NAMES], _header_rate(lines))
            file.seek(0)
            layout = layout or _detect_layout(lines)
            if layout == "columns":
                return _from_columns(Table.of(lines), lines, file)
            parse = text_runs.as_rows if layout == "rows" else text_runs.as_one_run
            values = parse(file.read())
            return _stored(values, [set()] * values.shape[1], _header_rate(lines))


def _detect_layout(lines: Sequence[str]) -> str:
    """Detect the layout: "run" if the numbers are all on one long line, else "columns"."""
    rows = (row for line in lines if (row := text_runs.numbers_in(line[:HEAD])))
    lengths = [len(row) for row in islice(rows, 2)]
    return "run" if len(lengths) == 1 and lengths[0] >= _LONG_LINE else "columns"


def _header_rate(lines: Sequence[str]) -> StatedRate | None:
    return timing.rate_in_header([[line] for line in lines[:_SETTING_LINES]])


def _from_columns(table: Table, head: Sequence[str], file: TextIO) -> Stored:
    """Read a table with one sample a line. `head` is the file's first lines."""
    if len(table.columns) > MAX_CHANNELS:
        raise InputError(f"a line holds over {MAX_CHANNELS} channels{TABLE_HINT}")
    values = table.read(file)
    # Below a heading are samples, so there only the header's own lines are paired.
    rate = timing.rate_in_header([table.cells(line) for line in table.header])
    if table.columns[0].cell:
        rate = rate or timing.rate_in_header([table.cells(li) for li in head[:_SETTING_LINES]])
    return _stored(values, table.headings, rate, table.first_damage)


def _stored(
    table: NDArray[Any], headings: Sequence[set[str]], rate: StatedRate | None, damage: str = ""
) -> Stored:
    """Split a table into signal and time columns, and take the rate and gaps from the latter.

    `rate` is the header's, if any. `damage` says where the first damaged line is.
    """
    signal_names = (I_NAMES | Q_NAMES) - {"i"}  # a column headed "i" may be an index
    counters = [
        index
        for index, words in enumerate(headings)
        if not words & signal_names and timing.is_counter_or_time(table[:, index], words)
    ]
    if len(counters) == len(headings):  # then a ramp is the signal
        counters = [n for n in counters if headings[n] & {*timing.TIME_NAMES, CLOCK}]
    kept = [index for index in range(len(headings)) if index not in counters]
    if not kept or not len(table):
        raise InputError("found no samples" + (", only times" if counters else ""))
    values = np.empty((len(table), len(kept)), scaled(table[:0]).dtype)
    missing = breaks = np.empty(0, np.int64)
    if counters:
        best = max(counters, key=lambda index: _time_quality(table[:, index].real, headings[index]))
        times = losses.interpolated(table[:, best].real)
        rate_of_times, missing, breaks = timing.spacing(times, headings[best])
        # The times overrule the header, unless their unit had to be guessed.
        if rate_of_times and not (rate and rate_of_times.slack == GUESSED):
            rate = rate_of_times
    for index, column in zip(kept, values.T, strict=True):
        column[:] = table[:, index]
        joined = losses.joined_values(table[:, index].real)
        column[joined + losses.cut_values(table[:, index].real)] = np.nan
        if not counters:
            missing = np.union1d(missing, joined).astype(np.int64)
    if len(missing):
        values = np.insert(values, missing, np.nan, axis=0)
        breaks = breaks + np.searchsorted(missing, breaks, "right")
    stored = _with_losses_bridged(values, damage)
    return replace(
        stored,
        **(rate.fields() if rate else {}),
        iq_columns=None if stored.complex else _iq_columns([headings[index] for index in kept]),
        breaks=tuple(int(at) for at in breaks if at < stored.samples),
        is_text=True,
    )


def _time_quality(times: NDArray[Any], heading: set[str]) -> tuple[bool, int]:
    """Rank a time column: one with a unit is best, then the one that changes most often."""
    return timing.has_unit(heading), int(np.count_nonzero(np.diff(times[:4096])))


def _with_losses_bridged(values: NDArray[Any], damage: str) -> Stored:
    """Bridge lost samples, or refuse the file if there are too many. Trailing ones are dropped."""
    count, warnings = 0, []
    if not np.isfinite(values.sum()):
        values[~np.isfinite(values)] = np.nan
        lost = np.isnan(values).any(axis=1)
        count = int(np.count_nonzero(lost))
        first = damage or f"sample {lost.argmax() + 1}"
        summary = f"{count} of {len(lost)} samples are damaged or missing, first at {first}"
        trailing = np.isnan(values).all(axis=1)[::-1].argmin()
        if count > MOST_LOST * len(lost):
            raise InputError(f"{summary}; the limit is {MOST_LOST:.0%}{TABLE_HINT}")
        values = values[: len(values) - trailing]
        if count:
            warnings.append(summary)
        for column in values.T:
            losses.bridge(column)
    return Stored(
        lambda start, stop: values[start:stop].copy(),
        len(values),
        values.shape[1],
        complex=values.dtype.kind == "c",
        lost=count,
        warnings=tuple(warnings),
    )


def _iq_columns(headings: Sequence[set[str]]) -> tuple[int, int] | None:
    """Find the columns of I and Q, if exactly one heading names each."""
    i, q = (
        [n for n, words in enumerate(headings) if words & names] for names in (I_NAMES, Q_NAMES)
    )
    return (i[0], q[0]) if len(i) == len(q) == 1 and i != q else None
