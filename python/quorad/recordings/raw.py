"""Samples that lie in a file as plain bytes: raw files, and the inside of SigMF and WAV."""

import bisect
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.options import ReadOptions
from quorad.recordings.recording import Stored
from quorad.recordings.sample_type import SampleType

TYPE_BY_SUFFIX = {
    ".cf32": "cf32_le",
    ".cfile": "cf32_le",
    ".fc32": "cf32_le",
    ".sc16": "ci16_le",
    ".cs16": "ci16_le",
    ".cs8": "ci8",
    ".sc8": "ci8",
    ".cf64": "cf64_le",
    ".fc64": "cf64_le",
    ".cu8": "cu8",
}
UNTYPED_SUFFIXES = (".dat", ".iq", ".bin", ".raw")
ASK_FOR_FORMAT = "give --format, such as cf32_le (GNU Radio), ci16_le (UHD's sc16) or cu8"

_HEADERS = {
    b"RIFF": ".wav",
    b"RF64": ".wav",
    b"riff": ".w64",
    b"fLaC": ".flac",
    b"\x93NUMPY": ".npy",
    b"MATLAB": ".mat",
}


class ByteRange(NamedTuple):
    offset: int
    size: int


def open_raw(path: Path, options: ReadOptions) -> Stored:
    with path.open("rb") as file:
        head = file.read(8)
    for magic, suffix in _HEADERS.items():
        if head.startswith(magic):
            raise InputError(f"{path}: this is a {suffix} file, not raw samples; rename it")
    name = TYPE_BY_SUFFIX.get(path.suffix.lower(), options.format)
    if name is None:
        rate = "" if options.rate else ", and --rate HZ"
        raise InputError(f"{path}: the file does not state its sample type; {ASK_FOR_FORMAT}{rate}")
    return stored_bytes(path, [ByteRange(0, path.stat().st_size)], SampleType.parse(name, path))


def stored_bytes(
    path: Path, extents: Sequence[ByteRange], sample_type: SampleType, columns: int = 1
) -> Stored:
    """The samples that the extents hold, end to end."""
    width = sample_type.size * columns
    starts = list(accumulate((extent.size for extent in extents), initial=0))
    if starts[-1] % width:
        raise InputError(
            f"{path}: {starts[-1]} bytes are not a whole number of {width}-byte {sample_type} "
            "samples; the file is cut short or has another sample type"
        )

    def read(start: int, stop: int) -> NDArray[Any]:
        data = np.empty((stop - start) * width, np.uint8)
        position, rest = start * width, data.data
        with path.open("rb") as file:
            while rest:
                index = bisect.bisect_right(starts, position) - 1
                count = min(len(rest), starts[index + 1] - position)
                file.seek(extents[index].offset + position - starts[index])
                if file.readinto(rest[:count]) < count:
                    raise InputError(f"{path}: the file became shorter while it was being read")
                position, rest = position + count, rest[count:]
        return sample_type.decode(data).reshape(-1, columns)

    return Stored(read, starts[-1] // width, columns, sample_type.complex, sample_type=sample_type)
