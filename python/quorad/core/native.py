"""The compiled module, the instruction set in use, and the passing of arrays to C."""

import dataclasses
import functools
import inspect
import math
import numbers
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad._core import ffi, lib
from quorad.errors import InputError

__all__ = ["ffi", "lib"]

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Reals = NDArray[np.floating[Any]]
IQ = NDArray[np.complex64]
Signal = NDArray[Any]  # IQ, or a stream of frames with time as its first axis
Record = TypeVar("Record")

INSTRUCTION_SETS = {
    "scalar": lib.QUORAD_SCALAR,
    "neon": lib.QUORAD_NEON,
    "avx2": lib.QUORAD_AVX2,
    "avx512": lib.QUORAD_AVX512,
}
_CACHE_LINE = 64
_FLOATS = ffi.typeof("float[]")


@functools.cache
def available_simd() -> tuple[str, ...]:
    """The instruction sets that this machine can run, the fastest last."""
    return tuple(name for name, code in INSTRUCTION_SETS.items() if lib.quorad_simd_available(code))


def simd() -> str:
    """The instruction set that new objects use: the fastest, or the one QUORAD_SIMD names."""
    name = os.environ.get("QUORAD_SIMD") or available_simd()[-1]
    if name not in available_simd():
        raise InputError(f"QUORAD_SIMD={name}: this machine runs {', '.join(available_simd())}")
    return name


class Native:
    """An object of the core, in memory that this one owns."""

    def __init__(self, size: int, init: Any, *arguments: Any) -> None:
        self._memory = np.empty(size, np.uint8)
        self._arguments = arguments  # C may keep pointers into them
        self.pointer = size and init(
            ffi.from_buffer(self._memory), *arguments, INSTRUCTION_SETS[simd()]
        )
        if not self.pointer:
            raise InputError(f"a setting is out of range for {init.__name__}")


def floats(array: NDArray[Any]) -> Any:
    """A C pointer into a contiguous float32 or complex64 array."""
    return ffi.from_buffer(_FLOATS, array)


@contextmanager
def as_takes(values: NDArray[Any]) -> Iterator[Any]:
    """The core's view of complex64 [take, sample], or of float32 [take, kind, frame, bin]."""
    if not values[0].flags.c_contiguous or values.strides[0] < 0:
        values = np.ascontiguousarray(values)
    start, length = ffi.cast("float *", values.ctypes.data), values.shape[values.ndim // 2]
    yield start, len(values), length, values.strides[0] // ffi.sizeof("float")


def as_whole(name: str, value: Any, least: int, most: int) -> int:
    """Checks a whole number's range, and returns a Python int, which cannot wrap around."""
    if not (isinstance(value, numbers.Integral) and least <= int(value) <= most):
        raise InputError(f"{name} must be a whole number from {least} to {most}, not {value!r}")
    return int(value)


def as_numbers(name: str, values: ArrayLike, dtype: type[np.generic]) -> NDArray[Any]:
    """Converts to a contiguous array. Refuses to parse text or to drop an imaginary part."""
    try:
        return np.asarray(values).astype(dtype, "C", casting="same_kind", copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from None


def as_iq(iq: ArrayLike) -> IQ:
    """The samples as C takes them; a contiguous complex64 array is not copied."""
    samples = as_numbers("iq", iq, np.complex64)
    if samples.ndim != 1:
        raise InputError(f"iq must be one row of samples, not an array of shape {samples.shape}")
    return samples


def as_frames(frames: ArrayLike, values: int) -> Floats:
    """Checks frames [frame, (kind,) bin], and flattens them to [frame, value]."""
    array = as_numbers("frames", frames, np.float32)
    if array.ndim < 2 or math.prod(array.shape[1:]) != values:
        raise InputError(f"each frame must hold {values} values; these have shape {array.shape}")
    return array.reshape(-1, values)


def to_struct(name: str, record: Any) -> Any:
    """A pointer to the C struct whose fields the dataclass mirrors."""
    return ffi.new(f"{name} *", dataclasses.asdict(record))


def from_struct(kind: type[Record], struct: Any) -> Record:
    return kind(**{name: getattr(struct, name) for name in inspect.get_annotations(kind)})


def aligned_bytes(size: int, at: int = 0) -> NDArray[np.uint8]:
    """Memory whose byte `at` begins a cache line: loads that straddle two cost twice as much."""
    memory = np.empty(size + _CACHE_LINE, np.uint8)
    start = -(memory.ctypes.data + at) % _CACHE_LINE
    return memory[start : start + size]
