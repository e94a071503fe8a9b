"""Parses text with one sample a line, taking its layout from what most lines look like."""

import cmath
import csv
import functools
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from typing import Any, NamedTuple, TextIO

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_CHANNELS

HEAD = 1 << 18  # characters that show the layout: more than any instrument's header
_BLOCK = 1 << 16  # characters parsed at once; a damaged line slows only its own block
_JUDGED = 400  # lines, spread over the head, that vote on the layout
_FEW = 400  # characters, below which halving a block costs more than reading it line by line

UNSIGNED = r"(?:\d{1,400}(?:\.\d{0,400})?|\.\d{1,400})(?:[eE][+-]?\d{1,4})?"
_CLOCK = r"\d\d?:\d\d(?::\d\d)?(?:\.\d{1,9})?"
_DATE = r"(?:\d{1,4}[-./]\d\d?[-./]\d{1,4}[ T_])?"
_ZONE = r"(?: ?[AP]M|Z|[+-]\d\d:?\d\d)?"
_TIME_CELL = re.compile(rf"{_DATE}({_CLOCK}){_ZONE}", re.ASCII)
# A serial monitor's timestamp before each line, as in "[12:00:01.250] -> ".
_STAMP_START, _STAMP_END = r" ?\[?", r"\]? ?(?:->|[>:|,;\t])? ?"
_STAMP = re.compile(f"^{_STAMP_START}{_TIME_CELL.pattern}{_STAMP_END}", re.ASCII)
_NUMBER_CELL = re.compile(
    rf"(?P<name>[^:=]{{1,40}}[:=]|[(\[{{]?) ?(?P<number>[+-]?{UNSIGNED}"
    rf"(?: ?[+-] ?{UNSIGNED}[ij])?) ?(?P<unit>[^\d.\ufffd]{{0,12}})",
    re.ASCII,
)
_NO_NUMBER = re.compile(r"\b(?:nan|inf|infinity|ovf|n/a)\b|#[A-Z/0]{3,6}[!?]?", re.IGNORECASE)
_NUMERIC_LINE = re.compile(r"\W*\d[\W\deE]*")
_REMARK = re.compile(r"[#%/] |\W{0,80}[a-zA-Z]{3}|[-=*`_~]{3,200}$")
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}\.\d{3}")
CLOCK = "clock"  # the unit of a column of times of day


class Column(NamedTuple):
    """The cell of each line that holds its number, and the text around that number."""

    cell: int
    name: str
    unit: str


def _seconds(parts: Sequence[float] | NDArray[Any]) -> Any:
    """Adds up a clock's hours, minutes and seconds, as numbers or as arrays."""
    return sum(part * 60**place for place, part in enumerate(reversed(parts)))


@functools.lru_cache(1 << 12)
def _parse(cell: str) -> tuple[str, str, float | complex] | None:
    """Splits a cell into the name before its number, the unit after it, and its value."""
    if found := _TIME_CELL.fullmatch(cell):
        return "", CLOCK, _seconds([float(part) for part in found[1].split(":")])
    if not (found := _NUMBER_CELL.fullmatch(cell)):
        return None
    text = found["number"].replace(" ", "").replace("i", "j")
    return found["name"], found["unit"], complex(text) if "j" in text else float(text)


