"""JSON messages: written compactly, and read with every field checked."""

import json
from collections.abc import Mapping
from typing import Any, Self

MAX_MESSAGE_BYTES = 1 << 16
MAX_AMOUNT = 1e12  # above any real count or Unix time; it shuts out infinities


def encode(fields: Mapping[str, Any]) -> bytes:
    return json.dumps(fields, separators=(",", ":"), allow_nan=False).encode()


class Fields:
    """A JSON object from the network. Each method raises ValueError for a malformed field, or for
    a missing one that has no default."""

    def __init__(self, values: object) -> None:
        if not isinstance(values, dict):
            raise ValueError("not a JSON object")
        self.values: dict[str, Any] = values

    @classmethod
    def decode(cls, payload: bytes, longest: int = MAX_MESSAGE_BYTES) -> Self:
        if len(payload) > longest:
            raise ValueError("too long")
        try:
            return cls(json.loads(payload))
        except RecursionError:
            raise ValueError("nested too deeply") from None

    def flag(self, key: str, default: bool | None = None) -> bool:
        return bool(self._get(key, default, bool))

    def text(self, key: str, default: str | None = None, longest: int = MAX_MESSAGE_BYTES) -> str:
        text: str = self._get(key, default, str)
        if len(text) > longest:
            raise ValueError(f"{key} is too long")
        return text

    def texts(self, key: str, default: list[str] | None = None) -> list[str]:
        texts: list[str] = self._get(key, default, list)
        if not all(isinstance(text, str) for text in texts):
            raise ValueError(f"{key} must hold only text")
        return texts

    def number(
        self, key: str, default: float | None = None, least: float = 0, most: float = MAX_AMOUNT
    ) -> float:
        value = self._get(key, default, int, float)
        if not least <= value <= most:
            raise ValueError(f"{key} must be a number from {least:g} to {most:g}")
        return float(value)

    def number_or_none(
        self, key: str, least: float = -MAX_AMOUNT, most: float = MAX_AMOUNT
    ) -> float | None:
        return None if self.values.get(key) is None else self.number(key, None, least, most)

    def whole(self, key: str, default: int | None = None, most: int = 2**53) -> int:
        value = self.number(key, default, 0, most)
        if value % 1:
            raise ValueError(f"{key} must be a whole number")
        return int(value)

    def within(self, key: str) -> Self:
        """Return the object that is nested under `key`."""
        return type(self)(self.values.get(key))

    def _get(self, key: str, default: object, *kinds: type) -> Any:
        value = self.values.get(key, default)
        if value is None or (key in self.values and type(value) not in kinds):
            raise ValueError(f"{key} is missing or has the wrong type")
        return value
