"""A recording, whatever its format: what the file states, joined with the user's options."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.core.native import Signal
from quorad.errors import InputError
from quorad.limits import MAX_CHANNELS
from quorad.recordings.channels import TABLE_HINT, choose_columns, live_columns, to_iq
from quorad.recordings.options import ReadOptions
from quorad.recordings.sample_type import SampleType

CHUNK_VALUES = 1 << 19
# How far --rate may be from a file's own rate, and still be taken in its place.
EXACT = 0.0
MEASURED = 0.05  # averaged over rough time stamps; the 5% is a judgement
GUESSED = math.inf
# How much is read to tell whether two columns can be I and Q, so that opening a file stays quick.
_EXCERPTS, _EXCERPT_SAMPLES = 16, 4096


class StatedRate(NamedTuple):
    """A sample rate that a file gives, where in the file, and how far --rate may differ."""

    hertz: float
    origin: str  # after the word "from"
    slack: float = EXACT

    def fields(self) -> dict[str, Any]:
        """The same as keyword arguments for `Stored`."""
        return {"rate": self.hertz, "rate_origin": self.origin, "rate_slack": self.slack}


class Annotation(NamedTuple):
    label: str
    start: int
    stop: int


@dataclass(frozen=True)
class Stored:
    """What a file says about itself. `read(start, stop)` gives scaled [sample, column] values."""

    read: Callable[[int, int], NDArray[Any]]
    samples: int
    columns: int = 1
    complex: bool = False
    iq_columns: tuple[int, int] | None = None  # the file's two real columns are I and Q
    rate: float | None = None
    rate_origin: str = "its header"
    rate_slack: float = EXACT
    sample_type: SampleType | None = None
    acquisition: Acquisition = field(default_factory=Acquisition)  # for its carrier and gains
    breaks: tuple[int, ...] = ()  # the samples that follow a gap in time
    retuned_at: int | None = None  # the first sample on another carrier
    annotations: tuple[Annotation, ...] = ()
    is_text: bool = False
    lost: int = 0  # samples, in damaged or missing lines
    likelier_type: SampleType | None = None  # than the one that the user gave
    warnings: tuple[str, ...] = ()


class Recording:
    """Samples that are read on demand. No file stays open between reads."""

    def __init__(
        self,
        path: Path,
        stored: Stored,
        options: ReadOptions,
        default_columns: tuple[int, ...] | None = None,
    ) -> None:
        """Join what the file states with the options, and refuse contradictions.

        `default_columns` is the columns to read unless the user chooses; by default, the live ones.
        """
        if stored.samples == 0:
            raise InputError(f"{path}: the file holds no samples")
        if stored.columns > MAX_CHANNELS:
            raise InputError(f"{path}: {stored.columns} channels; the limit is {MAX_CHANNELS}")
        _check_format(path, stored.sample_type, options.format)
        self.path = path
        self.rate, self.rate_origin = _rate(path, stored, options.rate)
        self.source_rate = self.rate  # of the file's own rows
        self.samples = stored.samples
        if default_columns is None and not options.channels:
            default_columns = stored.iq_columns if options.swap_iq else _live_columns(stored)
        self.channels = 1 if default_columns or stored.iq_columns else stored.columns
        self.lost, self.warnings = stored.lost, stored.warnings
        self.likelier_type = stored.likelier_type
        self.breaks = stored.breaks
        self.annotations = stored.annotations
        self.retuned_at = stored.retuned_at
        self.sample_type = stored.sample_type
        self._stored = stored
        self._options = options
        self._columns = choose_columns(
            path, options, stored.columns, stored.complex, default_columns
        )
        self.complex = stored.complex or len(self._columns) == 2
        self.acquisition = replace(
            stored.acquisition,
            rate=self.rate,
            complex=self.complex,
            swapped=options.swapped,
            channels=options.channels,
        )

    def __repr__(self) -> str:
        return (
            f"<Recording {self.path}: {self.samples / self.rate:.6g} s of {self.acquisition.form}>"
        )

    def read_like(self, trained: Acquisition) -> "Recording":
        """Return it read with a model's channels and I/Q order, unless the user set others."""
        options, stored, channels = self._options, self._stored, trained.channels or ()
        if options.channels:
            return self
        # 0.1.0 trained on any stereo file as I and Q.
        default_columns = stored.iq_columns if trained.complex else None
        if not trained.reading:
            return self.with_columns(default_columns) if default_columns else self
        needed = 2 if trained.complex and not stored.complex else 1
        if len(channels) == needed and max(channels) <= stored.columns:
            options = replace(options, channels=tuple(sorted(channels)))
        has_iq = self.complex or default_columns or len(options.channels or ()) == 2
        if options.swap_iq is None and trained.swapped and has_iq:
            options = replace(options, swap_iq=True)
        return Recording(self.path, stored, options, default_columns)

    @property
    def detected_columns(self) -> tuple[int, ...]:
        """The columns in use, if `live_columns` chose them from an I/Q pair; otherwise empty."""
        return self._columns if self._stored.iq_columns and not self._options.channels else ()

    def with_columns(self, columns: tuple[int, ...]) -> "Recording":
        """Return it reading these columns, if its own were detected and not chosen by the user."""
        if self.detected_columns in ((), columns):
            return self
        return Recording(self.path, self._stored, self._options, columns)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Signal]:
        """Yield the samples `start` to `stop` in pieces of bounded size."""
        stop = self._readable_stop(start, stop)
        step = CHUNK_VALUES // self._stored.columns
        for first in range(start, stop, step):
            values = self._stored.read(first, min(first + step, stop))
            yield to_iq(values, self._columns, bool(self._options.swap_iq))

    def read(self, start: int = 0, stop: int | None = None) -> Signal:
        """Return the samples `start` to `stop` as complex64. A real signal has Q at 0."""
        stop = self._readable_stop(start, stop)
        samples = np.empty(max(stop - start, 0), np.complex64)
        filled = 0
        for chunk in self.chunks(start, stop):
            samples[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return samples

    def each_channel(self) -> list["Recording"]:
        """Return a recording for each channel, or only itself if its channel is chosen."""
        if self._columns:
            return [self]
        choices = (replace(self._options, channels=(n + 1,)) for n in range(self.channels))
        return [Recording(self.path, self._stored, options) for options in choices]

    def check_readable(self) -> None:
        """Refuse now, not at the first read, a file whose channel has yet to be chosen."""
        if not self._columns:
            pair = "" if self.complex else ", or I and Q with --channels 1,2"
            pair += TABLE_HINT if self._stored.is_text and self.channels > 2 else ""
            raise InputError(
                f"{self.path}: the file has {self.channels} channels; "
                f"choose one with --channels N{pair}"
            )

    def _readable_stop(self, start: int, stop: int | None) -> int:
        """Clip `stop` to the length, and refuse a read that passes a change of carrier."""
        if start < 0:
            raise ValueError("start must not be negative")
        self.check_readable()
        stop = self.samples if stop is None else min(stop, self.samples)
        retuned_at = self._stored.retuned_at
        if retuned_at is not None and stop > retuned_at:
            raise InputError(
                f"{self.path}: the carrier changes at sample {retuned_at}; "
                "save each carrier's captures as a recording of their own"
            )
        return stop


def same_rate(one: float, other: float) -> bool:
    """Whether two rates are equal but for rounding, as in a WAV header or a column of times."""
    return math.isclose(one, other, rel_tol=1e-4)


def _live_columns(stored: Stored) -> tuple[int, ...] | None:
    """Choose the columns of a two-channel file, from excerpts spread through it."""
    pair = stored.iq_columns or ((0, 1) if stored.columns == 2 and not stored.complex else None)
    if pair is None:
        return None
    end = stored.retuned_at or stored.samples
    step = end // _EXCERPTS
    if step > _EXCERPT_SAMPLES:
        spans = [(at, min(at + _EXCERPT_SAMPLES, end)) for at in range(0, end, step)]
    else:
        spans = [(0, end)]
    rows = np.concatenate([stored.read(*span) for span in spans])
    live = live_columns(rows[:, list(pair)])
    return (pair[live[0]],) if len(live) == 1 else stored.iq_columns


def _rate(path: Path, stored: Stored, given: float | None) -> tuple[float, str]:
    """Decide between the file's sample rate and --rate; return the rate and its origin."""
    stated = stored.rate
    if given and (stated is None or stored.rate_slack == GUESSED):
        return float(given), "--rate"
    if stated is None:
        raise InputError(f"{path}: the file does not state its sample rate; give --rate HZ")
    if not 0 < stated < math.inf:
        raise InputError(f"{path}: the file states an impossible sample rate, {stated:g} Hz")
    if given and abs(given / stated - 1) < stored.rate_slack:
        return float(given), "--rate"
    if given and not same_rate(stated, given):
        raise InputError(
            f"{path}: the file states {stated:.10g} Hz in {stored.rate_origin}, "
            f"not {given:.10g} Hz; leave out --rate, or the rate in labels.csv"
        )
    return float(stated), stored.rate_origin


def _check_format(path: Path, stated: SampleType | None, given: str | None) -> None:
    if given is not None and SampleType.parse(given, "--format") != stated:
        holds = f"{stated} samples" if stated else "its own sample type"
        raise InputError(f"{path}: the file states {holds}, not {given}; leave out --format")
