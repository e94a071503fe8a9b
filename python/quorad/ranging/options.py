"""What users say about a file of sweeps or range profiles when the file does not."""

import dataclasses
import functools
import math
from collections.abc import Callable
from typing import Any

import click

from quorad.errors import InputError

KINDS = ("sweeps", "profiles", "pulses")
AXES = ("take", "antenna", "time", "bin", "iq")


@dataclasses.dataclass(frozen=True)
class WallOptions:
    kind: str | None = None
    sweep_rate: float | None = None
    band: tuple[float, float] | None = None
    range_step: float | None = None
    variable: str | None = None
    axes: str | None = None
    antenna: int | None = None
    max_range: float | None = None
    max_doppler: float | None = None

    def __post_init__(self) -> None:
        for name in ("sweep_rate", "range_step", "max_range", "max_doppler"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"--{name.replace('_', '-')} must be above 0, not {value:g}")
        if self.band and not 1e6 <= self.band[0] < self.band[1] < math.inf:
            raise InputError("--band takes the first and last frequency in Hz: 0.5e9 2.5e9")
        if self.kind not in (None, *KINDS):
            raise InputError(f"--kind must be one of {', '.join(KINDS)}")


NO_OPTIONS = WallOptions()

_OPTIONS = (
    click.option(
        "--kind",
        type=click.Choice(KINDS),
        help="Frequency sweeps, range profiles, or an impulse radar's real RF samples.",
    ),
    click.option("--sweep-rate", type=float, metavar="HZ", help="Sweeps or profiles a second."),
    click.option("--band", type=(float, float), metavar="HZ HZ", help="First and last frequency."),
    click.option("--range-step", type=float, metavar="M", help="Metres between a profile's bins."),
    click.option("--variable", metavar="NAME", help="Which array of an .npz or .mat to read."),
    click.option("--axes", metavar="A,B...", help=f"The array's axes, from {', '.join(AXES)}."),
    click.option("--antenna", type=int, metavar="N", help="Which antenna to read, from 1."),
    click.option("--max-range", type=float, metavar="M", help="Where the range axis ends."),
    click.option("--max-doppler", type=float, metavar="HZ", help="Where the Doppler axis ends."),
)


def wall_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a click command these options, as one argument named `reading`."""

    @functools.wraps(command)
    def with_reading(*args: Any, **values: Any) -> Any:
        given = {field.name: values.pop(field.name) for field in dataclasses.fields(WallOptions)}
        return command(*args, reading=WallOptions(**given), **values)

    decorated: Callable[..., Any] = with_reading
    for option in reversed(_OPTIONS):
        decorated = option(decorated)
    return decorated
