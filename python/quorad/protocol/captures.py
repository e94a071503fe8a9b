"""Requests for a radar's recent samples, and the replies; see docs/protocol.md."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from quorad.acquisition import Tuning
from quorad.core.native import IQ
from quorad.protocol.statuses import encode

REPLY = "capture/reply"
RING_SECONDS = 120
MAX_RING_SAMPLES = 1 << 21
MAX_REPLY_SAMPLES = 2048  # 16 kB, which even a thin link passes well within a keep-alive
_MAX_HEADER_BYTES = 2048
_MAX_ID = 32
_MAX_NUMBER = 2**53


@dataclass(frozen=True)
class Request:
    """With no radar it is a roll call, which every agent answers with no samples."""

    id: str
    radar: str = ""
    start: int = 0
    count: int = 0

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = {"radar": "", "start": 0, "count": 0} | _object(payload)
        radar = _text(fields, "radar", _MAX_HEADER_BYTES)
        count = _whole(fields, "count", MAX_REPLY_SAMPLES if radar else 0)
        return cls(_text(fields, "id", _MAX_ID), radar, _whole(fields, "start"), count)


@dataclass(frozen=True, eq=False)
class Reply:
    """Samples are numbered from the agent's start. One that was lost is NaN."""

    id: str
    boot: str
    rate: float
    complex: bool
    tuning: Tuning
    first: int  # the oldest sample in the ring
    end: int  # one past the newest
    age: float  # seconds since the newest was taken
    peak: float  # the largest I or Q behind `samples`, before decimation; full scale is 1
    samples: IQ

    def encode(self) -> bytes:
        fields = vars(self) | self.tuning._asdict()
        del fields["tuning"], fields["samples"]
        values = self.samples.astype("<c8") if self.complex else self.samples.real.astype("<f4")
        return encode(fields) + b"\n" + values.tobytes()

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        header, _, body = payload.partition(b"\n")
        fields = _object(header)
        is_complex = fields.get("complex")
        if not isinstance(is_complex, bool):
            raise ValueError("complex must be true or false")
        values = np.frombuffer(body, "<c8" if is_complex else "<f4")
        if len(values) > MAX_REPLY_SAMPLES:
            raise ValueError("too many samples")
        carrier, rx_gain, tx_gain = (
            None if fields.get(key) is None else _number(fields, key, *limits)
            for key, limits in zip(Tuning._fields, [(1, 1e15), *2 * [(-1e3, 1e3)]], strict=True)
        )
        end = _whole(fields, "end")
        with np.errstate(invalid="ignore"):  # a signalling NaN
            samples = values.astype(np.complex64)
        return cls(
            _text(fields, "id", _MAX_ID),
            _text(fields, "boot", _MAX_ID),
            _number(fields, "rate", 1, 1e9),
            is_complex,
            Tuning(carrier, rx_gain, tx_gain),
            _whole(fields, "first", end),
            end,
            _number(fields, "age", 0, _MAX_NUMBER),
            _number(fields, "peak", 0, _MAX_NUMBER),
            samples,
        )


def _object(text: bytes) -> dict[str, Any]:
    try:
        fields = json.loads(text) if len(text) <= _MAX_HEADER_BYTES else None
    except RecursionError:
        fields = None
    if not isinstance(fields, dict):
        raise ValueError("not a short JSON object")
    return fields


def _text(fields: dict[str, Any], key: str, longest: int) -> str:
    value = fields.get(key)
    if not isinstance(value, str) or len(value) > longest:
        raise ValueError(f"{key} must be a short text")
    return value


def _number(fields: dict[str, Any], key: str, least: float, most: float) -> float:
    value: Any = fields.get(key)
    if type(value) not in (int, float) or not least <= value <= most:
        raise ValueError(f"{key} must be a number from {least:g} to {most:g}")
    return float(value)


def _whole(fields: dict[str, Any], key: str, most: int = _MAX_NUMBER) -> int:
    value = _number(fields, key, 0, most)
    if value % 1:
        raise ValueError(f"{key} must be a whole number")
    return int(value)
