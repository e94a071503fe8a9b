"""Requests for a radar's recent samples, and the replies; see docs/protocol.md."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from quorad.acquisition import Acquisition
from quorad.core.native import IQ
from quorad.protocol.fields import Fields, encode

REPLY = "capture/reply"
RING_SECONDS = 120
MAX_RING_SAMPLES = 1 << 21
MAX_REPLY_SAMPLES = 2048  # 16 kB, which even a thin link passes well within a keep-alive
_MAX_HEADER_BYTES = 2048
_MAX_ID = 32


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
        fields = Fields.decode(payload, _MAX_HEADER_BYTES)
        radar = fields.text("radar", "")
        count = fields.whole("count", 0, MAX_REPLY_SAMPLES if radar else 0)
        return cls(fields.text("id", longest=_MAX_ID), radar, fields.whole("start", 0), count)


@dataclass(frozen=True, eq=False)
class Reply:
    """Samples are numbered from the agent's start. One that was lost is NaN."""

    id: str
    boot: str
    acquisition: Acquisition
    first: int  # the oldest sample in the ring
    end: int  # one past the newest
    age: float  # seconds since the newest was taken
    peak: float  # the largest I or Q behind `samples`, before decimation; full scale is 1
    samples: IQ

    def encode(self) -> bytes:
        taken = self.acquisition
        fields = vars(self) | {"rate": taken.rate, "complex": taken.complex, **taken.tuning}
        del fields["acquisition"], fields["samples"]
        values = self.samples.astype("<c8") if taken.complex else self.samples.real.astype("<f4")
        return encode(fields) + b"\n" + values.tobytes()

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        header, _, body = payload.partition(b"\n")
        fields = Fields.decode(header, _MAX_HEADER_BYTES)
        acquisition = Acquisition(
            fields.number("rate", least=1, most=1e9),
            fields.flag("complex"),
            fields.number_or_none("carrier", 1, 1e15),
            fields.number_or_none("rx_gain", -1e3, 1e3),
            fields.number_or_none("tx_gain", -1e3, 1e3),
        )
        values = np.frombuffer(body, "<c8" if acquisition.complex else "<f4")
        if len(values) > MAX_REPLY_SAMPLES:
            raise ValueError("too many samples")
        end = fields.whole("end")
        with np.errstate(invalid="ignore"):  # a signalling NaN
            samples = values.astype(np.complex64)
        return cls(
            fields.text("id", longest=_MAX_ID),
            fields.text("boot", longest=_MAX_ID),
            acquisition,
            fields.whole("first", most=end),
            end,
            fields.number("age"),
            fields.number("peak"),
            samples,
        )
