"""SigMF pairs and archives.

The metadata is read as plain JSON: the sigmf library maps whole files into memory and validates
each against its schema, which is too much for a long recording or a data set of many short ones.
The tests hold this reader to the library's results.
"""

import hashlib
import json
import math
import tarfile
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from typing import Any

from quorad.acquisition import Acquisition, Span
from quorad.errors import InputError, located
from quorad.limits import MAX_PARSED_BYTES
from quorad.recordings.raw import ByteRange, stored_bytes
from quorad.recordings.recording import Annotation, Stored
from quorad.recordings.sample_type import SampleType

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"

# Hashing a long recording would hold up its first sample for many seconds.
_CHECKSUM_UP_TO = 64 << 20
# Doppler shifts scale with the carrier, so a smaller retuning changes nothing that matters.
_SAME_CARRIER = 0.01


def open_pair(path: Path) -> Stored:
    """Open a .sigmf-meta and its .sigmf-data, given either."""
    meta_path = _partner(path, META)
    if not meta_path.is_file():
        raise InputError(f"{path}: its metadata, {meta_path.name}, is missing")
    _check_meta_size(meta_path, meta_path.stat().st_size)
    meta = _parse(meta_path, meta_path.read_bytes())
    named = meta["global"].get("core:dataset")
    data_path = path.parent / Path(str(named)).name if named else _partner(path, DATA)
    if not data_path.is_file():
        raise InputError(f"{meta_path}: its samples, {data_path.name}, are missing")
    return _stored(meta_path, meta, data_path, ByteRange(0, data_path.stat().st_size))


def _partner(path: Path, suffix: str) -> Path:
    """The file of the pair that has this suffix, in the letter case of the one that was named."""
    if path.suffix.lower() == suffix:
        return path
    upper = path.with_suffix(suffix.upper())
    return upper if path.suffix.isupper() and upper.exists() else path.with_suffix(suffix)


def open_archive(path: Path) -> Stored:
    """Read the samples where they lie in the archive; nothing is unpacked."""
    try:
        with tarfile.open(path, "r:") as archive:
            members = {
                member.name: member
                for member in archive
                if member.isfile() and not Path(member.name).name.startswith("._")
            }
            names = [name for name in members if name.endswith(META)]
            if len(names) != 1:
                raise InputError(
                    f"{path}: the archive holds {len(names)} recordings, not one; "
                    "unpack it with tar and name a .sigmf-meta file"
                )
            data = members.get(names[0].removesuffix(META) + DATA)
            _check_meta_size(path, members[names[0]].size)
            meta_file = archive.extractfile(members[names[0]])
            if data is None or data.issparse() or meta_file is None:
                raise InputError(f"{path}: the archive holds no plain {DATA} file for {names[0]}")
            meta = _parse(path, meta_file.read())
    except tarfile.TarError as error:
        raise InputError(f"{path}: not a whole, uncompressed tar archive ({error})") from None
    return _stored(path, meta, path, ByteRange(data.offset_data, data.size))


def _check_meta_size(path: Path, size: int) -> None:
    if size > MAX_PARSED_BYTES:
        raise InputError(f"{path}: the metadata is over the limit of {MAX_PARSED_BYTES >> 20} MiB")


def _parse(path: Path, text: bytes) -> dict[str, Any]:
    try:
        meta = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: the metadata is not JSON ({error})") from None
    if not isinstance(meta, dict) or not isinstance(meta.get("global"), dict):
        raise InputError(f"{path}: the metadata has no 'global' object, so it is not SigMF")
    for key in ("captures", "annotations"):
        entries = meta.setdefault(key, [])
        if not isinstance(entries, list) or not all(isinstance(e, dict) for e in entries):
            raise InputError(f"{path}: {key!r} must be a list of objects")
    return meta


def _number(path: Path, fields: dict[str, Any], key: str, space: str = "core") -> float | None:
    """Read the optional numeric field `space:key`."""
    value = fields.get(f"{space}:{key}")
    if value is not None and not (type(value) in (int, float) and abs(value) < 2**63):
        raise InputError(f"{path}: {space}:{key} must be a number, not {value!r}")
    return value


def _count(path: Path, fields: dict[str, Any], key: str, default: int = 0) -> int:
    """Read the field `core:key`, which must be a whole number from 0 up."""
    value = _number(path, fields, key)
    if value is not None and (value < 0 or value % 1):
        raise InputError(f"{path}: core:{key} must be a whole number from 0 up, not {value}")
    return default if value is None else int(value)


