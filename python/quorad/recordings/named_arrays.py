"""The named arrays of an .npy, .npz or .mat file, each loaded when asked for."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tokenize import TokenError
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES, MAX_UNPACKED_BYTES
from quorad.recordings.sample_type import scaled

_NUMBERS = ("double", "single", "int", "uint")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError, MemoryError, NotImplementedError),
    *(ValueError, TypeError, LookupError, EOFError, OSError),
)


class NamedArray(NamedTuple):
    size: int  # values in a MATLAB file, bytes in NumPy's
    load: Callable[[], NDArray[Any]]


NamedArrays = dict[str, NamedArray]
_Named = Iterator[tuple[str, NamedArray]]


def open_arrays(path: Path, numbers_only: bool = False) -> NamedArrays:
    """A MATLAB struct's fields are named as there: capture.iq."""
    readers: dict[str, Callable[[Path], _Named]] = {
        ".npy": _npy,
        ".npz": _npz,
        ".mat": partial(_mat, numbers_only=numbers_only),
    }
    if path.suffix.lower() not in readers:
        raise InputError("arrays are read from .npy, .npz or .mat")
    if not path.is_file():
        raise InputError("no such file")

    def load(name: str, array: NamedArray) -> NDArray[Any]:
        if path.suffix.lower() == ".mat" and array.size * 8 > MAX_PARSED_BYTES:
            raise InputError(_too_large(name))
        with _whole(path, name):
            return array.load()

    with _whole(path):
        arrays = dict(readers[path.suffix.lower()](path))
    return {name: a._replace(load=partial(load, name, a)) for name, a in arrays.items()}


@contextmanager
def _whole(path: Path, name: str = "") -> Iterator[None]:
    try:
        yield
    except (InputError, PermissionError):
        raise
    except _DAMAGE as error:
        kind = "MATLAB" if path.suffix.lower() == ".mat" else path.suffix
        member = name and f": {name!r} is not a whole array of numbers or of text"
        raise InputError(f"not a whole {kind} file{member} ({error})") from None


def _too_large(name: str) -> str:
    return (
        f"{name} is over the limit of {MAX_PARSED_BYTES // 8} values for MATLAB files; "
        "save it as .npy, which has no limit"
    )


def _npy(path: Path) -> _Named:
    yield "array", NamedArray(path.stat().st_size, partial(np.lib.format.open_memmap, path, "r"))


def _npz(path: Path) -> _Named:
    def load(member: zipfile.ZipInfo) -> NDArray[Any]:
        if member.file_size > MAX_UNPACKED_BYTES:
            raise InputError(f"{member.filename} is over {MAX_UNPACKED_BYTES >> 30} GiB; split it")
        with zipfile.ZipFile(path) as archive, archive.open(member) as file:
            return np.lib.format.read_array(file, allow_pickle=False)

    with zipfile.ZipFile(path) as archive:
        members = archive.infolist()
    for member in members:
        name = member.filename.removesuffix(".npy")
        yield name, NamedArray(member.file_size, partial(load, member))


def _mat(path: Path, numbers_only: bool) -> _Named:
    from scipy.io import matlab

    def load(name: str) -> Any:
        with path.open("rb") as file:
            return matlab.loadmat(file, variable_names=[name])[name]

    with path.open("rb") as file:
        try:
            is_hdf5 = matlab.matfile_version(file)[0] == 2  # v7.3
            listed = [] if is_hdf5 else matlab.whosmat(file)
        except matlab.MatReadError as error:
            raise ValueError(error) from None
    if is_hdf5:
        yield from _hdf5_variables(path)
    parsable = path.stat().st_size <= MAX_PARSED_BYTES
    for name, shape, kind in listed:
        size = math.prod(shape)
        if kind.startswith(_NUMBERS):
            yield name, NamedArray(size, partial(load, name))
        elif kind == "struct" and size == 1:
            if not parsable:
                raise InputError(_too_large(name))
            yield from _fields(name, load(name))
        elif kind in ("struct", "cell", "char") and parsable and not numbers_only:
            # Text, and each field of a struct array, such as a PulsON's scans.
            value = load(name)
            parts = {f"{name}.{key}": value[key] for key in value.dtype.names or ()}
            for key, elements in (parts or {name: value}).items():
                yield key, NamedArray(size, partial(_stacked, elements))


def _stacked(elements: NDArray[Any]) -> NDArray[Any]:
    return np.stack([np.squeeze(element) for element in elements.flat])


def _fields(name: str, value: Any) -> _Named:
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind in "iufc":
        yield name, NamedArray(value.size, lambda: value)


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
                yield name.replace("/", "."), NamedArray(entry.size, partial(load, name))
