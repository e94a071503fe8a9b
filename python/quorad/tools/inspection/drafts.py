"""The numbered motions of recordings that were made together."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from quorad.errors import InputError
from quorad.recordings import Recording
from quorad.tools.inspection.segmenter import Segment, Segmenter, joined, segmenter_for

_LEAST_SECONDS = 0.2  # of a motion, which a recording that ends early must hold to get a row


@dataclass(frozen=True)
class Draft:
    """The motions found in one session."""

    segmenters: Mapping[str, Segmenter]  # by radar; a lone file's radar is ""
    motions: Mapping[int, Segment]  # by take


def find_drafts(
    sessions: Sequence[Mapping[str, Recording]], tuning: Mapping[str, float]
) -> Iterator[Draft]:
    """Segment each session in turn, numbering the takes on from one to the next."""
    first = 1
    for recordings in sessions:
        segmenters = {radar: segmenter_for(recording) for radar, recording in recordings.items()}
        seen = [s for each in segmenters.values() for s in each.find(**tuning)]
        motions = joined(seen)
        yield Draft(segmenters, dict(enumerate(motions, first)))
        first += len(motions)


def file_cell(path: Path, folder: Path) -> str:
    """The path from the folder, in a form that a spreadsheet leaves as text."""
    name = Path(os.path.relpath(path.parent.resolve() / path.name, folder.resolve())).as_posix()
    if not name.isprintable() or "\\" in name or name != name.rstrip():
        raise InputError(f"{path}: labels.csv cannot hold this name; rename the file")
    return name if name[0].isalpha() or name.startswith("../") else f"./{name}"


def draft_rows(drafts: Sequence[Draft], folder: Path, rate: float | None) -> list[dict[str, Any]]:
    """The rows of a labels.csv in that folder, which lack only their labels."""
    rows = []
    for draft in drafts:
        files = {r: file_cell(s.recording.path, folder) for r, s in draft.segmenters.items()}
        for take, motion in draft.motions.items():
            for radar, segmenter in draft.segmenters.items():
                end = segmenter.recording.samples / segmenter.recording.rate
                if motion.stop <= end or motion.start + _LEAST_SECONDS <= end:
                    rows.append(
                        {"file": files[radar], "take": take, "label": "", "person": ""}
                        | ({"radar": radar} if radar else {})
                        | {"start": round(motion.start, 2), "stop": round(min(motion.stop, end), 2)}
                        | ({"rate": segmenter.recording.source_rate} if rate else {})
                    )
    return rows
