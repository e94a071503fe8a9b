"""The named arrays of an .npy, .npz or .mat file, each loaded when asked for."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import matlab

from quorad.datasets.npz_arrays import read_array
from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES, MAX_UNPACKED_BYTES
from quorad.recordings.matlab import is_hdf5, numeric_variables

Arrays = dict[str, Callable[[], NDArray[Any]]]
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, matlab.MatReadError, TokenError),
    *(ValueError, TypeError, LookupError, EOFError, OSError, NotImplementedError),
)


def open_arrays(path: Path) -> Arrays:
    readers = {".npy": _npy, ".npz": _npz, ".mat": _mat}
    if path.suffix.lower() not in readers:
        raise InputError("sweeps and range profiles are read from .npy, .npz or .mat")
    if not path.is_file():
        raise InputError("no such file")

    def load(loader: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        with _whole(path):
            return loader()

    with _whole(path):
        loaders = readers[path.suffix.lower()](path)
    return {name: partial(load, loader) for name, loader in loaders.items()}


@contextmanager
def _whole(path: Path) -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError):
        raise
    except _DAMAGE as error:
        raise InputError(f"not a whole {path.suffix} file ({error})") from None


def _npy(path: Path) -> Arrays:
    return {"array": partial(np.lib.format.open_memmap, path, mode="r")}


def _npz(path: Path) -> Arrays:
    def load(member: zipfile.ZipInfo) -> NDArray[Any]:
        if member.file_size > MAX_UNPACKED_BYTES:
            raise InputError(f"{member.filename} is over {MAX_UNPACKED_BYTES >> 30} GiB; split it")
        with zipfile.ZipFile(path) as archive:
            return read_array(archive, member)

    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    return {member.filename.removesuffix(".npy"): partial(load, member) for member in members}


def _mat(path: Path) -> Arrays:
    def load(name: str, size: int, loader: Callable[[], NDArray[Any]]) -> NDArray[Any]:
        if size * 8 > MAX_PARSED_BYTES:
            raise InputError(f"{name} has over {MAX_PARSED_BYTES // 8} values; save it as .npy")
        return loader()

    variables = numeric_variables(path).items()
    arrays: Arrays = {name: partial(load, name, *variable) for name, variable in variables}
    return arrays if is_hdf5(path) else arrays | _records_and_texts(path)


def _records_and_texts(path: Path) -> Arrays:
    """Text, and each field of a struct array, such as a PulsON's scans, stacked by element."""

    def stacked(elements: NDArray[Any]) -> NDArray[Any]:
        return np.stack([np.squeeze(element) for element in elements.flat])

    kinds = ("struct", "cell", "char")
    names = [name for name, _, kind in matlab.whosmat(str(path)) if kind in kinds]
    if not names or path.stat().st_size > MAX_PARSED_BYTES:
        return {}
    values = matlab.loadmat(str(path), variable_names=names)
    arrays: Arrays = {}
    for name in names:
        value = values[name]
        if not value.dtype.names:
            arrays[name] = partial(stacked, value)
        elif value.size > 1:
            arrays |= {f"{name}.{key}": partial(stacked, value[key]) for key in value.dtype.names}
    return arrays
