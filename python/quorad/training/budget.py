"""What a radar's block weighs, and how many kernels and axes a limit on that leaves room for."""

import math
from dataclasses import dataclass

from quorad.core.native import ffi
from quorad.core.settings import KERNEL, POOLS, VIEW_COUNT

KB = 1024
MOST_AXES = 16  # principal axes of a class, for novelty; they are most of a block's size
_KEPT_AXES = 3  # kernels are given up before these, which tell an untrained motion from a known
# Of each view, in whole families. Radars even out each other's luck, so several need fewer each.
_KERNEL_COUNTS = (1280, 640, 448, 320, 224, 160, 128, 96, 80, 64, 48, 40, 32, 24, 16, 12, 8, 4)
_KERNELS_IN_ALL, _ENOUGH_KERNELS = 2560, 640
_MOST_DESCRIBED_KERNELS = 128  # of a view, that novelty reads; it bounds the block's size
_FLOAT = 4  # bytes


def described_features(kernels: int) -> int:
    """How many features novelty is judged on: those of each view's first kernels."""
    return VIEW_COUNT * POOLS * min(math.ceil(kernels / 2), _MOST_DESCRIBED_KERNELS)


@dataclass(frozen=True)
class Budget:
    """Picks the numbers of kernels and of principal axes that fit in `kb`; None is no limit."""

    kb: int | None
    classes: int
    centres: int  # one more than the classes, if there are motions to ignore
    radars: int = 1

    def size(self, kernels: int, axes: int) -> int:
        """The block's size in bytes, with so many kernels a view; quorad.h gives the layout."""
        headers: int = ffi.sizeof("quorad_header") + ffi.sizeof("quorad_refinements")
        features = VIEW_COUNT * kernels * POOLS
        discriminant = (self.centres - 1) * (features + 1 + self.centres)
        novelty = self.classes + described_features(kernels) * (2 + self.classes * (1 + axes))
        return headers + VIEW_COUNT * kernels * KERNEL.itemsize + _FLOAT * (discriminant + novelty)

    @property
    def kernels(self) -> int:
        most = max(_KERNELS_IN_ALL // self.radars, _ENOUGH_KERNELS)
        roomy = (
            count for count in _KERNEL_COUNTS if count <= most and self._holds(count, _KEPT_AXES)
        )
        return next(roomy, _KERNEL_COUNTS[-1])

    @property
    def axes(self) -> int:
        return max(axes for axes in range(MOST_AXES + 1) if self._holds(self.kernels, axes))

    @property
    def least_kb(self) -> int:
        return math.ceil(self.size(_KERNEL_COUNTS[-1], 0) / KB)

    def _holds(self, kernels: int, axes: int) -> bool:
        return self.kb is None or self.size(kernels, axes) <= self.kb * KB
