"""Text whose samples run along its lines: rows, and blocks of I and of Q."""

import math
import re
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_CHANNELS
from quorad.recordings.text_table import UNSIGNED

_NUMBER = re.compile(rf"[+-]?{UNSIGNED}", re.ASCII)
# A line that names I or Q and not the other, before any number.
_BLOCK_HEADING = re.compile(
    r"^[^\w\n]{0,60}(?:[a-zA-Z]{2,12}[ _]){0,3}([IQ])(?![a-zA-Z0-9])(?![^\n]{0,80}\b[IQ]\b)"
    r"[^\d\n]{0,80}?(?=[+-]?\.?\d|$)",
    re.MULTILINE,
)


def numbers_in(line: str) -> list[float]:
    """Parse a line's numbers, with NaN for a damaged one.

    A name may lead the line. If half or more of the other cells are not numbers, there are none.
    """
    if ";" in line or "\t" in line:
        line = line.replace(",", ".")
    cells = re.findall(r"[^\s,;\"\[\]{}]+", line)
    if cells and cells[0][0].isalpha():
        cells = cells[1:]
    values = [float(cell) if _NUMBER.fullmatch(cell) else math.nan for cell in cells]
    return values if 2 * sum(map(math.isnan, values)) < len(values) else []


def as_one_run(text: str) -> NDArray[Any]:
    """Read every number as one channel that runs on from line to line: [sample, 1]."""
    values = (value for line in text.split("\n") for value in numbers_in(line))
    return np.fromiter(values, float)[:, None]


def as_rows(text: str) -> NDArray[Any]:
    """Read each line as one channel: [sample, channel]."""
    rows = []
    for row in filter(None, map(numbers_in, text.split("\n"))):
        rows.append(row)
        if len(rows) > MAX_CHANNELS or len(row) != len(rows[0]):
            raise InputError(
                f"the lines are not up to {MAX_CHANNELS} channels of one length; "
                "give --table run if the samples run on from line to line"
            )
    return np.array(rows, ndmin=2).T


def has_a_block_of_i(head: str) -> bool:
    return "I" in _BLOCK_HEADING.findall(head)


def as_iq_blocks(text: str) -> NDArray[Any] | None:
    """Read alternating blocks of I and of Q as [sample, 2]; None if there is no such pair.

    A pair whose lengths differ becomes NaN.
    """
    _, *parts = _BLOCK_HEADING.split(text)
    blocks = zip(parts[::2], (as_one_run(part) for part in parts[1::2]), strict=True)
    pairs = [(i, q) for (one, i), (other, q) in pairwise(blocks) if one + other == "IQ" and len(i)]
    if not pairs:
        return None
    if len(pairs) > 1 and len(pairs[-1][0]) != len(pairs[-1][1]):
        pairs.pop()  # the capture was stopped there
    return np.concatenate(
        [np.hstack([i, q]) if len(i) == len(q) else np.full((len(i), 2), np.nan) for i, q in pairs]
    )
