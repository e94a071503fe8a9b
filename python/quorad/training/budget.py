"""What a radar's block weighs, and which features and axes a limit on that leaves room for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from quorad.core.native import ffi, lib, to_struct
from quorad.core.settings import KERNEL, FeatureKind, Framing, Recipe

KB = 1024
FEWEST_KERNELS = 16
_KEPT_AXES = 3  # features are given up before these, which tell an untrained motion from a known
_FLOAT = 4


@dataclass(frozen=True)
class Budget:
    kb: int | None
    classes: int
    centres: int  # one more than the classes, if there are motions to ignore

    def size(self, framing: Framing, recipe: Recipe, axes: int) -> int:
        """Bytes, in the layout that quorad.h gives for a radar that can say "unknown"."""
        features: int = lib.quorad_feature_count(
            to_struct("quorad_framing", framing), to_struct("quorad_recipe", recipe)
        )
        discriminant = (self.centres - 1) * (features + 1 + self.centres)
        novelty = self.classes + features * (1 + self.classes * (1 + axes))
        fixed: int = ffi.sizeof("quorad_header") + recipe.kernels * KERNEL.itemsize
        return fixed + _FLOAT * (discriminant + novelty)

    def holds(self, framing: Framing, recipe: Recipe, axes: int) -> bool:
        return self.kb is None or self.size(framing, recipe, axes) <= self.kb * KB

    def richest(self, framing: Framing, recipes: Sequence[Recipe]) -> Recipe | None:
        """Of recipes that grow ever smaller. Only the last may give up every axis."""
        roomy = (recipe for recipe in recipes if self.holds(framing, recipe, _KEPT_AXES))
        return next(roomy, recipes[-1] if self.holds(framing, recipes[-1], 0) else None)

    def axes(self, framing: Framing, recipe: Recipe, most: int) -> int:
        return max(axes for axes in range(most + 1) if self.holds(framing, recipe, axes))

    @property
    def least_kb(self) -> int:
        """A bank of kernels weighs the same whatever the takes, so it suits every fold."""
        recipe = Recipe(FeatureKind.KERNELS, 1, False, 32, 1, FEWEST_KERNELS)
        return math.ceil(self.size(Framing(0, 0, 0, 1), recipe, 0) / KB)
