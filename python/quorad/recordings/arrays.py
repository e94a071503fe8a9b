"""NumPy and MATLAB arrays."""

import math
import zlib
from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES
from quorad.recordings.recording import Stored, same_rate
from quorad.recordings.sample_type import scaled

_RATE_NAMES = ("fs", "rate", "samplerate", "samprate", "samplingrate")
_MATLAB_NUMBERS = ("double", "single", "int", "uint")


def stored_array(where: object, array: NDArray[Any]) -> Stored:
    """A vector, or a matrix whose longer side is time."""
    table = _as_table(where, array)
    rows, columns = table.shape
    return Stored(
        lambda start, stop: scaled(table[start:stop].copy()), rows, columns, table.dtype.kind == "c"
    )


def open_npy(path: Path) -> Stored:
    def mapped() -> NDArray[Any]:
        try:
            return np.lib.format.open_memmap(path, mode="r")
        except (ValueError, EOFError, TokenError) as error:
            raise InputError(f"{path}: not a whole .npy file of numbers ({error})") from None

    # Mapping afresh for each read lets go of the file, and of the pages already read.
    def read(start: int, stop: int) -> NDArray[Any]:
        return stored_array(path, mapped()).read(start, stop)

    return replace(stored_array(path, mapped()), read=read)


def open_mat(path: Path, variable: str | None) -> Stored:
    from scipy.io import matlab

    try:
        with path.open("rb") as file:
            sizes = {
                name: math.prod(shape)
                for name, shape, kind in matlab.whosmat(file)
                if kind.startswith(_MATLAB_NUMBERS)
            }
            chosen = _choose_variable(path, sizes, variable)
            rate_names = [
                name
                for name, size in sizes.items()
                if size == 1 and name.lower().replace("_", "") in _RATE_NAMES
            ]
            values = matlab.loadmat(file, variable_names=[chosen, *rate_names])
    except InputError:
        raise
    except NotImplementedError:
        raise InputError(
            f"{path}: MATLAB's v7.3 files are not read; save the samples with save(..., '-v7')"
        ) from None
    except (matlab.MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise InputError(f"{path}: not a whole MATLAB file ({error})") from None
    rates = [float(values[name].real.item()) for name in rate_names]
    agreed = rates and all(same_rate(rate, rates[0]) for rate in rates)
    return replace(stored_array(path, values[chosen]), rate=rates[0] if agreed else None)


def _choose_variable(path: Path, sizes: dict[str, int], variable: str | None) -> str:
    arrays = [name for name, size in sizes.items() if size > 1]
    if not arrays:
        raise InputError(f"{path}: no variable is an array of numbers; save the samples as one")
    if variable is None and len(arrays) == 1:
        variable = arrays[0]
    if variable is None or variable not in arrays:
        cause = "several arrays" if variable is None else f"no array {variable!r}"
        raise InputError(f"{path}: {cause}; give --variable, one of {', '.join(arrays)}")
    if sizes[variable] * 8 > MAX_PARSED_BYTES:
        raise InputError(
            f"{path}: {variable} is over the limit of {MAX_PARSED_BYTES // 8} values for MATLAB "
            "files; save it as raw samples or SigMF, which have no limit"
        )
    return variable


def _as_table(where: object, array: NDArray[Any]) -> NDArray[Any]:
    if array.dtype.kind not in "iufc":
        raise InputError(f"{where}: the array holds {array.dtype}, not numbers")
    table = np.squeeze(array)
    if table.ndim > 2:
        raise InputError(f"{where}: the array is {array.shape}; a recording has one or two axes")
    if table.ndim < 2:
        return table.reshape(-1, 1)
    return table if table.shape[0] >= table.shape[1] else table.T
