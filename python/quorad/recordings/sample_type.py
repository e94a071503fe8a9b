"""SigMF's sample types, and how stored numbers become floats."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError

_NAME = re.compile(r"([cr])(?:([iu])(8)(?:_[lb]e)?|(f(?=32|64)|[iu](?=16|32))(\d\d)_([lb])e)")


@dataclass(frozen=True)
class SampleType:
    """How one sample is stored, as SigMF's names such as ci16_le say it."""

    component: np.dtype[Any]
    complex: bool

    @classmethod
    def parse(cls, name: str, where: object) -> Self:
        match = _NAME.fullmatch(name)
        if not match:
            raise InputError(
                f"{where}: {name!r} is not a SigMF sample type, such as cf32_le (GNU Radio), "
                "ci16_le (UHD's sc16), cu8 (RTL-SDR) or ri16_le (one real channel)"
            )
        order = ">" if match[6] == "b" else "<"
        kind, bits = match[2] or match[4], int(match[3] or match[5])
        return cls(np.dtype(f"{order}{kind}{bits // 8}"), match[1] == "c")

    def __str__(self) -> str:
        size = self.component.itemsize
        order = {"<": "_le", ">": "_be", "|": ""}[self.component.str[0]]
        return f"{'c' if self.complex else 'r'}{self.component.kind}{8 * size}{order}"

    @property
    def size(self) -> int:
        """Bytes in one sample."""
        return self.component.itemsize * (2 if self.complex else 1)

    def decode(self, data: NDArray[np.uint8]) -> NDArray[Any]:
        """Convert the bytes of whole samples to float32 or complex64, copying only if needed."""
        values = scaled(data.view(self.component))
        return values.view(np.complex64) if self.complex else values


def scaled(values: NDArray[Any]) -> NDArray[Any]:
    """Convert numbers to float32 or complex64, with an integer type's full scale at 1."""
    kind, size = values.dtype.kind, values.dtype.itemsize
    with np.errstate(over="ignore"):
        floats = values.astype(np.complex64 if kind == "c" else np.float32, copy=False)
    # No converter has 64 bits: that is only NumPy's default for whole numbers.
    if kind in "iu" and size < 8:
        floats *= np.float32(2.0 ** (1 - 8 * size))
        if kind == "u":
            floats -= np.float32(1)
    return floats
