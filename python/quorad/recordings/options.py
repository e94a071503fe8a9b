"""What users say about a recording when the file does not."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import click

from quorad.errors import InputError
from quorad.recordings.sample_type import SampleType


@dataclass(frozen=True)
class ReadOptions:
    rate: float | None = None
    format: str | None = None
    swap_iq: bool = False
    variable: str | None = None
    channels: tuple[int, ...] | None = None  # counted from 1: one channel, or I and Q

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
_OPTIONS = (
    click.option("--rate", type=float, metavar="HZ", help="Sample rate, if the file has none."),
    click.option("--format", metavar="TYPE", help="Type of raw samples: cf32_le, ci16_le, cu8..."),
    click.option("--swap-iq", is_flag=True, help="Exchange I and Q."),
    click.option("--variable", metavar="NAME", help="Which variable of a MATLAB file to read."),
    click.option("--channels", metavar="N[,M]", help="Which channel, or which I and Q, from 1."),
)


def read_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command the reader's options, as one argument named `reading`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **values: Any) -> Any:
        reading = ReadOptions(
            rate=values.pop("rate"),
            format=values.pop("format"),
            swap_iq=values.pop("swap_iq"),
            variable=values.pop("variable"),
            channels=_parse_channels(values.pop("channels")),
        )
        return command(*args, reading=reading, **values)

    decorated: Callable[..., Any] = with_reading
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated


def _parse_channels(text: str | None) -> tuple[int, ...] | None:
    try:
        return None if text is None else tuple(int(number) for number in text.split(","))
    except ValueError:
        raise InputError(_CHANNELS_USAGE) from None
