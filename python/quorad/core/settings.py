"""The core's settings. Each class mirrors the struct of that name, which quorad.h documents."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from quorad.core.native import lib


@dataclass(frozen=True)
class Framing:
    window: int
    hop: int
    first_bin: int
    bins: int
    detrend: bool = False


@dataclass(frozen=True)
class Ranging:
    kind: int
    antennas: int
    values: int
    clutter: int
    window: int
    bins: int
    reach: float
    doppler: float
    hop: float


@dataclass(frozen=True)
class Detection:
    threshold: float = 0
    breadth: float = 0
    memory: float = 0
    split: float = 0
    margin: float = 0
    shortest: float = 0
    longest: float = 0
    piece: float = 0
    whole: float = 0
    patience: float = 0


class FeatureKind(IntEnum):
    PLAIN = lib.QUORAD_PLAIN
    MAP = lib.QUORAD_MAP
    CHANNELS = lib.QUORAD_CHANNELS
    KERNELS = lib.QUORAD_KERNELS
    VIEW_CHANNELS = lib.QUORAD_VIEW_CHANNELS
    VIEWS = lib.QUORAD_VIEWS


@dataclass(frozen=True)
class Recipe:
    kind: int
    planes: int
    isolate: bool
    times: int
    bands: int = 0
    kernels: int = 0


@dataclass(frozen=True)
class Voting:
    classes: int
    centres: int
    bits: int
    spare: bool
    sharpness: float
    axes: int = 0
    distance_weight: float = 0
    residual_weight: float = 0
    doubt_from: float = 0
    novelty_limit: float = 0


class Search(IntEnum):
    BY_QUIET = lib.QUORAD_BY_QUIET
    SPOTTING = lib.QUORAD_SPOTTING
    SLIDING = lib.QUORAD_SLIDING


@dataclass(frozen=True)
class Refinements:
    keeps_winner: bool = False
    described: int = 0
    overall_weight: float = 0
    most_doubt: float = 0
    cleaning: int = 0
    search: int = Search.BY_QUIET
    spot_limit: float = 0
    margin_weight: float = 0


BRIDGE_JUMPS: int = lib.QUORAD_BRIDGE_JUMPS
FOLLOW_CARRIER: int = lib.QUORAD_FOLLOW_CARRIER
SLIDES: int = lib.QUORAD_SLIDES
VIEW_COUNT: int = lib.QUORAD_VIEW_COUNT
VIEW_TIMES: int = lib.QUORAD_VIEW_TIMES
SIBLINGS: int = lib.QUORAD_SIBLINGS
POOLS: int = lib.QUORAD_POOLS
KERNEL_INPUTS: int = lib.QUORAD_KERNEL_INPUTS
KERNEL_TAPS: int = lib.QUORAD_KERNEL_TAPS
MAX_DILATION: int = lib.QUORAD_MAX_DILATION
KERNEL = np.dtype(
    [
        ("channel", "<u2", KERNEL_INPUTS),
        ("dilation", "<u2"),
        ("weight", "<f4", (KERNEL_INPUTS, KERNEL_TAPS)),
        ("threshold", "<f4"),
    ]
)
NO_KERNELS = np.zeros(0, KERNEL)
