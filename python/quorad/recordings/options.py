"""What users say about a recording when the file does not."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from quorad.acquisition import Acquisition
from quorad.core.ranger import ECHO_KINDS
from quorad.errors import InputError
from quorad.names import fold
from quorad.recordings.sample_type import SampleType

SAMPLES, MAPS = "samples", "maps"
RANGE_KINDS = tuple(ECHO_KINDS)
KINDS = (SAMPLES, MAPS, *RANGE_KINDS)
TABLES = ("columns", "rows", "run")  # how the samples lie in a text file
AXES = ("take", "antenna", "time", "bin", "iq")
# Files of these kinds say themselves whether they hold samples.
SELF_DESCRIBED = (".wav", ".wave", ".rf64", ".w64", ".flac", ".sigmf", ".sigmf-meta", ".sigmf-data")
_OF_RANGE_RADARS = (
    "sweep_rate",
    "band",
    "range_step",
    "axes",
    "antenna",
    "max_range",
    "max_doppler",
)
# By kind: the options that do not apply to it.
_UNUSED = {
    SAMPLES: (*_OF_RANGE_RADARS, "shape"),
    MAPS: (*_OF_RANGE_RADARS, "swap_iq", "channels"),
    "sweeps": ("channels", "range_step"),
    "chirps": ("channels", "range_step"),
    "profiles": ("channels", "band"),
    "pulses": ("channels", "band", "swap_iq"),
}


@dataclass(frozen=True)
class ReadOptions:
    """The options for reading a recording, named as on the command line. None is "not given"."""

    rate: float | None = None
    format: str | None = None
    swap_iq: bool | None = None
    variable: str | None = None
    channels: tuple[int, ...] | None = None  # counted from 1: one channel, or I and Q
    kind: str | None = None
    sweep_rate: float | None = None
    band: tuple[float, float] | None = None
    range_step: float | None = None
    axes: str | None = None
    antenna: int | None = None
    max_range: float | None = None
    max_doppler: float | None = None
    shape: tuple[int, ...] | None = None  # of one raw frame or sweep
    table: str | None = None  # one of TABLES
    # By radar: how a model's takes were read, for whatever is not said here or in the file.
    trained: Mapping[str, Acquisition] = field(default_factory=dict, compare=False, repr=False)

    @classmethod
    def parse(cls, channels: str | None = None, shape: str | None = None, **others: Any) -> Self:
        """Build the options from the command line's values, where lists are text."""
        return cls(
            channels=_numbers(channels, _CHANNELS_USAGE),
            shape=_numbers(shape, _SHAPE_USAGE),
            **others,
        )

    @property
    def usual(self) -> Acquisition:
        """How the model's takes of this radar were acquired; empty unless that is one radar."""
        return next(iter(self.trained.values())) if len(self.trained) == 1 else Acquisition()

    def for_file(self, path: Path, radar: str) -> Self:
        """Narrow the options to one radar's file, since a site may mix CW and range radars."""
        trained = {name: own for name, own in self.trained.items() if fold(name) == fold(radar)}
        if self.kind not in (None, SAMPLES) and path.suffix.lower() in SELF_DESCRIBED:
            return type(self)(trained=trained or self.trained)
        return replace(self, trained=trained or self.trained)

    def settled(self, named: str | None = None) -> Self:
        """Decide the kind, and fill in from the model what the user left out.

        `named` is the kind that the file states. Options that the kind has no use for are refused.
        """
        if named and self.kind not in (None, named):
            raise InputError(f"--kind {self.kind} contradicts the file, which holds {named}")
        usual = self.usual
        trained_kind = usual.layout.get("kind", MAPS if usual.frame else SAMPLES)
        kind = named or self.kind or trained_kind
        if unused := [name for name in _UNUSED[kind] if getattr(self, name)]:
            hint = "give --kind, or " if kind == SAMPLES and not named else ""
            raise InputError(f"{kind} have no use for {_flag(unused[0])}; {hint}leave it out")
        added = dict(usual.layout) if kind == trained_kind else {}
        if named:  # such a file describes all but the user's own choices
            added = {name: added.get(name) for name in ("antenna", "swap_iq")}
        if kind == MAPS and not named:
            added |= {"rate": usual.rate or None, "shape": usual.frame, "format": "rf32_le"}
        if kind in RANGE_KINDS and self.rate:
            if self.sweep_rate not in (None, self.rate):
                raise InputError("--rate and --sweep-rate differ; give only one")
            added["sweep_rate"] = self.rate
        if kind in RANGE_KINDS and usual.span:
            added |= {"max_range": usual.span.reach, "max_doppler": usual.span.doppler}
        defaults: dict[str, Any] = {
            name: value for name, value in added.items() if getattr(self, name, 0) is None
        }
        defaults["kind"] = kind
        return replace(self, **defaults)

    @property
    def swapped(self) -> bool | None:
        """Whether Q is read from before I; None if the user has said nothing of it."""
        if self.channels and len(self.channels) == 2:
            return bool(self.swap_iq) != (self.channels[0] > self.channels[1])
        return self.swap_iq

    def __post_init__(self) -> None:
        for name in ("rate", "sweep_rate", "range_step", "max_range", "max_doppler"):
            value = getattr(self, name)
            if value is not None and not 0 < value < math.inf:
                raise InputError(f"{_flag(name)} must be a number above 0, not {value:g}")
        if self.band and not 1e6 <= self.band[0] < self.band[1] < math.inf:
            raise InputError("--band takes the first and last frequency in Hz: 0.5e9 2.5e9")
        if self.kind not in (None, *KINDS):
            raise InputError(f"--kind must be one of {', '.join(KINDS)}")
        if self.table not in (None, *TABLES):
            raise InputError(f"--table must be one of {', '.join(TABLES)}")
        if self.shape is not None and (len(self.shape) not in (1, 2) or min(self.shape) < 1):
            raise InputError(_SHAPE_USAGE)
        if self.format is not None:
            SampleType.parse(self.format, "--format")
        chosen = self.channels
        if chosen is not None and (
            len(chosen) not in (1, 2) or min(chosen) < 1 or len(set(chosen)) < len(chosen)
        ):
            raise InputError(_CHANNELS_USAGE)


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _numbers(text: str | None, usage: str) -> tuple[int, ...] | None:
    """Parse whole numbers parted by commas, or raise `usage`."""
    try:
        return None if text is None else tuple(map(int, text.split(",")))
    except ValueError:
        raise InputError(usage) from None


NO_OPTIONS = ReadOptions()

_CHANNELS_USAGE = "--channels takes one channel, such as 2, or I and Q, such as 1,2; the first is 1"
_SHAPE_USAGE = "--shape takes the values in a row, such as 64; or kinds or antennas first: 2,64"
