"""Writes one radar's samples or frames as a SigMF recording."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from quorad.acquisition import Acquisition
from quorad.files import refuse_to_overwrite, sync

_EXTENSION = {"name": "quorad", "version": "1.0.0", "optional": True}  # see docs/data.md


def _after_a_gap(gaps: int, start: int) -> dict[str, float]:
    """The fields of a capture that begins at `start`, after gap number `gaps`.

    How many samples a gap lost is not known, so each counts as one.
    """
    return {"core:sample_start": start, "core:global_index": start + gaps}


class SigmfWriter:
    """Streams float32 samples to NAME.sigmf-data, beside `meta` (NAME.sigmf-meta).

    The metadata goes first, so that a recording that is cut short can still be read.
    """

    def __init__(
        self,
        meta: Path,
        acquisition: Acquisition,
        description: str = "",
        breaks: Sequence[int] = (),
    ) -> None:
        data = meta.with_suffix(".sigmf-data")
        refuse_to_overwrite(meta, data)
        self._complex = acquisition.complex and not acquisition.frame
        capture: dict[str, float] = {"core:sample_start": 0}
        if acquisition.carrier is not None:
            capture["core:frequency"] = float(acquisition.carrier)
        fields: dict[str, Any] = {
            "global": {
                "core:datatype": "cf32_le" if self._complex else "rf32_le",
                "core:sample_rate": float(acquisition.rate),
                "core:version": "1.2.0",
                "core:recorder": "Quorad",
                "core:description": description,
            },
            "captures": [capture, *(capture | _after_a_gap(*gap) for gap in enumerate(breaks, 1))],
            "annotations": [],
        }
        gains = {"quorad:rx_gain": acquisition.rx_gain, "quorad:tx_gain": acquisition.tx_gain}
        stated: dict[str, Any] = {key: float(db) for key, db in gains.items() if db is not None}
        if acquisition.frame:
            stated |= {
                "core:num_channels": acquisition.floats,
                "quorad:kinds": acquisition.frame[0],
            }
        if acquisition.span:
            stated["quorad:span"] = list(map(float, acquisition.span))
        if stated:
            fields["global"] |= {"core:extensions": [_EXTENSION], **stated}
        self._paths = meta, data
        with meta.open("x", encoding="utf-8") as file:
            file.write(json.dumps(fields, indent=2, allow_nan=False) + "\n")
        self._data = data.open("xb")

    def write(self, iq: ArrayLike) -> None:
        samples = np.ascontiguousarray(iq, dtype="<c8")
        self._data.write((samples if self._complex else samples.real.copy()).data)

    def sync(self) -> None:
        """Put both files on the disk, so that a power cut cannot undo them."""
        self._data.flush()
        sync(*self._paths, self._paths[0].parent)

    def close(self) -> None:
        self._data.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
