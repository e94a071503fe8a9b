"""Columns of numbers in text, as oscilloscopes, spreadsheets and savetxt write them."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES
from quorad.recordings.recording import Stored
from quorad.recordings.sample_type import scaled

_MAX_HEADER_LINES = 100
_SECONDS = {"s": 1.0, "sec": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "μs": 1e-6, "ns": 1e-9}
_TIME_NAMES = {"t", "time", "seconds", "timestamp"}
_I_NAMES, _Q_NAMES = {"i", "re", "real"}, {"q", "im", "imag"}
_IMAGINARY = re.compile(r"(?<=\d)[ij]")
_ACCEPTED = "a text recording is a header, if any, then one sample a line, in columns of numbers"


def open_text(path: Path) -> Stored:
    if path.stat().st_size > MAX_PARSED_BYTES:
        raise InputError(
            f"{path}: over the limit of {MAX_PARSED_BYTES >> 20} MiB for text; "
            "save it as raw samples or SigMF, which have no limit"
        )
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        table, headings = _read_table(path, file)
    rate = None
    if len(headings) > 1 and headings[0] & _TIME_NAMES:
        rate = _rate_from_times(path, table[:, 0].real, headings[0])
        table, headings = table[:, 1:], headings[1:]
    values, is_complex = scaled(table), table.dtype.kind == "c"
    iq_columns = None
    if len(headings) == 2 and not is_complex:
        for i, q in ((0, 1), (1, 0)):
            if headings[i] & _I_NAMES and headings[q] & _Q_NAMES:
                iq_columns = (i, q)
    rows, columns = values.shape
    return Stored(
        lambda start, stop: values[start:stop].copy(), rows, columns, is_complex, iq_columns, rate
    )


def _read_table(path: Path, file: TextIO) -> tuple[NDArray[Any], list[set[str]]]:
    """The numbers, and the words that stand above each column."""
    header: list[str] = []
    for line in file:
        delimiter = _delimiter(line)
        first = _numbers(line, delimiter)
        if first or len(header) == _MAX_HEADER_LINES:
            break
        header.append(line)
    else:
        first = None
    if not first:
        raise InputError(f"{path}: found no columns of numbers; {_ACCEPTED}")
    columns = len(first)
    kind = complex if _IMAGINARY.search(line) else float
    _check_header(path, header, delimiter, columns)

    def rows() -> Iterator[list[complex]]:
        yield first if kind is complex else [value.real for value in first]
        for number, line in enumerate(file, len(header) + 2):
            row = _numbers(line, delimiter, kind)
            if row is None or len(row) not in (0, columns):
                raise InputError(
                    f"{path}: line {number} is not a row of {columns} like the first: "
                    f"{line.strip()[:40]!r}; {_ACCEPTED}"
                )
            if row:
                yield row

    table = np.fromiter(rows(), np.dtype((kind, (columns,))))
    headings: list[set[str]] = [set() for _ in first]
    for line in header:
        cells = _cells(line.lstrip("#% "), delimiter)
        if len(cells) == columns:
            for words, cell in zip(headings, cells, strict=True):
                words.update(re.findall(r"[^\W_]+", cell.casefold()))
    return table, headings


def _check_header(path: Path, header: list[str], delimiter: str | None, columns: int) -> None:
    """A damaged first sample must not pass for a heading, and be dropped."""
    for number, line in enumerate(header, 1):
        cells = _cells(line, delimiter)
        is_last = not "".join(header[number:]).strip()
        suspects = cells if is_last and not line.startswith(("# ", "% ")) else cells[:1]
        wordless = is_last and re.search(r"\d", line) and not any(map(str.isalpha, line))
        if len(cells) == columns and (wordless or any(_numbers(c, delimiter) for c in suspects)):
            raise InputError(f"{path}: line {number} is only partly numbers; {_ACCEPTED}")


def _delimiter(line: str) -> str | None:
    return next((mark for mark in ";\t," if mark in line), None)


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = line.rstrip().rstrip(delimiter)
    return line.replace('"', "").split(delimiter) if line else []


def _numbers(line: str, delimiter: str | None, kind: type = complex) -> list[complex] | None:
    # Where a comma does not part the columns, it is the decimal mark.
    if delimiter in (";", "\t"):
        line = line.replace(",", ".")
    if kind is complex:
        line = _IMAGINARY.sub("j", line)
    try:
        return [kind(cell) for cell in _cells(line, delimiter)]
    except ValueError:
        return None


def _rate_from_times(path: Path, times: NDArray[Any], heading: set[str]) -> float | None:
    """The rate, if the column states its unit."""
    if len(times) < 2:
        return None
    step = (times[-1] - times[0]) / (len(times) - 1)
    errors = np.abs(np.diff(times) - step)
    if not (step > 0 and errors.max() < step / 2):
        raise InputError(
            f"{path}: the times are not evenly spaced, near {times[errors.argmax()]:g}; rows are "
            "missing or the times are rounded; if no rows are missing, delete that column"
        )
    units = {_SECONDS[word] for word in heading if word in _SECONDS}
    return float(f"{1 / (step * units.pop()):.7g}") if len(units) == 1 else None
