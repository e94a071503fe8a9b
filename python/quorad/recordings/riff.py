"""Reads the WAV files that libsndfile refuses, or would silently read short."""

import struct
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from quorad.errors import InputError
from quorad.recordings.raw import ByteRange, stored_bytes
from quorad.recordings.recording import Stored
from quorad.recordings.sample_type import SampleType

_TYPE_BY_TAG_AND_BITS = {
    (1, 8): "ru8",
    (1, 16): "ri16_le",
    (1, 32): "ri32_le",
    (3, 32): "rf32_le",
    (3, 64): "rf64_le",
}
_EXTENSIBLE = 0xFFFE
# What recorders leave as the length when they write to a pipe or are killed.
_UNSET_SIZES = (0, 0x7FFFF000, 0x7FFFFFFF, 0x80000000, 0xFFFFFFFF)
_REPAIR = "repair it with: sox --ignore-length OLD.wav NEW.w64"  # a WAV ends at 4 GiB
_WRAP = 1 << 32


def read_irregular_wav(path: Path) -> Stored | None:
    """Open a WAV with several data chunks, no stated length or over 4 GiB; else return None."""
    with path.open("rb") as file:
        head = file.read(12)
        if head[:4] not in (b"RIFF", b"RF64") or head[8:] != b"WAVE":
            return None
        fmt, extents, length_unset = _walk(path, file, path.stat().st_size)
    if len(fmt) < 16 or (len(extents) < 2 and not length_unset):
        return None
    tag, columns, rate, _, _, bits = struct.unpack_from("<HHIIHH", fmt)
    if tag == _EXTENSIBLE:
        tag = int.from_bytes(fmt[24:26], "little")
    name = _TYPE_BY_TAG_AND_BITS.get((tag, bits))
    if name is None or columns == 0:
        cause = f"states no length; {_REPAIR}" if length_unset else "has several data chunks"
        raise InputError(f"{path}: cannot read a {bits}-bit WAV of type {tag} that {cause}")
    if length_unset:  # a recorder that was killed may have written part of a sample
        offset, size = extents.pop()
        extents.append(ByteRange(offset, size - size % (columns * bits // 8)))
    return replace(stored_bytes(path, extents, SampleType.parse(name, path), columns), rate=rate)


def check_w64(path: Path) -> None:
    """Refuse a Wave64 file whose chunks do not end where it does."""
    position, end = 40, path.stat().st_size
    with path.open("rb") as file:
        while position < end:
            file.seek(position)
            name, size = file.read(16)[:4], int.from_bytes(file.read(8), "little")
            if size < 24 or position + size > end:
                cause = "cut short" if name == b"data" else "the header understates the length"
                raise InputError(f"{path}: {cause}, or the file is damaged at byte {position}")
            position += size + -size % 8  # chunks are padded to 8 bytes


def stated_carrier(path: Path) -> float | None:
    """Read the carrier from the auxi chunk that SDR programs write: two dates, then Hz."""
    with path.open("rb") as file:
        position, end = 12, path.stat().st_size
        while position < end and _is_chunk(file, position, end):
            name, size = _header(file, position)
            if name == b"auxi" and size >= 36:
                year, carrier = struct.unpack("<H30xI", file.read(36))
                # Some programs put XML there instead.
                if not (carrier and 1970 <= year < 2200):
                    return None
                # It has 32 bits, so 5.8 GHz wraps round; but people tune to whole kilohertz.
                return float(carrier if (carrier + _WRAP) % 1000 else carrier + _WRAP)
            if name == b"data":
                break
            position += 8 + size + size % 2
    return None


def _walk(path: Path, file: BinaryIO, end: int) -> tuple[bytes, list[ByteRange], bool]:
    """Return the format chunk, the data chunks, and whether the last had no true length."""
    fmt, long_size, position = b"", 0, 12
    extents: list[ByteRange] = []
    while position < end:
        name, size = _header(file, position)
        body = position + 8
        if name == b"data":
            size = long_size or size
            more_chunks = size == 0 and _is_chunk(file, body, end)
            if not long_size and end - body >= size + _WRAP and size not in _UNSET_SIZES:
                # Past 4 GiB the 32-bit size has wrapped round.
                wrapped = size + (end - body - size) // _WRAP * _WRAP
                if body + wrapped == end or _is_chunk(file, body + wrapped, end):
                    return fmt, [*extents, ByteRange(body, wrapped)], True
            if (
                size in _UNSET_SIZES
                and not more_chunks
                and not _ends_chunk(file, body + size, end, size)
            ):
                return fmt, [*extents, ByteRange(body, max(end - body, 0))], True
            if body + size > end:
                raise InputError(
                    f"{path}: cut short: the header promises {size} bytes of samples and "
                    f"{end - body} are there; to use those, {_REPAIR}"
                )
            extents.append(ByteRange(body, size))
        elif not _is_chunk(file, position, end):
            if extents and not name.startswith((b"ID3", b"TAG")):
                raise InputError(
                    f"{path}: the header understates the length, or the end is damaged: "
                    f"{end - position} bytes follow the stated samples; {_REPAIR}"
                )
            break
        elif name == b"fmt ":
            file.seek(body)
            fmt = file.read(min(size, 40))
        elif name == b"ds64":
            file.seek(body + 8)
            long_size = int.from_bytes(file.read(8), "little")
        position = body + size
        # A chunk of odd size should be padded, but not every writer does it.
        if size % 2 and not _is_chunk(file, position, end):
            position += 1
    return fmt, extents, False


def _ends_chunk(file: BinaryIO, position: int, end: int, size: int) -> bool:
    """Whether a size that may stand for "unknown" is the true one."""
    return size > 0 and (position == end or _is_chunk(file, position, end))


def _header(file: BinaryIO, position: int) -> tuple[bytes, int]:
    """Read the name and size of the chunk at `position`."""
    file.seek(position)
    return file.read(4), int.from_bytes(file.read(4), "little")


def _is_chunk(file: BinaryIO, position: int, end: int) -> bool:
    """Whether a plausible chunk starts here: a printable name, and a size that fits the file."""
    name, size = _header(file, position)
    return position + 8 + size <= end and all(32 <= byte < 127 for byte in name)
