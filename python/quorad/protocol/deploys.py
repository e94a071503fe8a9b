"""A deploy's signed orders, the services' reports and the pieces of a model; see docs/protocol.md.

cryptography is imported only where a key is used, so that an agent with none stays small.
"""

from __future__ import annotations

import base64
import hashlib
import re
import struct
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from quorad.errors import InputError
from quorad.limits import MAX_MODEL_BYTES
from quorad.protocol.fields import Fields, encode

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import (
        Ed25519PrivateKey,
        Ed25519PublicKey,
    )

FUSION = "fusion"  # its name among the services
PIECE_BYTES = 1 << 15  # which a thin link passes without holding up votes for long
_PURPOSE = b"quorad deploy\n"  # signed too, so that no other signature of the key counts
_PIECE = struct.Struct("<8sQ")  # the model's id, and the offset


class Part(NamedTuple):
    """The hash and size of the file that one service needs: the model, or a radar's share."""

    sha256: str
    size: int

    @classmethod
    def of(cls, content: bytes) -> Self:
        return cls(hashlib.sha256(content).hexdigest(), len(content))


@dataclass(frozen=True)
class Order:
    """The operator's signed instruction to fetch a model, or to switch to it."""

    site: str
    serial: int  # higher than any before
    model: str
    parts: Mapping[str, Part]  # by service; with none, only who holds the model can follow
    switch: bool = False  # else it is an offer: fetch it, and try to load it
    rollback: bool = False

    def signed(self, key: Ed25519PrivateKey) -> bytes:
        parts = {name: part._asdict() for name, part in self.parts.items()}
        text = encode(vars(self) | {"parts": parts})
        return text + b"\n" + base64.b64encode(key.sign(_PURPOSE + text))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Parse an order; `is_signed` must check it too. Raises ValueError if malformed."""
        fields = Fields.decode(payload.partition(b"\n")[0])
        listed, model = fields.within("parts"), _model_id(fields)
        parts = {}
        for name in listed.values:
            part = listed.within(name)
            parts[name] = Part(part.text("sha256"), part.whole("size", most=MAX_MODEL_BYTES))
        switch, rollback = fields.flag("switch"), fields.flag("rollback")
        return cls(fields.text("site"), fields.whole("serial"), model, parts, switch, rollback)


def _model_id(fields: Fields) -> str:
    """Read a model's id, strictly, since it becomes a file's name."""
    if not re.fullmatch("[0-9a-f]{16}", model := fields.text("model")):
        raise ValueError("no model's id")
    return model


def is_signed(payload: bytes, key: Ed25519PublicKey) -> bool:
    from cryptography.exceptions import InvalidSignature

    text, _, signature = payload.partition(b"\n")
    try:
        key.verify(base64.b64decode(signature, validate=True), _PURPOSE + text)
    except (InvalidSignature, ValueError):
        return False
    return True


class Progress(StrEnum):
    FETCHING = "fetching"
    READY = "ready"
    RUNNING = "running"
    REFUSED = "refused"


@dataclass(frozen=True)
class Report:
    """How far a service is with an order."""

    boot: str
    serial: int
    model: str
    progress: Progress
    offset: int = 0  # of the piece that it asks for, while fetching
    note: str = ""  # why it refuses, or what is left to do by hand

    def encode(self) -> bytes:
        return encode(asdict(self))

    @classmethod
    def decode(cls, payload: bytes) -> Self:
        """Raises ValueError if malformed."""
        fields = Fields.decode(payload)
        return cls(
            fields.text("boot"),
            fields.whole("serial"),
            _model_id(fields),
            Progress(fields.text("progress")),
            fields.whole("offset"),
            fields.text("note"),
        )


def piece_for(report: Report, content: bytes) -> bytes:
    """Make the message with the piece of `content` that a report asks for."""
    head = _PIECE.pack(bytes.fromhex(report.model), report.offset)
    return head + content[report.offset : report.offset + PIECE_BYTES]


def read_piece(payload: bytes) -> tuple[str, int, bytes]:
    """Split a piece into model id, offset and bytes. Raises ValueError if malformed."""
    if len(payload) <= _PIECE.size:
        raise ValueError("too short")
    model, offset = _PIECE.unpack_from(payload)
    return model.hex(), offset, payload[_PIECE.size :]


def read_public_key(path: Path) -> Ed25519PublicKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
    from cryptography.hazmat.primitives.serialization import load_pem_public_key

    with suppress(ValueError, UnsupportedAlgorithm):
        if isinstance(key := load_pem_public_key(path.read_bytes()), Ed25519PublicKey):
            return key
    raise InputError(
        f"{path}: not an Ed25519 public key in PEM; `openssl pkey -pubout` gives a private key's"
    )


def read_private_key(path: Path) -> Ed25519PrivateKey:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    with suppress(ValueError, TypeError, UnsupportedAlgorithm):
        if isinstance(key := load_pem_private_key(path.read_bytes(), None), Ed25519PrivateKey):
            return key
    raise InputError(
        f"{path}: not an Ed25519 private key in PEM with no passphrase; "
        "`openssl genpkey -algorithm ed25519` makes one"
    )
