"""The samples and their rate in a MATLAB file of any version."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from quorad.errors import InputError, located
from quorad.recordings.arrays import stored_array
from quorad.recordings.named_arrays import NamedArrays, open_arrays
from quorad.recordings.recording import Stored, same_rate

_RATE_NAMES = ("fs", "rate", "samplerate", "samprate", "samplingrate")
_PERIOD_NAME = re.compile(r"(?:ts|dt|sampleperiod)(s|ms|us|ns)")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def open_mat(path: Path, variable: str | None) -> Stored:
    with located(path):
        variables = open_arrays(path, numbers_only=True)
        values = variables[_choose(variables, variable)].load()
        rates = list(_stated_rates(variables))
    agreed = rates and all(same_rate(rate, rates[0]) for rate in rates)
    return replace(stored_array(path, values), rate=rates[0] if agreed else None)


def _stated_rates(variables: NamedArrays) -> Iterator[float]:
    """From scalars named as a rate, or as a sample period with its unit."""
    for name, (size, load) in variables.items():
        word = name.split(".")[-1].lower().replace("_", "")
        period = _PERIOD_NAME.fullmatch(word)
        if size == 1 and (period or word in _RATE_NAMES):
            value = float(load().real.item())
            yield _PER_SECOND[period[1]] / value if period and value else value


def _choose(variables: NamedArrays, variable: str | None) -> str:
    arrays = [name for name, (size, _) in variables.items() if size > 1]
    if not arrays:
        raise InputError("no variable is an array of numbers; save the samples as one")
    if variable is None and len(arrays) == 1:
        variable = arrays[0]
    if variable is None or variable not in arrays:
        cause = "several arrays" if variable is None else f"no array {variable!r}"
        raise InputError(f"{cause}; give --variable, one of {', '.join(arrays)}")
    return variable