def _stored(path: Path, meta: dict[str, Any], data_path: Path, data: ByteRange) -> Stored:
    """Describe the samples at `data` in `data_path` by their metadata. Errors name `path`."""
    fields, captures = meta["global"], meta["captures"]
    sample_type = SampleType.parse(str(fields.get("core:datatype", "")), f"{path}: core:datatype")
    columns = _count(path, fields, "num_channels", 1)
    if columns == 0:
        raise InputError(f"{path}: core:num_channels is 0")
    starts = [_count(path, capture, "sample_start") for capture in captures]
    if starts != sorted(starts):
        raise InputError(f"{path}: the captures are not in order of core:sample_start")
    # Positions count from core:offset, except where a recorder plainly counted from 0.
    origin = _count(path, fields, "offset")
    if starts and starts[0] < origin:
        origin = 0
    starts = [start - origin for start in starts]

    extents = _extents(path, meta, starts, sample_type.size * columns, data)
    starts, captures = starts[: len(extents) - 1], captures[: len(extents) - 1]
    rate = _number(path, fields, "sample_rate")
    stored = stored_bytes(data_path, extents, sample_type, columns)
    _check_checksum(data_path, data, fields.get("core:sha512"))
    edges = sorted({start for start in starts if 0 < start < stored.samples})
    contiguous = {
        at
        for at, two in zip(starts[1:], pairwise(captures), strict=True)
        if _are_contiguous(path, rate, *two)
    }
    tunings = [
        (start, frequency)
        for start, capture in zip(starts, captures, strict=True)
        if (frequency := _number(path, capture, "frequency")) and frequency > 0
    ]
    carrier = float(tunings[0][1]) if tunings else None
    retuned = (
        at for at, hz in tunings if not math.isclose(hz, tunings[0][1], rel_tol=_SAME_CARRIER)
    )
    rx_gain, tx_gain = (_number(path, fields, key, "quorad") for key in ("rx_gain", "tx_gain"))
    return replace(
        stored,
        rate=rate,
        acquisition=Acquisition(
            carrier=carrier, rx_gain=rx_gain, tx_gain=tx_gain, **_frame_fields(path, fields, stored)
        ),
        breaks=tuple(start for start in edges if start not in contiguous),
        retuned_at=next(retuned, None),
        annotations=_annotations(path, meta, origin, (*edges, stored.samples)),
    )


def _frame_fields(path: Path, fields: dict[str, Any], stored: Stored) -> dict[str, Any]:
    """Read the frame shape and span that `quorad record` states, as fields of `Acquisition`.

    In such a take, the channels are the values of one frame.
    """
    kinds, span = _number(path, fields, "kinds", "quorad"), fields.get("quorad:span")
    if kinds is None:
        return {}
    if stored.complex or kinds < 1 or kinds % 1 or stored.columns % kinds:
        raise InputError(f"{path}: quorad:kinds must divide the number of real channels")
    with located(path):
        frame = int(kinds), stored.columns // int(kinds)
        return {"frame": frame, "span": None if span is None else Span.read(span)}


def _are_contiguous(
    path: Path, rate: float | None, earlier: dict[str, Any], later: dict[str, Any]
) -> bool:
    """Whether no sample was lost between two captures.

    By the standard, captures with equivalent metadata are one.
    """

    def lost(capture: dict[str, Any]) -> int:
        start = _count(path, capture, "sample_start")
        return _count(path, capture, "global_index", start) - start

    frequency = earlier.get("core:frequency")
    if later.get("core:frequency", frequency) != frequency:
        return False
    if "core:global_index" in later:
        return lost(earlier) == lost(later)
    differing = {key for key in {*earlier, *later} if earlier.get(key) != later.get(key)}
    if "core:datetime" in differing and rate:
        with suppress(KeyError, TypeError, ValueError):
            began, resumed = (datetime.fromisoformat(c["core:datetime"]) for c in (earlier, later))
            count = _count(path, later, "sample_start") - _count(path, earlier, "sample_start")
            tolerance = 1 + 1e-6 * rate  # a sample, and the microsecond that times are read to
            if abs((resumed - began).total_seconds() * rate - count) <= tolerance:
                differing.remove("core:datetime")
    return differing <= {"core:sample_start", "core:header_bytes"}


def _extents(
    path: Path, meta: dict[str, Any], starts: list[int], width: int, data: ByteRange
) -> list[ByteRange]:
    """Find the byte ranges of the samples: before each capture's header, then to any trailer.

    By the standard, captures past the end are ignored.
    """
    extents, offset, previous = [], data.offset, 0
    end = data.offset + data.size - _count(path, meta["global"], "trailing_bytes")
    for start, capture in zip(starts, meta["captures"], strict=True):
        size, header = (start - previous) * width, _count(path, capture, "header_bytes")
        if offset + size > end:
            break
        extents.append(ByteRange(offset, size))
        offset, previous = offset + size + header, start
    if offset > end:
        raise InputError(f"{path}: the samples end within a header or trailer; they are cut short")
    return [*extents, ByteRange(offset, end - offset)]


def _annotations(
    path: Path, meta: dict[str, Any], origin: int, capture_ends: tuple[int, ...]
) -> tuple[Annotation, ...]:
    """Return the labelled annotations. One with no length runs to the end of its capture."""
    labelled, samples = [], capture_ends[-1]
    for entry in meta["annotations"]:
        start = _count(path, entry, "sample_start") - origin
        if entry.get("core:sample_count") is None:
            stop = next((end for end in capture_ends if end > start), start)
        else:
            stop = start + _count(path, entry, "sample_count")
        if start < 0 or stop > samples:
            raise InputError(
                f"{path}: an annotation covers samples {start} to {stop} of {samples}; "
                "the samples are cut short or the annotation is wrong"
            )
        if entry.get("core:label") not in (None, ""):
            labelled.append(Annotation(str(entry["core:label"]), start, stop))
    return tuple(labelled)


def _check_checksum(path: Path, data: ByteRange, expected: object) -> None:
    if not expected or data.size > _CHECKSUM_UP_TO:
        return
    with path.open("rb") as file:
        file.seek(data.offset)
        actual = hashlib.sha512(file.read(data.size)).hexdigest()
    if actual != str(expected).lower():
        raise InputError(
            f"{path}: the samples do not match core:sha512, so they are damaged or cut short; "
            "if they were edited on purpose, delete that field from the metadata"
        )
