"""The named arrays of an .npy, .npz, MATLAB or HDF5 file, each loaded when asked for."""

import math
import struct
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

HDF5_SUFFIXES = (".h5", ".hdf5", ".hdf")
MATLAB_NUMBERS = ("double", "single", "int", "uint")
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, TokenError, MemoryError, NotImplementedError),
    *(ValueError, TypeError, LookupError, EOFError, OSError, struct.error, RuntimeError),
)


class NamedArray(NamedTuple):
    size: int  # values in a MATLAB or HDF5 file, bytes in NumPy's
    load: Callable[[], NDArray[Any]]


NamedArrays = dict[str, NamedArray]
_Named = Iterator[tuple[str, NamedArray]]


def open_arrays(path: Path, numbers_only: bool = False) -> NamedArrays:
    """List a file's arrays by name, without loading them.

    A struct's fields are named as in MATLAB: capture.iq. `numbers_only` leaves out MATLAB's text,
    cell arrays and struct arrays.
    """
    readers: dict[str, Callable[[Path], _Named]] = {
        ".npy": _npy,
        ".npz": _npz,
        ".mat": partial(_mat, numbers_only=numbers_only),
        **dict.fromkeys(HDF5_SUFFIXES, _hdf5),
    }
    if path.suffix.lower() not in readers:
        raise InputError("arrays are read from .npy, .npz, .mat or .h5")
    if not path.is_file():
        raise InputError("no such file")

    def load(name: str, array: NamedArray) -> NDArray[Any]:
        if path.suffix.lower() not in (".npy", ".npz") and array.size * 8 > MAX_PARSED_BYTES:
            raise InputError(too_large(name))
        with _reporting_damage(path, name):
            return array.load()

    with _reporting_damage(path):
        arrays = dict(readers[path.suffix.lower()](path))
    return {name: a._replace(load=partial(load, name, a)) for name, a in arrays.items()}


@contextmanager
def _reporting_damage(path: Path, name: str = "") -> Iterator[None]:
    """Turn whatever a library raises on a damaged file into an `InputError`."""
    try:
        yield
    except (InputError, PermissionError):
        raise
    except _DAMAGE as error:
        kind = "MATLAB" if path.suffix.lower() == ".mat" else path.suffix
        member = name and f": {name!r} is not a whole array of numbers or of text"
        raise InputError(f"not a whole {kind} file{member} ({error})") from None


def too_large(name: str) -> str:
    """The message for a variable that is over the size limit."""
    return (
        f"{name} is over the limit of {MAX_PARSED_BYTES // 8} values for MATLAB and HDF5 files; "
        "save it as .npy, which has no limit"
    )


def _npy(path: Path) -> _Named:
    yield "array", NamedArray(path.stat().st_size, partial(np.lib.format.open_memmap, path, "r"))


def npz_shape(path: Path, member: str) -> tuple[int, ...]:
    """Read an array's shape from its header, without unpacking the array."""
    with _reporting_damage(path, member.removesuffix(".npy")), zipfile.ZipFile(path) as archive:
        name = member if member in archive.namelist() else f"{member}.npy"
        with archive.open(name) as file:
            if np.lib.format.read_magic(file) == (1, 0):
                shape, _, _ = np.lib.format.read_array_header_1_0(file)
            else:
                shape, _, _ = np.lib.format.read_array_header_2_0(file)
            return tuple(shape)


def _npz(path: Path) -> _Named:
    def load(member: zipfile.ZipInfo) -> NDArray[Any]:
        # Narrow numbers become floats of 4 bytes.
        as_floats = 4 * math.prod(npz_shape(path, member.filename))
        if max(member.file_size, as_floats) > MAX_UNPACKED_BYTES:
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

    from quorad.recordings import mat_file

    try:
        with path.open("rb") as file:
            is_hdf5 = matlab.matfile_version(file)[0] == 2  # v7.3
        yield from (
            _hdf5(path, of_matlab=True) if is_hdf5 else mat_file.variables(path, numbers_only)
        )
    except matlab.MatReadError as error:
        raise ValueError(error) from None


def _hdf5(path: Path, of_matlab: bool = False) -> _Named:
    """Yield the numeric datasets, and each scalar attribute as `owner.attribute`."""
    import h5py

    def load(name: str) -> Any:
        with h5py.File(path) as file:
            values = np.asarray(file[name][()])
        if parts := values.dtype.names:
            values = scaled(values[parts[0]]) + 1j * scaled(values[parts[1]])
        return values.T if of_matlab else values

    with h5py.File(path) as file:
        names = ["/"]
        file.visit(names.append)
        for name in (name for name in names if not name.startswith("#")):
            entry, dotted = file[name], name.replace("/", ".")
            if isinstance(entry, h5py.Dataset) and _holds_numbers(entry, of_matlab):
                # A chunk is unpacked whole, however little of it is used.
                if math.prod(entry.chunks or ()) * entry.dtype.itemsize > MAX_PARSED_BYTES:
                    raise InputError(too_large(dotted))
                yield dotted, NamedArray(entry.size, partial(load, name))
            for key in () if of_matlab else entry.attrs:
                about = entry.attrs.get_id(key)
                if about.shape in ((), (1,)) and about.dtype.kind in "iuf":
                    value = partial(np.array, entry.attrs[key])
                    yield f"{dotted}.{key}".lstrip("."), NamedArray(1, value)


def _holds_numbers(dataset: Any, of_matlab: bool) -> bool:
    """Whether a dataset is numeric and stored in this file; HDF5 lets it point to any other."""
    if dataset.external or dataset.is_virtual or not dataset.size:
        return False
    if of_matlab:
        kind = np.bytes_(dataset.attrs.get("MATLAB_class", b"")).decode()
        return kind.startswith(MATLAB_NUMBERS) and "MATLAB_empty" not in dataset.attrs
    parts = [dataset.dtype[name].kind for name in dataset.dtype.names or ()]
    return dataset.dtype.kind in "iufc" or (len(parts) == 2 and set(parts) <= set("iuf"))
