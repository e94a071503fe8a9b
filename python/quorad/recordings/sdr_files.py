"""What SDR programs say about their samples: in a header of their own, or in the file's name."""

import re
import struct
import zlib
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad.recordings.raw import ByteRange, stored_bytes
from quorad.recordings.recording import GUESSED, StatedRate, Stored
from quorad.recordings.sample_type import SampleType

_SDRANGEL = struct.Struct("<IQQIII")  # rate, carrier, time, bits, filler, CRC of the rest
_GQRX = re.compile(r"gqrx_\d{8}_\d{6}_(?P<carrier>\d{1,12})_(?P<rate>\d{1,10})_fc")
_CARRIER_IN_NAME = re.compile(r"_(\d{1,12})(k?)Hz[_.]")  # SDR++, SDR#, HDSDR and SDRuno

# GNU Radio's header is a serialised dictionary (pmt_serial_tags.h), whose keys are fixed.
_GNU_RADIO = re.compile(rb"[\x07\x09]\x07\x02\0.(?:strt|version)", re.DOTALL)
_GNU_RADIO_SIZE = 149  # bytes, before the tags that follow it
_GNU_RADIO_TYPES = {0: "i8", 1: "i16_le", 2: "i32_le", 3: "i32_le", 5: "f32_le", 6: "f64_le"}
_MOST_TAG_BYTES, _MOST_SEGMENTS = 1 << 16, 1_000_000


def open_described(path: Path) -> Stored | None:
    """Open a file of SDRangel, GQRX or GNU Radio's File Meta Sink; return None for others."""
    with path.open("rb") as file:
        head = file.read(_SDRANGEL.size)
    detached = path.with_name(f"{path.name}.hdr")
    if _GNU_RADIO.match(head) and path.suffix.lower() == ".hdr":
        return _gnu_radio(path.with_suffix(""), path)
    if _GNU_RADIO.match(head):
        return _gnu_radio(path, path)
    if detached.is_file():
        with detached.open("rb") as file:
            if _GNU_RADIO.match(file.read(_SDRANGEL.size)):
                return _gnu_radio(path, detached)
    if len(head) == _SDRANGEL.size and zlib.crc32(head[:-4]) == _SDRANGEL.unpack(head)[-1]:
        return _sdrangel(path, head)
    if path.suffix.lower() == ".sdriq":
        raise InputError(f"{path}: the header is damaged, so the rate and sample size are unknown")
    if named := _GQRX.search(path.name):
        whole = [ByteRange(0, path.stat().st_size)]
        return replace(
            stored_bytes(path, whole, SampleType.parse("cf32_le", path)),
            **StatedRate(float(named["rate"]), "its name", GUESSED).fields(),
            acquisition=Acquisition(carrier=float(named["carrier"]) or None),
        )
    return None


def carrier_in_name(path: Path, rate: float | None) -> float | None:
    """Find a carrier of 1 MHz or more in the file's name, passing over the sample rate."""
    stated = (int(hz) * (1e3 if k else 1.0) for hz, k in _CARRIER_IN_NAME.findall(path.name))
    return next((hz for hz in stated if hz >= 1e6 and hz != rate), None)


def _sdrangel(path: Path, head: bytes) -> Stored:
    rate, carrier, _, bits, _, _ = _SDRANGEL.unpack(head)
    if bits not in (16, 24):
        raise InputError(f"{path}: the header states {bits}-bit samples, not 16 or 24")
    sample_type = SampleType.parse("ci16_le" if bits == 16 else "ci32_le", path)
    stored = stored_bytes(
        path, [ByteRange(len(head), path.stat().st_size - len(head))], sample_type
    )

    gain = 1 if bits == 16 else 256  # 24-bit samples lie in the low bits of 32

    def read(start: int, stop: int) -> NDArray[Any]:
        return np.asarray(stored.read(start, stop) * gain)

    return replace(stored, read=read, rate=rate, acquisition=Acquisition(carrier=carrier or None))


