"""Samples to a map, and a map to features, as training needs them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, Floats, Native, as_takes, ffi, floats, lib, to_struct
from quorad.core.settings import NO_KERNELS, Framing, Recipe
from quorad.errors import InputError


class Extractor:
    def __init__(
        self, framing: Framing, recipe: Recipe, max_frames: int, kernels: NDArray[Any] = NO_KERNELS
    ) -> None:
        self._bins = framing.bins
        self._settings = to_struct("quorad_framing", framing), to_struct("quorad_recipe", recipe)
        self.count: int = lib.quorad_feature_count(*self._settings)
        if not self.count:
            raise InputError(
                f"the takes give more than {lib.QUORAD_MAX_FEATURES} features each: "
                "cut them shorter or raise --hop"
            )
        self._native = Native(
            lib.quorad_extractor_size(*self._settings, max_frames),
            lib.quorad_extractor_init,
            *self._settings,
            ffi.from_buffer("quorad_kernel[]", kernels),
            max_frames,
        )

    def map(self, iq: IQ) -> Floats:
        """The spectrogram [1, frame, bin] of samples at the working rate."""
        frames = lib.quorad_map_frames(*self._settings, len(iq))
        out = np.empty((1, frames, self._bins), np.float32)
        if not lib.quorad_extract_map(self._native.pointer, floats(iq), len(iq), floats(out)):
            raise ValueError(f"this extractor cannot take {frames} frames")
        return out

    def features(self, values: Floats, out: Floats) -> None:
        """Fills `out` from a contiguous map [plane, frame, bin]."""
        frames = values.shape[1]
        if not lib.quorad_extract_features(
            self._native.pointer, floats(values), frames, floats(out)
        ):
            raise ValueError(f"this extractor cannot take {frames} frames")

    def features_of_takes(self, signals: IQ | Floats, frames: int) -> Floats:
        """Extracts [take, feature] in one call, from samples or maps of so many frames."""
        out = np.empty((len(signals), self.count), np.float32)
        room = floats(np.empty((frames, self._bins), np.float32)) if signals.ndim == 2 else ffi.NULL
        with as_takes(signals) as takes:
            arguments = takes, room, frames, floats(out), self.count
            if lib.quorad_extract_takes(self._native.pointer, *arguments) < len(signals):
                raise ValueError(f"this extractor cannot take {frames} frames")
        return out
