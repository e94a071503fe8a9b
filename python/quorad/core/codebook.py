"""Pyramid vector quantisation of probabilities."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.native import INSTRUCTION_SETS, Doubles, as_numbers, as_whole, ffi, lib, simd
from quorad.errors import InputError
from quorad.limits import MAX_BITS, MAX_CLASSES


def fewest_bits(classes: int, spare: int = 0) -> int:
    """The bits that give each class, and each spare index, one codeword."""
    classes = as_whole("classes", classes, 2, MAX_CLASSES)
    spare = as_whole("spare", spare, 0, 2**MAX_BITS - classes)
    return (classes + spare - 1).bit_length()


class Codebook:
    """Probabilities as whole multiples of 1/k, with k as large as `bits` allow.

    The `size` codewords have the indices from 0; `spare` more indices stay free after them.
    """

    def __init__(self, classes: int, bits: int, spare: int = 0) -> None:
        least = fewest_bits(classes, spare)
        self.classes, self.spare = int(classes), int(spare)
        self.bits = as_whole(f"bits for {classes} classes", bits, least, MAX_BITS)
        self._book = ffi.new("quorad_codebook *")
        lib.quorad_codebook_init(self._book, classes, bits, spare)
        self._book.simd = INSTRUCTION_SETS[simd()]
        self.k: int = self._book.k
        self.size: int = self._book.size

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.classes, self.bits, self.spare)

    def __repr__(self) -> str:
        return f"Codebook(classes={self.classes}, bits={self.bits}, spare={self.spare})"

    def encode(self, p: ArrayLike) -> Any:
        """The index of the nearest codeword: an int for [classes], an array for [..., classes]."""
        rows = as_numbers("probabilities", p, np.float64)
        if rows.shape[-1:] != (self.classes,):
            raise InputError(f"expected {self.classes} probabilities a row, not shape {rows.shape}")
        indices = np.empty(rows.shape[:-1], np.uint32)
        source, target = ffi.from_buffer("double[]", rows), ffi.from_buffer("uint32_t[]", indices)
        if not lib.quorad_encode(self._book, source, indices.size, target):
            raise InputError("probabilities must be finite, not negative and not all zero")
        return indices if indices.ndim else int(indices)

    def decode(self, index: ArrayLike) -> Doubles:
        """The probabilities of one index or of an array of them."""
        given = np.asarray(index)
        if given.size and not (
            given.dtype.kind in "iu" and given.min() >= 0 and given.max() < self.size
        ):
            raise InputError(f"an index must be a whole number from 0 to {self.size - 1}")
        indices = np.asarray(given, np.uint32, order="C")
        rows = np.empty((*indices.shape, self.classes))
        source, target = ffi.from_buffer("uint32_t[]", indices), ffi.from_buffer("double[]", rows)
        lib.quorad_decode(self._book, source, indices.size, target)
        return rows


class WinnerCodebook(Codebook):
    """Reserves a pulse for the likeliest class, so that a vote keeps it as its only winner."""

    def encode(self, p: ArrayLike) -> Any:
        rows = np.array(p, np.float64, order="C")
        count = rows.size // self.classes
        lib.quorad_keep_winner(self._book, ffi.from_buffer("double[]", rows), count)
        return super().encode(rows)


class OneClassCodebook(Codebook):
    """One codeword: such a vote says only whether the motion is known."""

    def __init__(self, bits: int) -> None:
        self.classes, self.bits, self.spare, self.k, self.size = 1, bits, 1, 1, 1

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.bits,)

    def encode(self, p: ArrayLike) -> Any:
        return np.zeros(np.shape(p)[:-1], np.uint32)

    def decode(self, index: ArrayLike) -> Doubles:
        return np.ones((*np.shape(index), 1))


def codebook_for(classes: int, bits: int, spare: bool, keeps_winner: bool) -> Codebook | None:
    """The codebook for a radar's votes, or None if it has no bits."""
    if bits and classes == 1:
        return OneClassCodebook(bits)
    kind = WinnerCodebook if keeps_winner else Codebook
    return kind(classes, bits, int(spare)) if bits else None
