"""What the operator asks of the fusion service, and its answers; see docs/protocol.md."""

import zlib
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Self

from quorad.protocol.fields import Fields, encode

PAGE_BYTES = 1 << 21  # an answer's body ends at the first record that passes this
MUTE_FOR = 2.5  # seconds from each message on the mute topic


class Ask(StrEnum):
    DECISIONS = "decisions"
    OUTAGES = "outages"
    ERASE = "erase"
    MODELS = "models"  # those that it keeps
    MODEL = "model"  # the file of the one that runs


@dataclass(frozen=True)
class Query:
    id: str
    ask: Ask
    since: float = 0.0  # Unix time
    label: str = ""
    decision: str = ""  # one, by its id
    after: int = 0  # the last answer's `more`
    brief: bool = False  # decisions without their votes

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload)
        return cls(
            fields.text("id", longest=32),
            Ask(fields.text("ask")),
            fields.number("since", 0.0),
            fields.text("label", ""),
            fields.text("decision", ""),
            fields.whole("after", 0),
            fields.flag("brief", False),
        )


@dataclass(frozen=True)
class Page:
    """One answer to a query: a JSON header, and a part of the result, compressed."""

    id: str
    body: bytes = b""
    more: int = 0  # if not 0, ask again with this as `after`
    problem: str = ""

    def encode(self) -> bytes:
        header = encode({"id": self.id, "more": self.more, "problem": self.problem})
        return header + b"\n" + zlib.compress(self.body, 1)

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        header, _, packed = payload.partition(b"\n")
        fields, unpacker = Fields.decode(header), zlib.decompressobj()
        with suppress(zlib.error):
            body = unpacker.decompress(packed, 2 * PAGE_BYTES)
            if unpacker.eof:
                return cls(fields.text("id"), body, fields.whole("more"), fields.text("problem"))
        raise ValueError("the body is damaged, or too long")
