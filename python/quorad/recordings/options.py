"""What users say about a recording when the file does not."""

import math
from dataclasses import dataclass
from typing import Any, Self

from quorad.errors import InputError
from quorad.recordings.sample_type import SampleType


@dataclass(frozen=True)
class ReadOptions:
    rate: float | None = None
    format: str | None = None
    swap_iq: bool | None = None
    variable: str | None = None
    channels: tuple[int, ...] | None = None  # counted from 1: one channel, or I and Q

    @classmethod
    def parse(cls, channels: str | None, **others: Any) -> Self:
        """From the command line, where the channels are text."""
        try:
            numbers = None if channels is None else tuple(map(int, channels.split(",")))
        except ValueError:
            raise InputError(_CHANNELS_USAGE) from None
        return cls(channels=numbers, **others)

    @property
    def swapped(self) -> bool | None:
        """Whether Q is read from before I; None if the user has said nothing of it."""
        if self.channels and len(self.channels) == 2:
            return bool(self.swap_iq) != (self.channels[0] > self.channels[1])
        return self.swap_iq

    def __post_init__(self) -> None:
        if self.rate is not None and not 0 < self.rate < math.inf:
            raise InputError(f"--rate must be a number of Hz above 0, not {self.rate:g}")
        if self.format is not None:
            SampleType.parse(self.format, "--format")
        chosen = self.channels
        if chosen is not None and (
            len(chosen) not in (1, 2) or min(chosen) < 1 or len(set(chosen)) < len(chosen)
        ):
            raise InputError(_CHANNELS_USAGE)


NO_OPTIONS = ReadOptions()

_CHANNELS_USAGE = "--channels takes one channel, such as 2, or I and Q, such as 1,2; the first is 1"
