"""How far a stated confidence can be trusted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

BINS = 15

Claim = tuple[float, bool]  # a decision's confidence, and whether it was right


class Bin(NamedTuple):
    decisions: int
    confidence: float  # their mean
    accuracy: float


def reliability(claims: Sequence[Claim]) -> list[Bin]:
    """The reliability diagram: the confidence bins of equal width that hold any decision."""
    table = np.array(claims, float).reshape(-1, 2)
    bins = np.clip(np.ceil(table[:, 0] * BINS), 1, BINS)
    groups = (table[bins == number] for number in np.unique(bins))
    return [Bin(len(group), *group.mean(0).tolist()) for group in groups]


def calibration_error(claims: Sequence[Claim]) -> float | None:
    gaps = (bin.decisions * abs(bin.confidence - bin.accuracy) for bin in reliability(claims))
    return sum(gaps) / len(claims) if claims else None


def auroc(claims: Sequence[Claim]) -> float | None:
    """The chance that a right decision is more confident than a wrong one; a tie counts half."""
    rights = [confidence for confidence, right in claims if right]
    wrongs = sorted(confidence for confidence, right in claims if not right)
    if not rights or not wrongs:
        return None
    below = np.searchsorted(wrongs, rights, "left") + np.searchsorted(wrongs, rights, "right")
    return float(below.mean() / 2 / len(wrongs))
