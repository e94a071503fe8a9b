"""What the axes of a through-wall radar's maps cover. Maps of any span have the same shape."""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from quorad.errors import InputError

TOLERANCE = 0.02  # about one of a map's 64 cells


class Span(NamedTuple):
    """0 to `seconds`, 0 to `reach`, and ±`doppler` Hz."""

    seconds: float
    reach: float
    doppler: float
    in_metres: bool  # the reach; it is in bins if the profiles have no step
    low: float = 0.0  # Hz, a sweep's band; 0 for profiles
    high: float = 0.0

    @classmethod
    def read(cls, stored: ArrayLike) -> Self:
        """From its numbers, as a file holds them."""
        values, count = np.asarray(stored), len(cls._fields)
        usable = values.shape == (count,) and values.dtype.kind in "iuf"
        if not (usable and np.isfinite(values).all() and (values >= 0).all()):
            raise InputError(f"'span' must be the {count} numbers that `quorad wall maps` writes")
        seconds, reach, doppler, in_metres, low, high = map(float, values)
        return cls(seconds, reach, doppler, bool(in_metres), low, high)


def check_span(source: object, span: Span | None, trained: Span | None) -> None:
    """Refuse maps that would give wrong votes."""
    if trained is None:
        return
    if span is None:
        raise InputError(
            f"{source} states no span, and the model needs one; make it with `quorad wall maps`"
        )
    if found := [
        f"{what} {its}, not {wanted} ({remedy})"
        for (what, remedy, its, values), (*_, wanted, targets) in zip(
            _aspects(span), _aspects(trained), strict=True
        )
        if not all(
            math.isclose(value, target, rel_tol=TOLERANCE)
            for value, target in zip(values, targets, strict=True)
        )
    ]:
        raise InputError(
            f"{source} has another span than the model was trained on: {'; '.join(found)}. "
            "Make the maps alike with `quorad wall maps`, or train again"
        )


def _aspects(span: Span) -> list[tuple[str, str, str, tuple[float, ...]]]:
    """Each one's name, what sets it, its wording and its numbers."""
    reach = f"{span.reach:.4g} {'m' if span.in_metres else 'bins'}"
    band = f"{span.low / 1e9:.4g} to {span.high / 1e9:.4g} GHz" if span.high else "unstated"
    return [
        ("a take lasts", "cut takes alike", f"{span.seconds:.4g} s", (span.seconds,)),
        ("range ends at", "--max-range, --range-step", reach, (span.reach, span.in_metres)),
        ("Doppler ends at", "--max-doppler", f"{span.doppler:.4g} Hz", (span.doppler,)),
        ("the band is", "sweep the same band", band, (span.low, span.high)),
    ]
