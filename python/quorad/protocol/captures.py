"""Requests for a radar's recent samples, and the replies; see docs/protocol.md."""

import math
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np

from quorad.acquisition import Acquisition, Span
from quorad.core.native import Signal
from quorad.limits import MAX_WINDOW
from quorad.protocol.fields import MAX_AMOUNT, Fields, encode

REPLY = "capture/reply"
RING_SECONDS = 120  # time to notice a missed motion and fetch it with `quorad record --last`
MAX_RING_SAMPLES = 1 << 21  # 16 MB of I/Q
MAX_REPLY_SAMPLES = 2048  # 16 kB, which even a thin link passes well within a keep-alive
_MAX_HEADER_BYTES = 2048
_MAX_ID = 32


def fitting(acquisition: Acquisition, samples: int) -> int:
    """Convert a limit in I/Q samples to a count of this radar's samples or frames."""
    return 2 * samples // max(acquisition.floats, 2)


def blank(acquisition: Acquisition, count: int, value: float = math.nan) -> Signal:
    """Make `count` samples or frames of one value; by default NaN, which marks them as lost."""
    if acquisition.frame:
        return np.full((count, *acquisition.frame), value, np.float32)
    return np.full(count, value, np.complex64)


@dataclass(frozen=True)
class Request:
    """Asks a radar for `count` samples from number `start`.

    With no radar it is a roll call, which every agent answers with no samples. With a `boot` it is
    for the motion kept from `reach` seconds around `at` on that run's clock.
    """

    id: str
    radar: str = ""
    start: int = 0
    count: int = 0
    boot: str = ""
    at: float = 0.0
    reach: float = 0.0
    erase: bool = False  # all kept motions

    def encode(self) -> bytes:
        return encode({key: value for key, value in asdict(self).items() if value or key == "id"})

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload, _MAX_HEADER_BYTES)
        radar = fields.text("radar", "")
        count = fields.whole("count", 0, MAX_REPLY_SAMPLES if radar else 0)
        return cls(
            id=fields.text("id", longest=_MAX_ID),
            radar=radar,
            start=fields.whole("start", 0),
            count=count,
            boot=fields.text("boot", "", _MAX_ID),
            at=fields.number("at", 0.0, -MAX_AMOUNT),
            reach=fields.number("reach", 0.0),
            erase=fields.flag("erase", False),
        )


@dataclass(frozen=True)
class Heard:
    """Fusion's request that a radar keep a motion which it may not have kept by itself."""

    at: float  # its middle, on that radar's clock
    reach: float  # seconds to each side
    named: bool  # whether the site gave it a class

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload, _MAX_HEADER_BYTES)
        reach = fields.number("reach", most=RING_SECONDS)
        return cls(fields.number("at", least=-MAX_AMOUNT), reach, fields.flag("named"))


@dataclass(frozen=True, eq=False)
class Reply:
    """A run of a radar's samples, numbered from the agent's start. One that was lost is NaN."""

    id: str
    boot: str
    acquisition: Acquisition
    first: int  # the oldest sample in the ring
    end: int  # one past the newest
    age: float  # seconds since the newest was taken
    peak: float  # the largest I or Q behind `samples`, before decimation; full scale is 1
    samples: Signal  # or frames, as [frame, kind, bin]

    def encode(self) -> bytes:
        taken = self.acquisition
        fields = vars(self) | {"rate": taken.rate, "complex": taken.complex, **taken.tuning}
        del fields["acquisition"], fields["samples"]
        if taken.frame:
            span = taken.span and list(map(float, taken.span))
            fields |= {"kinds": taken.frame[0], "bins": taken.frame[1], "span": span}
        values = self.samples.astype("<c8") if taken.complex else self.samples.real.astype("<f4")
        return encode(fields) + b"\n" + values.tobytes()

    @classmethod
    def decode(cls, payload: bytes, most: int = MAX_REPLY_SAMPLES) -> Self:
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
        if bins := fields.whole("bins", 0, MAX_WINDOW):
            frame, span = (fields.whole("kinds", 1), bins), fields.values.get("span")
            acquisition = replace(
                acquisition, frame=frame, span=None if span is None else Span.read(span)
            )
            if acquisition.complex or not 0 < acquisition.floats <= MAX_WINDOW:
                raise ValueError("no such frames")
        values = np.frombuffer(body, "<c8" if acquisition.complex else "<f4")
        if len(values) > (2 * most if bins else most):
            raise ValueError("too many samples")
        end = fields.whole("end")
        with np.errstate(invalid="ignore"):  # a signalling NaN
            samples = values.reshape(-1, *frame).copy() if bins else values.astype(np.complex64)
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
