"""Samples made fit to look at, whatever the recording holds."""

import numpy as np

from quorad.core.native import IQ
from quorad.limits import MAX_VALUE


def centred(samples: IQ) -> IQ:
    """In place: without the mean, and with 0 for whatever is not a usable number."""
    usable = np.abs(samples) < MAX_VALUE
    if usable.all():
        samples -= samples.mean()
    else:
        samples -= samples[usable].mean() if usable.any() else 0
        samples[~usable] = 0
    return samples
