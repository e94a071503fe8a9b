"""Writing takes back out, in a layout that loads to the same data set."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.datasets import Take
from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset
from quorad.datasets.labels_csv import LABELS_FILE, NAMES_FILE
from quorad.datasets.npz import PER_RADAR_KEYS
from quorad.datasets.rows import EMPTY
from quorad.datasets.sheet import DECISION, MARK, MODEL_LABELLED, TAKE_COLUMNS, write_sheet
from quorad.errors import InputError
from quorad.files import drafted, refuse_to_overwrite
from quorad.limits import REST_MARGIN
from quorad.recordings.sigmf_writer import SigmfWriter


def save_takes(dataset: Dataset, path: Path | str) -> Path:
    """Write PATH.npz if the takes fit one, else the folder PATH; return the one written.

    It appears whole or not at all, and never in place of something that exists.
    """
    path = Path(path)
    name = path.name.removesuffix(".npz")
    as_npz = _fits_one_npz(dataset)
    target = path.with_name(f"{name}.npz" if as_npz else name)
    refuse_to_overwrite(target)
    target.parent.mkdir(parents=True, exist_ok=True)
    with drafted(target) as draft:
        write = _write_npz if as_npz else _write_folder
        write(dataset, draft)
    return target


def _fits_one_npz(dataset: Dataset) -> bool:
    if not dataset.takes or any(len(take.clips) < len(dataset.radars) for take in dataset.takes):
        return False
    if dataset.sessions or any(take.decision or take.model_labelled for take in dataset.takes):
        return False
    clips = [(radar, clip) for take in dataset.takes for radar, clip in take.clips.items()]
    if any(_margins(clip) != (0, 0) for _, clip in clips):
        return False
    tunings = {(radar, clip.acquisition) for radar, clip in clips}
    forms = {(_form(clip), isinstance(clip, Map) and clip.rate) for _, clip in clips}
    return len(forms) == 1 and len(tunings) <= len(dataset.radars)


def _form(clip: Clip) -> tuple[int, ...]:
    """What clips must share to be stacked in one array: a shape, or a length and I/Q or real."""
    return (
        clip.values.shape
        if isinstance(clip, Map)
        else (clip.stop - clip.start, clip.acquisition.complex)
    )


def _values(clip: Clip) -> NDArray[Any]:
    if isinstance(clip, Map):
        return clip.values
    return clip.read() if clip.acquisition.complex else clip.read().real


def _write_npz(dataset: Dataset, path: Path) -> None:
    takes = dataset.takes
    values = np.array([[_values(take.clips[radar]) for radar in dataset.radars] for take in takes])
    arrays: dict[str, Any] = {
        "label": [take.label for take in takes],
        "person": [take.person or "" for take in takes],
        "day": [take.day or "" for take in takes],
        **_names(dataset),
    }
    first = [takes[0].clips[radar] for radar in dataset.radars]
    if samples := [clip for clip in first if isinstance(clip, Samples)]:
        arrays["iq"] = values
        for key in PER_RADAR_KEYS:
            stated = [getattr(clip.acquisition, key) for clip in samples]
            arrays[key] = np.array(stated, float)  # None becomes NaN
    else:
        arrays["maps"] = values
        if spans := [clip.span for clip in first if isinstance(clip, Map) and clip.span]:
            arrays["span"] = spans
        if rate := first[0].rate:
            arrays["map_rate"] = rate
    np.savez(path, **arrays)


def _write_folder(dataset: Dataset, folder: Path) -> None:
    """Write SigMF files and a labels.csv. Sessions are written whole, with their background."""
    folder.mkdir()
    (folder / NAMES_FILE).write_text(json.dumps(_names(dataset)))
    rows: list[dict[str, object]] = []
    names: tuple[object, ...]
    places: dict[tuple[Take, str], dict[str, object]] = {}
    for number, session in enumerate(dataset.sessions):
        for radar, recording in session.recordings.items():
            file = f"long-{number:03}-{dataset.radars.index(radar)}.sigmf-meta"
            with SigmfWriter(
                folder / file, recording.acquisition, breaks=recording.breaks
            ) as writer:
                for chunk in recording.chunks(0, recording.retuned_at):
                    writer.write(chunk)
            if not session.takes:
                names = file, EMPTY, radar, f"empty-{number}", session.person
                rows.append(dict(zip(TAKE_COLUMNS, names, strict=False)))
            for take, (_, start, stop) in zip(session.takes, session.motions, strict=True):
                if isinstance(clip := take.clips.get(radar), Samples):
                    start, stop = clip.start / clip.rate, clip.stop / clip.rate
                places[take, radar] = {"file": file, "start": start, "stop": stop}
    for number, take in enumerate(dataset.takes):
        for radar, clip in take.clips.items():
            meta = folder / f"{number:05}-{dataset.radars.index(radar)}.sigmf-meta"
            place = places.get((take, radar)) or _write_clip(take, clip, meta)
            names = "", take.label, radar, number, take.person, take.day
            marks = {DECISION: take.decision, MARK: MODEL_LABELLED if take.model_labelled else ""}
            rows.append(dict(zip(TAKE_COLUMNS, names, strict=True)) | place | marks)
    extra = [
        name
        for name in ("start", "stop", DECISION, MARK)
        if any(r.get(name, "") != "" for r in rows)
    ]
    columns = (*TAKE_COLUMNS, *extra)
    write_sheet(
        folder / LABELS_FILE, columns, ([row.get(name) for name in columns] for row in rows)
    )


def _write_clip(take: Take, clip: Clip, meta: Path) -> dict[str, object]:
    """Write a clip with the rest around it, and return its cells: file, start and stop."""
    if isinstance(clip, Map) and not clip.rate:
        raise InputError(f"{take.name}: maps need one shape and every radar to be saved")
    with SigmfWriter(meta, clip.acquisition) as writer:
        writer.write(
            clip.values.swapaxes(0, 1) if isinstance(clip, Map) else clip.read(REST_MARGIN)
        )
    if _margins(clip) == (0, 0):
        return {"file": meta.name}
    start = _margins(clip)[0] / clip.rate
    return {"file": meta.name, "start": start, "stop": start + clip.seconds}


def _margins(clip: Clip) -> tuple[int, int]:
    return clip.margins(REST_MARGIN) if isinstance(clip, Samples) else (0, 0)


def _names(dataset: Dataset) -> dict[str, Sequence[str]]:
    return {"class_names": dataset.classes, "radar_names": dataset.radars}