@dataclass
class Table:
    """The layout of a text file, which reads its lines with NaN for each value that is lost."""

    delimiter: str | None
    decimal_comma: bool
    columns: list[Column] = field(default_factory=list)
    width: int = 0  # the cells of a usual line
    header: list[str] = field(default_factory=list)
    headings: list[set[str]] = field(default_factory=list)  # each column's words, in lower case
    first_damage: str = ""
    _kind: type = float

    @classmethod
    def of(cls, head: Sequence[str]) -> "Table":
        """Finds the delimiter, columns and header from the first lines of a file."""
        numeric = [line for line in head if re.search(r"\d", line) and not line.startswith("#")]
        judged = numeric[:: math.ceil(len(numeric) / _JUDGED) or 1]
        judged = judged[len(judged) // 2 :]  # past any header
        marks = Counter(next((mark for mark in ";\t|," if mark in line), None) for line in judged)
        delimiter = marks.most_common(1)[0][0] if judged else None
        table = cls(delimiter, delimiter in (";", "\t", "|"))
        if delimiter == "," and _commas_are_decimal(judged):
            table = cls(None, True)
        table._find_columns(judged)
        table._check_thousands(judged)
        table._find_header(head)
        return table

    def cells(self, line: str) -> list[str]:
        """Splits a line, with a timestamp as a cell of its own and points for decimal commas."""
        line = line.replace("\u2212", "-").replace("\xa0", " ")
        line = line.replace(",", ".") if self.decimal_comma else line
        line = _STAMP.sub(rf"\1{self.delimiter or ' '}", line, 1) if ":" in line else line
        if '"' in line and self.delimiter:
            with suppress(csv.Error):
                row = next(csv.reader([line], delimiter=self.delimiter, skipinitialspace=True))
                return [cell.strip().replace(",", ".") for cell in row]
        return [cell.strip() for cell in line.replace('"', "").split(self.delimiter)]

    def read(self, file: TextIO) -> NDArray[Any]:
        """Reads a file from its start, as [row, column]."""
        for _ in self.header:
            file.readline()
        values, number = bytearray(), len(self.header) + 1  # it grows with no second copy
        while text := file.read(_BLOCK) + file.readline():
            text = text.replace(",", ".") if self.decimal_comma else text
            for block in self._blocks(text, number):
                values += block.tobytes()
            number += text.count("\n")
        return np.frombuffer(values, self._kind).reshape(-1, len(self.columns))

    def _find_columns(self, judged: Sequence[str]) -> None:
        """Takes as columns the cells where most lines have a number with the same name and unit."""
        rows = [self.cells(line) for line in judged]
        if max(map(len, rows), default=0) > MAX_CHANNELS:
            rows = [row[: MAX_CHANNELS + 1] for row in rows]  # enough to refuse it
        seen = Counter[Column]()
        for row in rows:
            for index, parsed in enumerate(map(_parse, row)):
                if parsed:
                    seen[Column(index, *parsed[:2])] += 1
                    self._kind = complex if isinstance(parsed[2], complex) else self._kind
        self.columns = sorted(column for column, count in seen.items() if 2 * count > len(rows))
        if not self.columns:
            raise InputError("found no columns of numbers; for raw samples, give --format")
        self.width = Counter(map(len, rows)).most_common(1)[0][0]
        usual = next(index for index, row in enumerate(rows) if len(row) == self.width)
        self._usual = rows[usual]
        text = judged[usual].replace(",", ".")
        self._quoted = [index for index, cell in enumerate(self._usual) if f'"{cell}"' in text]

    def _check_thousands(self, judged: Sequence[str]) -> None:
        """Refuses a column of whole numbers in which 1,024 or 1.024 may mean 1024."""
        rows = [self.cells(line) for line in judged]
        for column in self.columns:
            cells = [cell for row in rows for cell in row[column.cell :][:1]]
            marked = [cell for cell in cells if "." in cell]
            whole = any(re.fullmatch(r"[+-]?\d{3}", cell) for cell in cells)
            if whole and marked and all(map(_THOUSANDS.fullmatch, marked)):
                raise InputError(
                    f"{marked[0]} may mean {marked[0].replace('.', '')}; "
                    "save the numbers with no separator of thousands"
                )

    def _find_header(self, head: Sequence[str]) -> None:
        """Takes the lines above the first sample as the header, and its words as headings."""
        rows = enumerate(map(self._row, head))
        start = next((number for number, row in rows if row and not np.isnan(row).any()), 0)
        # A damaged first sample must not pass for a heading, and be dropped unseen.
        while start and _NUMERIC_LINE.fullmatch(_NO_NUMBER.sub("", head[start - 1][:99])):
            start -= 1
        self.header = list(head[:start])
        # A unit belongs to the name before it, even where spaces part the columns.
        above = [self.cells(re.sub(r" ([(\[])", r"\1", line.lstrip("#% "))) for line in self.header]
        above = [cells for cells in above if self._is_a_heading(cells)][-3:]
        numbered = {column.cell for column in self.columns}
        for cell, name, unit in self.columns:
            # In "I: 514 Q: 513", a name is a cell of its own.
            before = self._usual[cell - 1 : cell] if cell - 1 not in numbered else []
            names = [name, unit, *before, *(word for cells in above for word in cells[cell:][:1])]
            self.headings.append(set(re.findall(r"[^\W_]+", " ".join(names).casefold())))

    def _is_a_heading(self, cells: Sequence[str]) -> bool:
        """Whether a line has a cell over each column; exactly so, where spaces part words too."""
        return len(cells) >= self._cells_needed if self.delimiter else len(cells) == self.width

    def _blocks(self, text: str, number: int) -> Iterator[NDArray[Any]]:
        """Parses text in bulk, halving it to isolate any lines that must be read one by one."""
        if (block := self._whole_block(text.strip("\n"))) is not None:
            yield block
        elif len(text) > _FEW and (half := text.find("\n", len(text) // 2, -1) + 1):
            yield from self._blocks(text[:half], number)
            yield from self._blocks(text[half:], number + text.count("\n", 0, half))
        else:
            yield np.array(list(self._rows(text.split("\n"), number)), self._kind)

    def _whole_block(self, text: str) -> NDArray[Any] | None:
        """Parses all lines at once, or gives None if any differs from the usual line."""
        if not text.strip():
            return None
        decorated = any(column.name or column.unit for column in self.columns)
        return self._decorated_block(text) if decorated else self._bare_block(text)

    def _decorated_block(self, text: str) -> NDArray[Any] | None:
        """Parses lines whose numbers have names, units or clock times, with one expression."""
        pattern, groups = self._usual_line
        lines = text.count("\n") + 1
        if not pattern.match(text) or len(found := pattern.findall(text)) < lines:
            return None
        numbers = chain.from_iterable(found) if pattern.groups > 1 else found
        with suppress(ValueError):
            parts = np.fromiter(map(float, numbers), float).reshape(lines, -1).T
            columns = [_seconds(part) for part in np.split(parts, np.cumsum(groups)[:-1])]
            return np.stack(columns, axis=1).astype(self._kind, copy=False)
        return None

    @functools.cached_property
    def _usual_line(self) -> tuple[re.Pattern[str], list[int]]:
        """An expression for an undamaged line, and how many of its groups make each column."""
        mark = re.escape(self.delimiter or "")
        gap, space = (f" *+{mark} *+", " ?") if mark else (r"[ \t]++", "")
        cells = [rf'[^{mark}"\n]*+' if mark else r'[^\s"]++'] * max(self.width, self._cells_needed)
        groups = []
        for cell, name, unit in self.columns:
            if unit == CLOCK:
                usual = _TIME_CELL.fullmatch("".join(self._usual[cell : cell + 1]))
                groups.append(usual[1].count(":") + 1 if usual else 3)
                clock = r"(\d\d?):" + r"(\d\d):" * (groups[-1] - 2) + r"(\d\d(?:\.\d{1,9})?+)"
                cells[cell] = _DATE + clock + _ZONE
            else:
                groups.append(1)
                number = rf"{space}([-+.\deE]{{1,400}}){space}"
                cells[cell] = re.escape(name) + number + re.escape(unit)
        for cell in self._quoted:
            cells[cell] = f'"{cells[cell]}"'
        stamp = ""
        if self.columns[0] == Column(0, "", CLOCK):
            stamp = f"{_STAMP_START}{cells.pop(0)}(?>{_STAMP_END})"
        line = rf"^{stamp} *+{gap.join(cells)} *+$"
        return re.compile(line, re.MULTILINE | re.ASCII), groups

    @property
    def _cells_needed(self) -> int:
        return self.columns[-1].cell + 1

    def _bare_block(self, text: str) -> NDArray[Any] | None:
        """Parses lines of plain numbers with NumPy."""
        load = partial(np.loadtxt, dtype=self._kind, ndmin=2, comments=None, quotechar='"')
        if self.width == 1:
            with suppress(ValueError):  # as one long line, which is nearly twice as fast
                return load([text.replace("\n", "\x1e")], delimiter="\x1e").T
        chosen = [c.cell for c in self.columns] if self.width > len(self.columns) else None
        with suppress(ValueError):
            block = load(text.split("\n"), delimiter=self.delimiter, usecols=chosen)
            return block if block.shape[1] == len(self.columns) else None
        return None

    def _rows(self, lines: Sequence[str], first: int) -> Iterator[list[float | complex]]:
        for number, line in enumerate(lines, first):
            if row := self._row(line):
                if not self.first_damage and any(map(cmath.isnan, row)):
                    self.first_damage = f"line {number}: {line.strip()[:40]!r}"
                yield row

    def _row(self, line: str) -> list[float | complex]:
        """Parses one line, with NaN for damaged values. A blank line or a remark gives no row."""
        cells = self.cells(line)
        if not any(cells):
            return []
        row: list[float | complex] = []
        for cell, name, unit in self.columns:
            parsed = _parse(cells[cell]) if cell < len(cells) else None
            fits = (
                parsed and parsed[:2] == (name, unit) and isinstance(parsed[2], float | self._kind)
            )
            row.append(parsed[2] if parsed and fits else math.nan)
        lost: list[float | complex] = [math.nan] * len(row)
        if cmath.isnan(row[0]) and self._is_a_remark(line):
            return []
        # A line that was cut short, or joined to the next, may have a wrong number in any cell.
        joined = any(_parse(cell) for cell in cells[self.width :])
        return lost if joined or len(cells) < self._cells_needed else row

    def _is_a_remark(self, line: str) -> bool:
        """Whether a line is words or a comment, as opposed to a damaged sample."""
        first = self.columns[0]
        return bool(_REMARK.match(line)) and not (
            _NO_NUMBER.search(line[:99])
            or first.cell
            or (first.name and line.lstrip().startswith(first.name))
        )


def _commas_are_decimal(lines: Sequence[str]) -> bool:
    """Whether commas are decimal marks, in lines that have no other punctuation.

    They are if splitting there gives what nobody writes, such as the 004 of 0,004.
    """
    if any('"' in line or "." in line for line in lines):
        return False
    one_each = all(word.count(",") < 2 for line in lines for word in line.split())
    pattern = re.compile(r"(?<![\d:])(?:[1-9]\d*|0),0\d|,\d+[eE][+-]\d|-0,\d|,\d+ +-?\d+,\d")
    return one_each and any(map(pattern.search, lines))
