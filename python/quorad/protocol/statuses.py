"""The services' statuses, which serve as heartbeats; calls for a status; and previews."""

import base64
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Self

from quorad.protocol.fields import MAX_AMOUNT, Fields, encode

# Seconds between statuses, unless --heartbeat says otherwise. It is long so that an idle site is
# almost silent: wills and fusion's calls show a failure sooner.
HEARTBEAT = 60.0
QUICK_HEARTBEAT = 2.0  # in a replay, and for a status with no `next`, as 0.1.0 sends
LONGEST_HEARTBEAT = 3600.0
_GRACE = 5.0  # seconds, at least, that a status may be overdue
_ALWAYS = ("online", "model", "boot", "clock", "fault")


def lifetime(heartbeat: float | None) -> float:
    """Seconds of silence after which the sender of a status is offline."""
    heartbeat = heartbeat or QUICK_HEARTBEAT
    return heartbeat + max(heartbeat / 2, _GRACE)


class Timing(StrEnum):
    """What a radar's clock and stamps count."""

    LIVE = "live"
    REPLAY = "replay"
    TAKES = "takes"


class State(StrEnum):
    """What the fusion service makes of a radar."""

    OFFLINE = "offline"
    TWO_AGENTS = "two agents"
    OTHER_MODEL = "other model"
    NO_BITS = "no bits"
    NOT_LIVE = "not live"
    FAULTY = "faulty"
    WAITING = "waiting"
    VOTING = "voting"


@dataclass(frozen=True)
class RadarStatus:
    """What an agent publishes of itself, retained; docs/protocol.md gives the fields."""

    online: bool
    model: str
    boot: str
    timing: Timing = Timing.LIVE
    clock: float = 0.0
    waiting: bool = False
    fault: str = ""
    votes: int = 0
    dropped: int = 0
    gaps: int = 0
    carrier: float = 0  # Hz; 0 if not known
    warning: str = ""
    raw: float = 0  # bytes a second that its samples would take, at 16 bits
    level: float | None = None  # dB of full scale, of the input
    echo: float | None = None  # dB above the floor, of recent motions that it knew
    next: float | None = None  # seconds until the next status, at most
    time: float | None = None  # Unix time, as its machine believes
    call: int | None = None  # the one that this answers, or 0; None if it cannot be called
    keeps: bool = False  # motions
    deploys: bool = False  # it takes them

    def encode(self) -> bytes:
        """Write JSON without the defaults, since heartbeats are most of what a radar sends."""
        defaults = asdict(RadarStatus(self.online, self.model, self.boot))
        return encode({k: v for k, v in asdict(self).items() if k in _ALWAYS or v != defaults[k]})

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload)
        online = fields.flag("online")
        return cls(
            online,
            fields.text("model"),
            fields.text("boot"),
            Timing(fields.text("timing", Timing.LIVE)),
            fields.number("clock", None if online else 0.0),
            fields.flag("waiting", False),
            fields.text("fault", ""),
            fields.whole("votes", 0),
            fields.whole("dropped", 0),
            fields.whole("gaps", 0),
            fields.number("carrier", 0.0),
            fields.text("warning", ""),
            fields.number("raw", 0.0),
            fields.number_or_none("level"),
            fields.number_or_none("echo"),
            fields.number_or_none("next", 0, LONGEST_HEARTBEAT),
            fields.number_or_none("time"),
            None if fields.values.get("call") is None else fields.whole("call"),
            fields.flag("keeps", False),
            fields.flag("deploys", False),
        )


@dataclass(frozen=True)
class Preview:
    """A small spectrogram of a radar's last motion."""

    seconds: float
    low: float  # Hz, of the bottom row
    high: float
    width: int
    pixels: str  # base64: a byte for each, row by row from the top; 255 is the strongest

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload)
        width, pixels = fields.whole("width"), fields.text("pixels")
        count = len(base64.b64decode(pixels, validate=True))
        if not 0 < width <= count or count % width:
            raise ValueError("the pixels do not fill their rows")
        low, high = (fields.number(key, least=-MAX_AMOUNT) for key in ("low", "high"))
        return cls(fields.number("seconds"), low, high, width, pixels)


@dataclass(frozen=True)
class Presence:
    """One radar in the fusion service's status."""

    boot: str
    state: State
    warnings: tuple[str, ...] = ()  # how it has drifted from training

    @classmethod
    def from_fields(cls, fields: Fields) -> Self:
        boot, state = fields.text("boot"), State(fields.text("state"))
        return cls(boot, state, tuple(fields.texts("warnings", [])))


@dataclass(frozen=True)
class FusionStatus:
    online: bool
    model: str
    radars: Mapping[str, Presence]
    decisions: int
    rejected: Mapping[str, int]
    dropped: int = 0  # decisions that did not reach the broker
    boot: str = ""
    next: float | None = None
    motion: bool = False  # in the last minutes
    muted: bool = False

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload)
        radars, rejected = fields.within("radars"), fields.within("rejected")
        return cls(
            fields.flag("online"),
            fields.text("model"),
            {name: Presence.from_fields(radars.within(name)) for name in radars.values},
            fields.whole("decisions"),
            {reason: rejected.whole(reason) for reason in rejected.values},
            fields.whole("dropped", 0),
            fields.text("boot", ""),
            fields.number_or_none("next", 0, LONGEST_HEARTBEAT),
            fields.flag("motion", False),
            fields.flag("muted", False),
        )


def encode_call(number: int) -> bytes:
    return encode({"call": number})


def decode_call(payload: bytes) -> int:
    """Raises ValueError if malformed."""
    return Fields.decode(payload).whole("call")


def new_boot_id() -> str:
    """Make a random id for one run of a service, by which others notice its restart."""
    return secrets.token_hex(4)
