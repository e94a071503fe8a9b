"""The site's MQTT topics and the statuses published on them; see docs/protocol.md."""

import base64
import json
import secrets
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, NamedTuple, Self

HEARTBEAT = 2.0  # seconds between statuses, at most
OFFLINE_AFTER = 7.0  # seconds of silence: three heartbeats missed
MAX_STATUS_BYTES = 1 << 16
MAX_AMOUNT = 1e12
_ALWAYS = ("online", "model", "boot", "clock", "fault")


class Message(NamedTuple):
    """What the broker delivered, and when, on the receiver's monotonic clock."""

    topic: str
    payload: bytes
    retained: bool
    arrived: float


class Topics:
    def __init__(self, site: str) -> None:
        self.site = site
        self._radars = f"quorad/{site}/radar/"
        self.every_radar = f"{self._radars}+/+"
        self.fusion_status = f"quorad/{site}/fusion/status"
        self.decision = f"quorad/{site}/decision"
        self.capture_request = f"quorad/{site}/capture/request"

    def radar(self, name: str, kind: str) -> str:
        return f"{self._radars}{name}/{kind}"

    def split(self, topic: str) -> tuple[str, str]:
        """The radar's name and the kind of message, both empty for any other topic."""
        if not topic.startswith(self._radars):
            return "", ""
        name, _, kind = topic.removeprefix(self._radars).partition("/")
        return name, kind


VOTE_KINDS = {"votes": "vote", "vectors": "vector"}  # a topic's last level, by strategy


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
    FAULTY = "faulty"
    WAITING = "waiting"
    VOTING = "voting"


@dataclass(frozen=True)
class RadarStatus:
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
    echo: float | None = None  # dB above the floor, of recent motions

    def encode(self) -> bytes:
        """Heartbeats are most of what a radar sends, so defaults are left out."""
        usual = asdict(RadarStatus(self.online, self.model, self.boot))
        return encode({k: v for k, v in asdict(self).items() if k in _ALWAYS or v != usual[k]})

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = _decode(payload)
        online = _field(fields, "online", bool)
        return cls(
            online,
            _field(fields, "model", str),
            _field(fields, "boot", str),
            Timing(_field(fields, "timing", str, Timing.LIVE)),
            _amount(fields, "clock", None if online else 0.0),
            _field(fields, "waiting", bool, False),
            _field(fields, "fault", str, ""),
            _field(fields, "votes", int, 0),
            _field(fields, "dropped", int, 0),
            _field(fields, "gaps", int, 0),
            _amount(fields, "carrier", 0.0),
            _field(fields, "warning", str, ""),
            _amount(fields, "raw", 0.0),
            _decibels(fields, "level"),
            _decibels(fields, "echo"),
        )


@dataclass(frozen=True)
class Preview:
    """A small spectrogram of a radar's last motion."""

    seconds: float
    low: float  # Hz, of the bottom row
    high: float
    width: int
    pixels: str  # base64: a byte for each, row by row from the top, 0 at the floor

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = _decode(payload)
        width, pixels = _field(fields, "width", int), _field(fields, "pixels", str)
        count = len(base64.b64decode(pixels, validate=True))
        if not 0 < width <= count or count % width:
            raise ValueError("the pixels do not fill their rows")
        low, high = (_amount(fields, key, None, -MAX_AMOUNT) for key in ("low", "high"))
        return cls(_amount(fields, "seconds", None), low, high, width, pixels)


@dataclass(frozen=True)
class Presence:
    """One radar in the fusion service's status."""

    boot: str
    state: State
    warnings: tuple[str, ...] = ()  # how it has drifted from training

    @classmethod
    def from_fields(cls, fields: Any) -> Self:
        boot, state = _field(fields, "boot", str), State(_field(fields, "state", str))
        return cls(boot, state, tuple(map(str, _field(fields, "warnings", list, []))))


@dataclass(frozen=True)
class FusionStatus:
    online: bool
    model: str
    radars: Mapping[str, Presence]
    decisions: int
    rejected: Mapping[str, int]

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = _decode(payload)
        rejected = _field(fields, "rejected", dict)
        return cls(
            _field(fields, "online", bool),
            _field(fields, "model", str),
            {
                name: Presence.from_fields(radar)
                for name, radar in _field(fields, "radars", dict).items()
            },
            _field(fields, "decisions", int),
            {reason: _field(rejected, reason, int) for reason in rejected},
        )


def new_boot_id() -> str:
    return secrets.token_hex(4)


def encode(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":"), allow_nan=False).encode()


def _decode(payload: bytes) -> Any:
    if len(payload) > MAX_STATUS_BYTES:
        raise ValueError("too long")
    try:
        return json.loads(payload)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def _amount(fields: Any, key: str, default: float | None, least: float = 0) -> float:
    value = _field(fields, key, int | float, default)
    if not least <= value < MAX_AMOUNT:
        raise ValueError(f"{key} is out of range")
    return float(value)


def _decibels(fields: Any, key: str) -> float | None:
    return None if fields.get(key) is None else _amount(fields, key, None, -MAX_AMOUNT)


def _field(fields: Any, key: str, kind: Any, default: Any = None) -> Any:
    value = fields.get(key, default) if isinstance(fields, dict) else None
    if not isinstance(value, kind):
        raise ValueError(f"{key} is missing or has the wrong type")
    return value
