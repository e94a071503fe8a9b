"""What a stepped-frequency radar records."""

from typing import NamedTuple

from quorad.core.native import IQ, Doubles


class Sweeps(NamedTuple):
    """A point whose echo takes `delay` seconds gives exp(-2j * pi * frequency * delay)."""

    values: IQ  # [time, frequency]
    frequencies: Doubles  # Hz, rising in equal steps
    rate: float  # sweeps a second
