"""Writing an .npz of sweeps a part at a time, so that memory does not grow with their number."""

import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from quorad.core.native import IQ
from quorad.files import drafted


def write_archive(path: Path, shape: tuple[int, ...], takes: Iterable[IQ], **arrays: Any) -> None:
    """Writes `takes` as the array `sweeps`, beside `arrays`: whole or not at all."""
    with drafted(path) as draft:
        with draft.open("wb") as file:
            np.savez(file, **arrays)
        with (
            zipfile.ZipFile(draft, "a") as archive,
            archive.open("sweeps.npy", "w", force_zip64=True) as member,
        ):
            header = {"descr": "<c8", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(member, header)
            for take in takes:
                member.write(np.asarray(take, "<c8").tobytes())
