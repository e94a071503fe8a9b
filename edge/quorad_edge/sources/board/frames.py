"""Decodes a board's serial line: SLIP frames with a CRC-32. docs/firmware.md gives the fields."""

import struct
import zlib
from contextlib import suppress
from enum import Enum
from typing import NamedTuple

_END = b"\xc0"
_HEADER = struct.Struct("<c?8sIId")
_LONGEST = 1024  # bytes of a frame, escapes included


class Kind(Enum):
    HEARTBEAT = b"B"
    VOTE = b"V"
    FINISHED = b"F"
    UNFIT = b"U"


MOTION = struct.Struct("<ddf?")  # start, stop, peak, continues; the message follows
SHORTAGE = struct.Struct("<II")  # bytes of memory needed, and at hand
_MIN_BODY_BYTES = {Kind.VOTE: MOTION.size, Kind.UNFIT: SHORTAGE.size}


class Frame(NamedTuple):
    kind: Kind
    recorded: bool
    model: str
    radar: int  # the CRC-32 of its name
    votes: int  # since the board started, this one included
    clock: float  # seconds of samples
    body: bytes


class Deframer:
    """Finds the frames in bytes that come in any chunking, and skips whatever is damaged."""

    def __init__(self) -> None:
        self._pending = b""

    def feed(self, data: bytes) -> list[Frame]:
        *pieces, rest = (self._pending + data).split(_END)
        self._pending = rest[:_LONGEST]
        return [frame for piece in pieces if (frame := _decode(piece))]


def _decode(piece: bytes) -> Frame | None:
    data = piece.replace(b"\xdb\xdc", _END).replace(b"\xdb\xdd", b"\xdb")
    fields, checksum = data[:-4], int.from_bytes(data[-4:], "little")
    if len(fields) >= _HEADER.size and zlib.crc32(fields) == checksum:
        kind, recorded, model, radar, votes, clock = _HEADER.unpack_from(fields)
        body = fields[_HEADER.size :]
        with suppress(ValueError):
            if len(body) >= _MIN_BODY_BYTES.get(Kind(kind), 0):
                return Frame(Kind(kind), recorded, model.hex(), radar, votes, clock, body)
    return None
