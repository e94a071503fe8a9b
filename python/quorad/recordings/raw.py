"""Samples that lie in a file as plain bytes: raw files, and the inside of SigMF and WAV."""

import bisect
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.options import ReadOptions
from quorad.recordings.plausibility import JUDGED_BYTES, likelier_type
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
    b"\x89HDF": ".h5",
}
_UNREAD_HEADERS = {
    b"PK\3\4": "a zip archive or a workbook; unpack it, or save it as CSV",
    b"\xd0\xcf\x11\xe0": "a workbook; save it as CSV",
    b"\x1f\x8b\x08": "compressed with gzip; unpack it",
    b"TDSm": "LabVIEW's TDMS; export it as CSV",
    **dict.fromkeys((b"OggS", b"FORM", b"caff", b".snd", b"ID3\3", b"ID3\4"), "audio; make it WAV"),
}


class ByteRange(NamedTuple):
    offset: int
    size: int


def known_header(head: bytes) -> str:
    """Say what a file with these first bytes is, and what to do; empty if it may be raw."""
    renamed = {magic: f"a {end} file; rename it so" for magic, end in _HEADERS.items()}
    known = renamed | _UNREAD_HEADERS
    return next((what for magic, what in known.items() if head.startswith(magic)), "")


def refuse_known_header(path: Path) -> None:
    with path.open("rb") as file:
        if what := known_header(file.read(8)):
            raise InputError(f"{path}: this is not raw samples but {what}")


def open_raw(path: Path, options: ReadOptions) -> Stored:
    """Open a headerless file, with a warning if --format makes noise of it."""
    refuse_known_header(path)
    name, size = TYPE_BY_SUFFIX.get(path.suffix.lower(), options.format), path.stat().st_size
    if name is None:
        rate = "" if options.rate else ", and --rate HZ"
        raise InputError(f"{path}: the file does not state its sample type; {ASK_FOR_FORMAT}{rate}")
    sample_type = SampleType.parse(name, path)
    stored = stored_bytes(path, [ByteRange(0, size)], sample_type)
    if path.suffix.lower() in TYPE_BY_SUFFIX:
        return stored
    with path.open("rb") as file:
        middle = max(size - JUDGED_BYTES, 0) // 2
        file.seek(middle // 16 * 16)  # on a boundary of every sample type
        likelier = likelier_type(file.read(JUDGED_BYTES), sample_type)
    warnings = (f"as {name} it is only noise; check --format, which may be {likelier}",)
    return replace(stored, likelier_type=likelier, warnings=warnings) if likelier else stored


def stored_bytes(
    path: Path, extents: Sequence[ByteRange], sample_type: SampleType, columns: int = 1
) -> Stored:
    """Present byte ranges of a file, joined end to end, as samples of the given type."""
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
