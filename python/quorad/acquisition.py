"""How a signal was taken, and whether two signals were taken alike."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from quorad.errors import InputError

LIGHT_SPEED = 299_792_458.0
# Hz. Well clear of a sampled band of some 200 kHz, and of both oscillators' errors.
LEAST_SPACING = 1e6
CARRIER_TOLERANCE = 0.05  # shifts Doppler less than one person differs from the next
_SAME_CARRIER = 1e-5  # a synthesiser's rounding
_SAME_SPAN = 0.02  # about one of a map's 64 cells
_SAME_FRAME_RATE = 0.05  # less than one take differs from the next
_SAME_GAIN = 0.25  # dB; half of a usual attenuator step


class Span(NamedTuple):
    """What a range radar's maps cover: 0 to `seconds`, 0 to `reach`, and ±`doppler` Hz.

    A stream has 0 for `seconds`.
    """

    seconds: float
    reach: float
    doppler: float
    in_metres: bool  # the reach; it is in bins if the profiles have no step
    low: float = 0.0  # Hz, a sweep's band; 0 for profiles
    high: float = 0.0

    @classmethod
    def read(cls, stored: ArrayLike) -> Self:
        """Check the numbers that a file stores, and make a span of them."""
        values, count = np.asarray(stored), len(cls._fields)
        usable = values.shape == (count,) and values.dtype.kind in "iuf"
        if not (usable and np.isfinite(values).all() and (values >= 0).all()):
            raise InputError(f"'span' must be the {count} numbers that `quorad wall maps` writes")
        seconds, reach, doppler, in_metres, low, high = map(float, values)
        return cls(seconds, reach, doppler, bool(in_metres), low, high)


@dataclass(frozen=True)
class Acquisition:
    """How a signal was taken and read. A field that is None is unknown."""

    rate: float = 0  # samples or frames a second; 0 if unknown, and in a model of samples
    complex: bool = True
    carrier: float | None = None  # Hz
    rx_gain: float | None = None  # dB
    tx_gain: float | None = None
    span: Span | None = None  # of a range radar's maps
    swapped: bool | None = None  # I and Q were exchanged in reading, by either option
    channels: tuple[int, ...] | None = None  # as they were chosen
    frame: tuple[int, ...] | None = None  # (kinds, bins), if it is frames and not samples
    # The options that describe the source of those frames, by their names in `ReadOptions`.
    layout: Mapping[str, Any] = field(default_factory=dict, compare=False)

    @property
    def floats(self) -> int:
        """The number of floats in one sample or frame."""
        return math.prod(self.frame) if self.frame else 1 + self.complex

    @property
    def form(self) -> str:
        if self.frame:
            return "frames of {} x {} values".format(*self.frame)
        return "I/Q" if self.complex else "one real channel"

    @property
    def tuning(self) -> dict[str, float | None]:
        """The carrier and the gains, under the names that files and messages give them."""
        return {"carrier": self.carrier, "rx_gain": self.rx_gain, "tx_gain": self.tx_gain}

    @property
    def reading(self) -> dict[str, object]:
        """The reading options that were set, for a model to remember."""
        said = {"swapped": self.swapped, "channels": self.channels, "layout": self.layout}
        return {key: value for key, value in said.items() if value}

    def retuned_from(self, earlier: Self) -> bool:
        """Whether the carriers are so far apart that a motion's Doppler differs."""
        now, then = self.carrier, earlier.carrier
        return bool(now and then and abs(now / then - 1) > CARRIER_TOLERANCE)

    def differences(self, earlier: Self, radar: str, when: str) -> list[str]:
        """A sentence for each setting that is known to differ."""
        found = []
        now, then = self.carrier, earlier.carrier
        if now and then and not math.isclose(now, then, rel_tol=_SAME_CARRIER):
            found.append(("carrier", megahertz(now), megahertz(then)))
        for what, now, then in (
            ("receive gain", self.rx_gain, earlier.rx_gain),
            ("transmit gain", self.tx_gain, earlier.tx_gain),
        ):
            if now is not None and then is not None and abs(now - then) > _SAME_GAIN:
                found.append((what, f"{now:g} dB", f"{then:g} dB"))
        return [f"the {what} of {radar} is {a}, but was {b} {when}" for what, a, b in found]


def megahertz(hertz: float | None) -> str:
    return f"{(hertz or 0) / 1e6:.7g} MHz"


def collisions(carriers: Mapping[str, float]) -> list[str]:
    """A sentence for each pair of neighbours in frequency that are too close."""
    return [
        f"{one} ({megahertz(low)}) and {other} ({megahertz(high)}) will hear each other; "
        f"set their carriers at least {megahertz(LEAST_SPACING)} apart"
        for (low, one), (high, other) in pairwise(sorted((hz, n) for n, hz in carriers.items()))
        if high - low < LEAST_SPACING
    ]


def check_span(source: object, span: Span | None, trained: Span | None) -> None:
    """Refuse maps that would give wrong votes."""
    if trained is None:
        return
    if span is None:
        raise InputError(
            f"{source} states no span, and the model needs one; give the radar's own sweeps, or "
            "maps from `quorad wall maps`"
        )
    if not (span.seconds and trained.seconds):
        span = span._replace(seconds=trained.seconds)
    found = []
    for given, expected in zip(_aspects(span), _aspects(trained), strict=True):
        what, remedy, wording, values = given
        _, _, wanted, targets = expected
        pairs = zip(values, targets, strict=True)
        if not all(math.isclose(value, target, rel_tol=_SAME_SPAN) for value, target in pairs):
            found.append(f"{what} {wording}, not {wanted} ({remedy})")
    if found:
        raise InputError(
            f"{source} has another span than the model was trained on: {'; '.join(found)}. "
            "Read both alike, or train again"
        )


def check_frames(source: object, given: Acquisition, usual: Acquisition, whose: str) -> None:
    """Refuse frames of another shape, span or rate than `usual` states."""
    if usual.frame and given.form != usual.form:
        raise InputError(f"{source} holds {given.form}, but {whose} {usual.form}")
    check_span(source, given.span, usual.span)
    if (
        given.rate
        and usual.rate
        and not math.isclose(given.rate, usual.rate, rel_tol=_SAME_FRAME_RATE)
    ):
        raise InputError(
            f"{source} has {given.rate:.4g} frames a second, but {whose} {usual.rate:.4g}; "
            "check --rate"
        )


def _aspects(span: Span) -> list[tuple[str, str, str, tuple[float, ...]]]:
    """List what spans are compared by, each as (name, remedy, wording, numbers)."""
    reach = f"{span.reach:.4g} {'m' if span.in_metres else 'bins'}"
    band = f"{span.low / 1e9:.4g} to {span.high / 1e9:.4g} GHz" if span.high else "unstated"
    return [
        ("a take lasts", "cut takes alike", f"{span.seconds:.4g} s", (span.seconds,)),
        ("range ends at", "--max-range, --range-step", reach, (span.reach, span.in_metres)),
        ("Doppler ends at", "--max-doppler", f"{span.doppler:.4g} Hz", (span.doppler,)),
        ("the band is", "sweep the same band", band, (span.low, span.high)),
    ]
