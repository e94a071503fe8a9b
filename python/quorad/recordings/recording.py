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
from quorad.recordings.channels import ALONG_LINES, choose_columns, live_columns, to_iq
from quorad.recordings.options import ReadOptions
from quorad.recordings.sample_type import SampleType

CHUNK_VALUES = 1 << 19
# How far --rate may be from a file's own rate, and still be taken in its place.
EXACT, MEASURED, GUESSED = 0.0, 0.05, math.inf
_EXCERPTS, _EXCERPT = 16, 4096  # that show whether two columns can be I and Q


class StatedRate(NamedTuple):
    hertz: float
    origin: str  # after the word "from"
    slack: float = EXACT

    def fields(self) -> dict[str, Any]:
        """Those of `Stored`."""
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
    breaks: tuple[int, ...] = ()
    retuned_at: int | None = None
    annotations: tuple[Annotation, ...] = ()
    is_text: bool = False
    lost: int = 0  # samples, in damaged or missing lines
    likelier_type: SampleType | None = None  # than the one that the user gave
    warnings: tuple[str, ...] = ()


class Recording:
    """Samples that are read on demand. No file stays open between reads."""

    def __init__(
        self, path: Path, stored: Stored, options: ReadOptions, usual: tuple[int, ...] | None = None
    ) -> None:
        """`usual` is the columns to read unless the user chooses; by default, the live ones."""
        if stored.samples == 0:
            raise InputError(f"{path}: the file holds no samples")
        if stored.columns > MAX_CHANNELS:
            raise InputError(f"{path}: {stored.columns} channels; the limit is {MAX_CHANNELS}")
        _check_format(path, stored.sample_type, options.format)
        self.path = path
        self.rate, self.rate_origin = _rate(path, stored, options.rate)
        self.source_rate = self.rate  # of the file's own rows
        self.samples = stored.samples
        if usual is None and not options.channels:
            usual = stored.iq_columns if options.swap_iq else _live_columns(stored)
        self.channels = 1 if usual or stored.iq_columns else stored.columns
        self.lost, self.warnings = stored.lost, stored.warnings
        self.likelier_type = stored.likelier_type
        self.breaks = stored.breaks
        self.annotations = stored.annotations
        self.retuned_at = stored.retuned_at
        self.sample_type = stored.sample_type
        self._stored = stored
        self._options = options
        self._columns = choose_columns(path, options, stored.columns, stored.complex, usual)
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
        """With the channels and the order of I and Q of a model's takes, unless others are set."""
        options, stored, channels = self._options, self._stored, trained.channels or ()
        if options.channels:
            return self
        # 0.1.0 trained on any stereo file as I and Q.
        usual = stored.iq_columns if trained.complex else None
        if not trained.reading:
            return self.with_columns(usual) if usual else self
        needed = 2 if trained.complex and not stored.complex else 1
        if len(channels) == needed and max(channels) <= stored.columns:
            options = replace(options, channels=tuple(sorted(channels)))
        has_iq = self.complex or usual or len(options.channels or ()) == 2
        if options.swap_iq is None and trained.swapped and has_iq:
            options = replace(options, swap_iq=True)
        return Recording(self.path, stored, options, usual)

    @property
    def judged_columns(self) -> tuple[int, ...]:
        """Those that are read, if they were chosen by which of a pair are live; else none."""
        return self._columns if self._stored.iq_columns and not self._options.channels else ()

    def with_columns(self, columns: tuple[int, ...]) -> "Recording":
        """In place of the judged ones."""
        if self.judged_columns in ((), columns):
            return self
        return Recording(self.path, self._stored, self._options, columns)

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Signal]:
        stop = self._readable_stop(start, stop)
        step = CHUNK_VALUES // self._stored.columns
        for first in range(start, stop, step):
            values = self._stored.read(first, min(first + step, stop))
            yield to_iq(values, self._columns, bool(self._options.swap_iq))

    def read(self, start: int = 0, stop: int | None = None) -> Signal:
        stop = self._readable_stop(start, stop)
        samples = np.empty(max(stop - start, 0), np.complex64)
        filled = 0
        for chunk in self.chunks(start, stop):
            samples[filled : filled + len(chunk)] = chunk
            filled += len(chunk)
        return samples

    def each_channel(self) -> list["Recording"]:
        """Itself or, if its channel has yet to be chosen, one recording for each."""
        if self._columns:
            return [self]
        choices = (replace(self._options, channels=(n + 1,)) for n in range(self.channels))
        return [Recording(self.path, self._stored, options) for options in choices]

    def check_readable(self) -> None:
        """Refuse now, not at the first read, a file whose channel has yet to be chosen."""
        if not self._columns:
            pair = "" if self.complex else ", or I and Q with --channels 1,2"
            pair += ALONG_LINES if self._stored.is_text and self.channels > 2 else ""
            raise InputError(
                f"{self.path}: the file has {self.channels} channels; "
                f"choose one with --channels N{pair}"
            )

    def _readable_stop(self, start: int, stop: int | None) -> int:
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
    """Equal but for rounding, as in a WAV header or a column of times."""
    return math.isclose(one, other, rel_tol=1e-4)


def _live_columns(stored: Stored) -> tuple[int, ...] | None:
    pair = stored.iq_columns or ((0, 1) if stored.columns == 2 and not stored.complex else None)
    if pair is None:
        return None
    end = stored.retuned_at or stored.samples
    step = max(end // _EXCERPTS, _EXCERPT)
    spans = [(at, min(at + _EXCERPT, end)) for at in range(0, end, step)]
    rows = np.concatenate(
        [stored.read(*span) for span in (spans if step > _EXCERPT else [(0, end)])]
    )
    live = live_columns(rows[:, list(pair)])
    return (pair[live[0]],) if len(live) == 1 else stored.iq_columns


def _rate(path: Path, stored: Stored, given: float | None) -> tuple[float, str]:
    """And where it is from."""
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
