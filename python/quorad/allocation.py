"""Sharing a budget of bits among the radars."""

import numpy as np
from numpy.typing import ArrayLike

from quorad.core.codebook import fewest_bits
from quorad.errors import InputError
from quorad.limits import MAX_BITS


def allocate_bits(weights: ArrayLike, total: int, classes: int, spare: int = 0) -> list[int]:
    """Bits in proportion to the weights, as in the paper's (42), but never over `total`.

    A radar gets none, or from one codeword a class (and the `spare` indices) up to 32 bits.
    """
    strengths = np.array(weights, float)
    if strengths.ndim != 1 or not (np.all(strengths >= 0) and 0 < strengths.sum() < np.inf):
        raise InputError("weights must be one finite number a radar, none negative and not all 0")
    least = fewest_bits(classes, spare)
    if total < least:
        raise InputError(f"{classes} classes need at least {least} bits in all, not {total}")
    voters = np.argsort(-strengths, kind="stable")[: np.count_nonzero(strengths)]
    while True:
        shares = total * strengths[voters] / strengths[voters].sum()
        if len(voters) * least <= total and shares[-1] >= least - 0.5:
            break
        voters = voters[:-1]
    bits = np.full(len(voters), least)
    for _ in range(min(total, MAX_BITS * len(voters)) - bits.sum()):
        bits[np.argmax(np.where(bits < MAX_BITS, shares - bits, -np.inf))] += 1
    allocation = np.zeros(len(strengths), int)
    allocation[voters] = bits
    return [int(count) for count in allocation]
