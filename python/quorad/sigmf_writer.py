"""Writes one radar's samples as a SigMF recording."""

import json
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from quorad.errors import InputError


class SigmfWriter:
    """Streams cf32_le samples to NAME.sigmf-data, beside `meta` (NAME.sigmf-meta).

    The metadata goes first, so that a recording that is cut short can still be read.
    """

    def __init__(
        self, meta: Path, rate: float, frequency: float | None = None, description: str = ""
    ) -> None:
        data = meta.with_suffix(".sigmf-data")
        for path in (meta, data):
            if path.exists():
                raise InputError(f"{path}: already exists; move it or choose another name")
        capture: dict[str, float] = {"core:sample_start": 0}
        if frequency is not None:
            capture["core:frequency"] = float(frequency)
        fields = {
            "global": {
                "core:datatype": "cf32_le",
                "core:sample_rate": float(rate),
                "core:version": "1.2.0",
                "core:recorder": "Quorad",
                "core:description": description,
            },
            "captures": [capture],
            "annotations": [],
        }
        with meta.open("x", encoding="utf-8") as file:
            file.write(json.dumps(fields, indent=2, allow_nan=False) + "\n")
        self._data = data.open("xb")

    def write(self, iq: ArrayLike) -> None:
        self._data.write(np.ascontiguousarray(iq, dtype="<c8").data)

    def close(self) -> None:
        self._data.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
