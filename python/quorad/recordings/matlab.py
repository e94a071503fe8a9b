"""MATLAB files of any version. A struct's fields are named as in MATLAB: capture.iq."""

import math
import re
import zlib
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES
from quorad.recordings.arrays import stored_array
from quorad.recordings.recording import Stored, same_rate
from quorad.recordings.sample_type import scaled

_RATE_NAMES = ("fs", "rate", "samplerate", "samprate", "samplingrate")
_PERIOD_NAME = re.compile(r"(?:ts|dt|sampleperiod)(s|ms|us|ns)")
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_NUMBERS = ("double", "single", "int", "uint")


class Variable(NamedTuple):
    size: int
    load: Callable[[], NDArray[Any]]


_Named = Iterator[tuple[str, Variable]]


def open_mat(path: Path, variable: str | None) -> Stored:
    from scipy.io import matlab

    try:
        variables = numeric_variables(path)
        values = variables[_choose(path, variables, variable)].load()
        rates = list(_stated_rates(variables))
    except (InputError, PermissionError):
        raise
    except (matlab.MatReadError, ValueError, TypeError, LookupError, OSError, zlib.error) as error:
        raise InputError(f"{path}: not a whole MATLAB file ({error})") from None
    agreed = rates and all(same_rate(rate, rates[0]) for rate in rates)
    return replace(stored_array(path, values), rate=rates[0] if agreed else None)


def is_hdf5(path: Path) -> bool:
    """MATLAB v7.3 is."""
    from scipy.io import matlab

    with path.open("rb") as file:
        return bool(matlab.matfile_version(file)[0] == 2)


def numeric_variables(path: Path) -> dict[str, Variable]:
    return dict(_hdf5_variables(path) if is_hdf5(path) else _classic_variables(path))


def _stated_rates(variables: dict[str, Variable]) -> Iterator[float]:
    """From scalars named as a rate, or as a sample period with its unit."""
    for name, (size, load) in variables.items():
        word = name.split(".")[-1].lower().replace("_", "")
        period = _PERIOD_NAME.fullmatch(word)
        if size == 1 and (period or word in _RATE_NAMES):
            value = float(load().real.item())
            yield _PER_SECOND[period[1]] / value if period and value else value


def _classic_variables(path: Path) -> _Named:
    from scipy.io import matlab

    def load(name: str) -> Any:
        with path.open("rb") as file:
            return matlab.loadmat(file, variable_names=[name])[name]

    with path.open("rb") as file:
        listed = matlab.whosmat(file)
    for name, shape, kind in listed:
        if kind.startswith(_NUMBERS):
            yield name, Variable(math.prod(shape), partial(load, name))
        elif kind == "struct" and math.prod(shape) == 1:
            if path.stat().st_size > MAX_PARSED_BYTES:
                raise InputError(_too_large(path, name))
            yield from _fields(name, load(name))


def _fields(name: str, value: Any) -> _Named:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind in "iufc":
        yield name, Variable(value.size, lambda: value)


def _hdf5_variables(path: Path) -> _Named:
    import h5py

    def load(name: str) -> Any:
        with h5py.File(path) as file:
            values = file[name][()].T
        if not values.dtype.names:
            return values
        return scaled(values["real"]) + 1j * scaled(values["imag"])

    with h5py.File(path) as file:
        names: list[str] = []
        file.visit(names.append)
        for name in names:
            entry = file[name]
            kind = np.bytes_(entry.attrs.get("MATLAB_class", b"")).decode()
            plain = isinstance(entry, h5py.Dataset) and "MATLAB_empty" not in entry.attrs
            if plain and kind.startswith(_NUMBERS) and not name.startswith("#"):
                yield name.replace("/", "."), Variable(entry.size, partial(load, name))


def _choose(path: Path, variables: dict[str, Variable], variable: str | None) -> str:
    arrays = [name for name, (size, _) in variables.items() if size > 1]
    if not arrays:
        raise InputError(f"{path}: no variable is an array of numbers; save the samples as one")
    if variable is None and len(arrays) == 1:
        variable = arrays[0]
    if variable is None or variable not in arrays:
        cause = "several arrays" if variable is None else f"no array {variable!r}"
        raise InputError(f"{path}: {cause}; give --variable, one of {', '.join(arrays)}")
    if variables[variable].size * 8 > MAX_PARSED_BYTES:
        raise InputError(_too_large(path, variable))
    return variable


def _too_large(path: Path, variable: str) -> str:
    return (
        f"{path}: {variable} is over the limit of {MAX_PARSED_BYTES // 8} values for MATLAB "
        "files; save it as raw samples or SigMF, which have no limit"
    )
