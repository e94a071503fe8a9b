"""Sharing a budget of bits among the radars."""

import sys

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.codebook import fewest_bits
from quorad.core.native import as_numbers, as_whole
from quorad.errors import InputError
from quorad.limits import MAX_BITS, MAX_RADARS


def allocate_bits(weights: ArrayLike, total: int, classes: int, spare: int = 0) -> list[int]:
    """Bits in proportion to the weights, as in the paper's (42), but never over `total`.

    A radar gets none, or from one codeword a class (and the `spare` indices) up to 32 bits.
    """
    strengths = as_numbers("weights", weights, np.float64)
    if strengths.ndim != 1 or not 1 <= len(strengths) <= MAX_RADARS:
        raise InputError(
            f"weights must be one number for each of 1 to {MAX_RADARS} radars, "
            f"not shape {strengths.shape}"
        )
    if not (strengths.min() >= 0 and 0 < strengths.max() < np.inf):
        raise InputError("weights must be finite, not negative and not all 0")
    strengths = strengths / strengths.max()
    least = fewest_bits(classes, spare)
    total = as_whole(f"total bits for {classes} classes", total, least, sys.maxsize)
    voters = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    while True:
        shares = total * strengths[voters] / strengths[voters].sum()
        # The weakest radar also gets what the others are too full to take.
        weakest = max(shares[-1], total - MAX_BITS * (len(voters) - 1))
        if len(voters) * least <= total and weakest >= least - 0.5:
            break
        voters = voters[:-1]
    bits = np.full(len(voters), least)
    for _ in range(min(total, MAX_BITS * len(voters)) - bits.sum()):
        bits[np.argmax(np.where(bits < MAX_BITS, shares - bits, -np.inf))] += 1
    allocation = np.zeros(len(strengths), int)
    allocation[voters] = bits
    return [int(count) for count in allocation]
