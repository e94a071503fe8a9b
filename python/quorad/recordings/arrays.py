"""Recordings held in NumPy arrays and .npy files."""

from dataclasses import replace
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.recording import Stored
from quorad.recordings.sample_type import scaled


def stored_array(where: object, array: NDArray[Any]) -> Stored:
    """Wrap a vector, or a matrix whose longer side is time. `where` names it in errors."""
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


def _as_table(where: object, array: NDArray[Any]) -> NDArray[Any]:
    """View the array as [sample, column]."""
    if array.dtype.kind not in "iufc":
        raise InputError(f"{where}: the array holds {array.dtype}, not numbers")
    table = np.squeeze(array)
    if table.ndim > 2:
        raise InputError(f"{where}: the array is {array.shape}; a recording has one or two axes")
    if table.ndim < 2:
        return table.reshape(-1, 1)
    return table if table.shape[0] >= table.shape[1] else table.T
