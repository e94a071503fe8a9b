"""The variables of a MATLAB file before version 7.3, through SciPy.

Each is handed to SciPy alone: it fails on a whole file for one string or table, and unpacks
without limit.
"""

import io
import math
import struct
import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import matlab

from quorad.errors import InputError
from quorad.limits import MAX_PARSED_BYTES
from quorad.recordings.named_arrays import MATLAB_NUMBERS, NamedArray, too_large

# From MathWorks' "MAT-File Format".
_HEADER = 128  # bytes
_UINT32, _MATRIX, _COMPRESSED = 6, 14, 15  # types of data element
_STRUCT_CLASS = 2  # cell arrays are class 1
_OBJECT_CLASSES = (3, 16, 17)

_PEEK = 4096  # bytes, which hold a variable's class, shape and name
_MOST_PARTS = 1_000_000  # arrays within one struct or cell, each of which takes some 300 bytes
_MOST_VARIABLES = 10_000

_Unpack = Callable[[], bytes]


def variables(path: Path, numbers_only: bool) -> Iterator[tuple[str, NamedArray]]:
    """Yield each readable variable by name, and each field of a struct as `struct.field`."""
    for (name, shape, kind), packed_size, unpack in _list_variables(path):
        size, load = math.prod(shape), partial(_load, name, unpack)
        if kind.startswith(MATLAB_NUMBERS) and not name.startswith("__"):
            yield name, NamedArray(size, load)
        elif kind == "struct" and size == 1:
            yield from _fields(name, load())
        elif (
            kind in ("struct", "cell", "char")
            and not numbers_only
            and packed_size <= MAX_PARSED_BYTES
            and size <= _MOST_PARTS
        ):
            # Text, and each field of a struct array, such as a PulsON's scans.
            value = load()
            parts = {f"{name}.{key}": value[key] for key in value.dtype.names or ()}
            for key, elements in (parts or {name: value}).items():
                yield key, NamedArray(size, partial(_stacked, elements))


def _list_variables(path: Path) -> Iterator[tuple[Any, int, _Unpack]]:
    """Yield each variable's `whosmat` entry, its size in bytes, and a function to extract it."""
    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] == 0:  # version 4 has only plain matrices
            yield from ((about, 0, path.read_bytes) for about in matlab.whosmat(file))
            return
        file.seek(0)
        header, start = file.read(_HEADER), _HEADER
        order = "<" if header.endswith(b"IM") else ">"
        for _ in range(_MOST_VARIABLES):
            file.seek(start)
            if not (tag := file.read(8)):
                return
            kind, length = struct.unpack(f"{order}II", tag)
            element = partial(_read_element, path, start, length, kind == _COMPRESSED)
            beginning = element(_PEEK)
            _, size, _, _, flags = struct.unpack_from(f"{order}5I", beginning)
            if flags & 0xFF not in _OBJECT_CLASSES:
                about = matlab.whosmat(io.BytesIO(header + beginning))[0]
                yield about, size, partial(_as_own_file, header, element, size, about[0], order)
            start += 8 + length
    raise InputError(f"over the limit of {_MOST_VARIABLES} variables; save the samples alone")


def _read_element(path: Path, start: int, length: int, compressed: bool, most: int) -> bytes:
    """Read up to `most` bytes of the data element at `start`, decompressing it if need be."""
    with path.open("rb") as file:
        file.seek(start + 8 * compressed)
        if not compressed:
            return file.read(min(8 + length, most))
        return zlib.decompressobj().decompress(file.read(min(length, 2 * most + _PEEK)), most)


def _as_own_file(
    header: bytes, element: Callable[[int], bytes], size: int, name: str, order: str
) -> bytes:
    """Return one variable as the bytes of a MAT-file of its own, unless it is too large."""
    if size > MAX_PARSED_BYTES + _PEEK:
        raise InputError(too_large(name))
    content = element(8 + size)
    # Each array within it has the tag of its flags, or else that of an empty one.
    tags = struct.pack(f"{order}II", _UINT32, 8), struct.pack(f"{order}II", _MATRIX, 0)
    array_class = struct.unpack_from(f"{order}I", content, 16)[0] & 0xFF
    is_container = array_class <= _STRUCT_CLASS
    if is_container and sum(map(content.count, tags)) > _MOST_PARTS:
        raise InputError(f"{name} holds over {_MOST_PARTS:,} arrays; save the samples alone")
    return header + content


def _load(name: str, unpack: _Unpack) -> Any:
    """Load a variable, giving each array the type of its MATLAB class.

    MATLAB stores doubles that are whole as narrow integers, which would otherwise be scaled.
    """
    file = io.BytesIO(unpack())
    value = matlab.loadmat(file, variable_names=[name])[name]
    arrays = list(_leaves(value))
    if 8 * sum(array.size for array in arrays) > MAX_PARSED_BYTES:
        raise InputError(too_large(name))
    if not any(array.dtype.kind in "iu" for array in arrays):
        return value
    with warnings.catch_warnings(action="ignore"):  # mat_dtype warns that it drops imaginary parts
        typed = matlab.loadmat(file, variable_names=[name], mat_dtype=True)[name]
    return _with_imaginary_parts(typed, value)


def _parts(value: Any) -> list[NDArray[Any]]:
    """The object arrays within a struct (one a field) or a cell array (itself)."""
    if not isinstance(value, np.ndarray) or isinstance(value, matlab.MatlabOpaque):
        return []
    if value.dtype.names:
        return [value[key] for key in value.dtype.names]
    return [value] if value.dtype.hasobject else []


def _leaves(value: Any) -> Iterator[NDArray[Any]]:
    """Yield every plain array within nested structs and cells."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield value
    for part in _parts(value):
        for element in part.flat:
            yield from _leaves(element)


def _with_imaginary_parts(typed: Any, stored: Any) -> Any:
    """Put the complex arrays of `stored` back into `typed`, which lost their imaginary parts."""
    for into, part in zip(_parts(typed), _parts(stored), strict=True):
        for index in np.ndindex(part.shape):
            into[index] = _with_imaginary_parts(into[index], part[index])
    return stored if isinstance(stored, np.ndarray) and stored.dtype.kind == "c" else typed


def _stacked(elements: NDArray[Any]) -> NDArray[Any]:
    return np.stack([np.squeeze(element) for element in elements.flat])


def _fields(name: str, value: Any) -> Iterator[tuple[str, NamedArray]]:
    """Yield the numeric fields of a scalar struct, at any depth, under dotted names."""
    if not isinstance(value, np.ndarray) or isinstance(value, matlab.MatlabOpaque):
        return
    if value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _fields(f"{name}.{field}", value[field].item())
    elif value.dtype.kind in "iufc":
        yield name, NamedArray(value.size, lambda: value)
