"""The cells of a labels.csv: read as spreadsheets and people save them, and written."""

import csv
import difflib
import io
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from quorad.errors import InputError
from quorad.files import open_text, refuse_to_overwrite, write_atomically
from quorad.limits import MAX_LABEL_LINES, MAX_PARSED_BYTES
from quorad.names import fold

TAKE_COLUMNS = ("file", "label", "radar", "take", "person", "day")
COLUMNS = (*TAKE_COLUMNS, "start", "stop", "rate")
# Quorad's own, named so that no user's column is taken for them.
DECISION, MARK = "quorad decision", "quorad mark"
MODEL_LABELLED, RETIRED = "model-labelled", "retired"  # the marks
_KNOWN = (*COLUMNS, DECISION, MARK)

_ALIASES = {"date": "day", "start s": "start", "stop s": "stop", "rate hz": "rate"}
_MAX_TITLE_LINES = 50
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"\+?[1-9]\d{0,2}([.,])\d{3}")

# A spreadsheet runs a cell that begins so, even in quotes, unless an apostrophe leads it.
_FORMULA = re.compile(r"^(?='*[=+@-])")
_ESCAPED = re.compile(r"^'(?='*[=+@-])")


class Sheet:
    """A parsed labels.csv.

    `lines` maps each line's number to its cells by column; an absent cell is empty.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        text = self.text = _read_text(path)
        skipped, self.delimiter = self._find_header(text)
        records = self._records(text, skipped)
        self.records = dict(records)  # by the number of each one's first line
        header = self.records[skipped + 1]
        self.columns = self._columns(header, skipped + 1)
        self.lines: dict[int, dict[str, str]] = {}
        for number, cells in self.records.items():
            if any(cells[len(header) :]):
                raise InputError(
                    f"{path} line {number}: more cells than the header has columns; "
                    f"put quotes around any value that contains {self.delimiter!r}"
                )
            pairs = zip(self.columns, cells, strict=False)
            named = {name: _ESCAPED.sub("", cell) for name, cell in pairs if name}
            if any(named.values()) and cells != header:
                self.lines[number] = dict.fromkeys(_KNOWN, "") | named
        times = "".join(line["start"] + line["stop"] for line in self.lines.values())
        self._decimal_mark = "," if "," in times and self.delimiter != "," else "."

    def number(self, column: str, cell: str) -> float:
        """Parse a time or a rate, refusing one such as 48.000 that could mean two things."""
        value = float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else math.nan
        if not 0 <= value < 1e15:
            unit = "Hz, such as 48000" if column == "rate" else "seconds, such as 12.5"
            raise InputError(f"{column} is {cell!r}; write a plain number of {unit}")
        grouped = _MAYBE_THOUSANDS.fullmatch(cell)
        if grouped and (column == "rate" or grouped[1] != self._decimal_mark):
            raise InputError(
                f"{column} {cell!r} could mean {value:g} or {value * 1000:.0f}; "
                f"write {value:.4f} for the first or {value * 1000:.0f} for the second"
            )
        return value

    def _find_header(self, text: list[str]) -> tuple[int, str]:
        """Return how many title lines precede the header, and the delimiter."""
        for index, line in enumerate(text[:_MAX_TITLE_LINES]):
            for delimiter in ",;\t":
                if {"file", "label"} <= set(map(_heading, line.split(delimiter))):
                    return index, delimiter
        raise InputError(
            f"{self.path}: no header line names the columns 'file' and 'label', parted by "
            f"commas, semicolons or tabs; line 1 is {''.join(text[:1]).strip()[:60]!r}"
        )

    def _records(self, text: list[str], skipped: int) -> Iterator[tuple[int, list[str]]]:
        """Yield each CSV record's cells, with the number of its first line."""
        reader = csv.reader(text[skipped:], delimiter=self.delimiter, skipinitialspace=True)
        number = skipped + 1
        try:
            for cells in reader:
                if any("\n" in cell for cell in cells) and _has_open_quote(
                    text, number, skipped + reader.line_num
                ):
                    raise csv.Error("a quote is never closed")
                yield number, [cell.strip() for cell in cells]
                number = skipped + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f"{self.path} line {number}: {error}") from None

    def _columns(self, header: list[str], number: int) -> list[str | None]:
        """Name each heading's column, or None for the user's own. Refuse a likely misspelling."""
        names = [_heading(cell) for cell in header]
        absent = [column for column in COLUMNS if column not in names]
        for name, cell in zip(names, header, strict=True):
            if name in _KNOWN:
                if names.count(name) > 1:
                    raise InputError(f"{self.path} line {number}: two columns are {name!r}")
            elif meant := (
                difflib.get_close_matches(name, absent, cutoff=0.8)
                or [word for word in name.split() if word in absent]
            ):
                raise InputError(
                    f"{self.path} line {number}: is the column {cell!r} meant to be "
                    f"{meant[0]!r}? Rename it to that, or to something unlike it"
                )
        return [name if name in _KNOWN else None for name in names]


def _has_open_quote(text: list[str], first: int, last: int) -> bool:
    return sum(line.count('"') for line in text[first - 1 : last]) % 2 == 1


def _heading(cell: str) -> str:
    """Normalise a heading: "Start (s)" becomes "start"."""
    name = " ".join(re.findall(r"[^\W_]+", fold(cell)))
    return _ALIASES.get(name, name)


def _read_text(path: Path) -> list[str]:
    if path.stat().st_size > MAX_PARSED_BYTES:
        raise InputError(f"{path}: over the limit of {MAX_PARSED_BYTES >> 20} MiB")
    try:
        with open_text(path) as file:
            text = file.read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} line {line}: not UTF-8 text; save it as 'CSV UTF-8'") from None
    if text.count("\n") > MAX_LABEL_LINES:
        raise InputError(f"{path}: over the limit of {MAX_LABEL_LINES:,} lines")
    return list(io.StringIO(text))


def as_text(cell: object) -> object:
    """Escape a cell so that no spreadsheet takes it for a formula. `Sheet` undoes this."""
    return _FORMULA.sub("'", cell.strip()) if isinstance(cell, str) else cell


def format_rows(
    rows: Iterable[Iterable[object]], delimiter: str = ",", ending: str = "\n"
) -> bytes:
    """Format rows as CSV.

    Text is quoted, which keeps it whole in a spreadsheet that splits at other delimiters.
    """
    text = io.StringIO()
    table = csv.writer(
        text, delimiter=delimiter, lineterminator=ending, quoting=csv.QUOTE_NONNUMERIC
    )
    table.writerows(rows)
    return text.getvalue().encode()


def write_sheet(path: Path, columns: Iterable[str], rows: Iterable[Iterable[object]] = ()) -> None:
    """Write a new labels.csv in one step, never over an existing file."""
    refuse_to_overwrite(path)
    header = ",".join(column.replace(" ", "_") for column in columns)
    write_atomically(path, [f"{header}\n".encode(), format_rows(map(as_text, row) for row in rows)])