class _Segment(NamedTuple):
    extent: ByteRange
    form: tuple[int, bool, int, float]  # the type's number, complex, an item's bytes, the rate
    seconds: float
    carrier: float | None


def _gnu_radio(path: Path, headers: Path) -> Stored:
    """Open a File Meta Sink's output, which is a series of segments with a header each.

    `headers` is `path` itself if each header stands before its samples, or else the .hdr file.
    """
    segments: list[_Segment] = []
    inline = headers == path
    position, offset, end = 0, 0, path.stat().st_size  # of the next header, and of its samples
    with headers.open("rb") as file:
        while len(segments) < _MOST_SEGMENTS and len(head := file.read(_GNU_RADIO_SIZE)):
            length = _value(headers, head, "strt", "xQ")
            if not _GNU_RADIO_SIZE <= length <= _MOST_TAG_BYTES:
                raise InputError(f"{headers}: GNU Radio's header at byte {position} is damaged")
            if inline:
                offset = min(offset + length, end)
            # A flowgraph that is killed leaves its last segment's size at 0.
            size = _value(headers, head, "bytes", "xQ")
            tags = file.read(length - len(head))
            if not size and not _GNU_RADIO.match(file.read(_SDRANGEL.size)):
                size = end - offset
            extent = ByteRange(offset, min(size, end - offset))
            segments.append(_segment(headers, head + tags, extent))
            offset += extent.size
            position = offset if inline else position + length
            file.seek(position)
    segments = [segment for segment in segments if segment.extent.size] or segments[:1]
    kind, is_complex, item, rate = segments[0].form
    name = _GNU_RADIO_TYPES.get(kind)
    sample_type = SampleType.parse(f"{'c' if is_complex else 'r'}{name}", path) if name else None
    if not sample_type or item < 1 or item % sample_type.size:
        raise InputError(f"{headers}: GNU Radio's type {kind} of {item} bytes cannot be read")
    if offset < end or len({segment.form for segment in segments}) > 1:
        raise InputError(
            f"{headers}: the segments differ in type or rate, or do not cover the file"
        )
    stored = stored_bytes(path, [s.extent for s in segments], sample_type, item // sample_type.size)
    ends = accumulate(segment.extent.size // item for segment in segments)
    breaks, retunings = [], []
    for at, (earlier, later) in zip(ends, pairwise(segments), strict=False):
        lost_samples = (later.seconds - earlier.seconds) * rate - earlier.extent.size / item
        if abs(lost_samples) > 2:  # allows for rounding in the time stamps
            breaks.append(at)
        if earlier.carrier and later.carrier != earlier.carrier:
            retunings.append(at)
    return replace(
        stored,
        # The block's default rate is 1, which many leave.
        **(StatedRate(rate, "its header").fields() if rate != 1 else {}),
        acquisition=Acquisition(carrier=segments[0].carrier),
        breaks=tuple(breaks),
        retuned_at=min(retunings, default=None),
    )


def _segment(path: Path, header: bytes, extent: ByteRange) -> _Segment:
    """Parse one segment's header."""
    form = (
        _value(path, header, "type", "xi"),
        _value(path, header, "cplx", "B") == 0,
        _value(path, header, "size", "xi"),
        _value(path, header, "rx_rate", "xd"),
    )
    seconds = _value(path, header, "rx_time", "6xQ") + _value(path, header, "rx_time", "15xd")
    carrier = _value(path, header, "rx_freq", "xd") if b"\7rx_freq\4" in header else 0
    return _Segment(extent, form, seconds, carrier if 0 < carrier < 1e12 else None)


def _value(path: Path, header: bytes, key: str, layout: str) -> Any:
    """Read the value of `key` from a GNU Radio header.

    `layout` is a `struct` format for what follows the key: a tag of one byte, then the value.
    """
    _, _, rest = header.partition(struct.pack(">BH", 2, len(key)) + key.encode())
    if len(rest) < struct.calcsize(f">{layout}"):
        raise InputError(
            f"{path}: a header of GNU Radio's is damaged or cut short: it has no {key}"
        )
    return struct.unpack_from(f">{layout}", rest)[0]
