"""From rows, each one radar's view of one motion, to a data set."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from quorad.datasets import naming
from quorad.datasets.clips import Clip, Map, Samples
from quorad.datasets.dataset import Dataset, Session, Take
from quorad.datasets.days import day_spellings
from quorad.datasets.sessions import find_sessions, with_room
from quorad.errors import InputError, located
from quorad.names import check_label, check_topic_level, fold
from quorad.recordings import Recording

EMPTY = "(empty)"  # the label of a recording in which nobody moves


@dataclass(frozen=True)
class Row:
    where: str
    recording: Recording
    label: str
    radar: str = ""
    take: str = ""
    person: str = ""
    day: str = ""
    span: tuple[int, int] | None = None  # samples, for a motion inside a long recording
    decision: str = ""
    model_labelled: bool = False


def assemble(
    path: Path,
    rows: Sequence[Row],
    class_names: Sequence[str] = (),
    radar_names: Sequence[str] = (),
) -> Dataset:
    """Group rows into takes and sessions. Rows that name one file must share one `Recording`."""
    if not rows:
        raise InputError(f"{path}: the data set has no takes")
    _check_rows(rows)
    rows = _with_majority_columns(_respell(rows, class_names, radar_names))
    clips = with_room([_clip(row) for row in rows])
    groups: dict[str | int, list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        groups[fold(row.take) or index].append(index)
    entries = [
        _take([rows[index] for index in group], [clips[index] for index in group])
        for group in groups.values()
    ]
    takes = tuple(take for take in entries if fold(take.label) != EMPTY)
    empty = (_empty_room(entry) for entry in entries if fold(entry.label) == EMPTY)
    with located(path):
        classes = naming.class_order((take.label for take in takes), class_names)
        radars = naming.radar_order((name for e in entries for name in e.clips), radar_names)
    cut = {clip for clip, row in zip(clips, rows, strict=True) if row.span}
    sessions = (*find_sessions(takes, cut), *empty)
    return _with_maps(Dataset(path, classes, radars, takes, sessions))


def _empty_room(entry: Take) -> Session:
    """Turn an entry labelled (empty) into a session that is all background."""
    recordings = {
        radar: clip.recording for radar, clip in entry.clips.items() if isinstance(clip, Samples)
    }
    return Session(recordings, (), entry.person)


def _with_maps(dataset: Dataset) -> Dataset:
    """Load each clip of frames into memory as a `Map`; frames are small."""

    def read(clip: Clip) -> Clip:
        return Map.cut(clip) if isinstance(clip, Samples) and clip.acquisition.frame else clip

    takes = {
        take: replace(take, clips={radar: read(clip) for radar, clip in take.clips.items()})
        for take in dataset.takes
    }
    sessions = (replace(s, takes=tuple(takes[take] for take in s.takes)) for s in dataset.sessions)
    return replace(dataset, takes=tuple(takes.values()), sessions=tuple(sessions))


def _check_rows(rows: Sequence[Row]) -> None:
    """Refuse bad names, samples that are listed twice, and a file given to two radars."""
    names_radars = any(row.radar for row in rows)
    first_use: dict[Recording, Row] = {}
    spans: dict[tuple[Recording, tuple[int, int] | None], Row] = {}
    for row in rows:
        row.recording.check_readable()
        with located(row.where):
            check_label(row.label)
            if row.span and fold(row.label) == EMPTY:
                raise InputError(f"{EMPTY} is for a whole recording; leave out start and stop")
            if names_radars:
                check_topic_level("radar", row.radar)
        first = first_use.setdefault(row.recording, row)
        duplicate = spans.setdefault((row.recording, row.span), row)
        if duplicate is row and not (row.span and first.span):
            duplicate = first  # a whole recording overlaps any other use of it
        if duplicate is not row:
            raise InputError(
                f"{row.where}: the same samples as {duplicate.where}; remove one of them"
            )
        if fold(first.radar) != fold(row.radar):
            raise InputError(f"{row.where}: {first.where} gives this file to radar {first.radar!r}")


def _respell(
    rows: Sequence[Row], class_names: Sequence[str], radar_names: Sequence[str]
) -> list[Row]:
    """Give each label, radar, person and day one spelling."""
    labels = naming.label_spellings((row.label for row in rows), class_names)
    radars = naming.spellings((row.radar for row in rows), radar_names)
    people = naming.spellings(row.person for row in rows)
    days = day_spellings(row.day for row in rows)
    return [
        replace(
            row,
            label=labels[row.label],
            radar=radars[row.radar],
            person=people[row.person],
            day=days[row.day],
        )
        for row in rows
    ]


def _with_majority_columns(rows: Sequence[Row]) -> list[Row]:
    """Read all of a radar's files as I/Q, or all as real, by majority.

    A quiet take alone may not show which channel is dead.
    """
    recordings = {row.recording: row.radar for row in rows if row.recording.detected_columns}
    votes = Counter((radar, recording.detected_columns) for recording, radar in recordings.items())
    usual = {radar: columns for (radar, columns), _ in reversed(votes.most_common())}
    alike = {
        recording: recording.with_columns(usual[radar])
        for recording, radar in recordings.items()
        if recording.complex != (len(usual[radar]) == 2)
    }
    return [replace(row, recording=alike.get(row.recording, row.recording)) for row in rows]


def _clip(row: Row) -> Samples:
    return Samples(row.where, row.recording, *(row.span or (0, row.recording.samples)))


def _take(rows: Sequence[Row], clips: Sequence[Samples]) -> Take:
    """Join the rows of one motion, which must agree on its label, person and day."""

    def agreed(field: str) -> str | None:
        stated = [row for row in rows if getattr(row, field)]
        for row in stated:
            if getattr(row, field) != getattr(stated[0], field):
                raise InputError(
                    f"{row.where}: take {row.take!r} has {field} {getattr(row, field)!r} here and "
                    f"{getattr(stated[0], field)!r} in {stated[0].where}; "
                    "each motion needs a take name of its own"
                )
        return getattr(stated[0], field) if stated else None

    label, person, day = agreed("label"), agreed("person"), agreed("day")
    by_radar: dict[str, Samples] = {}
    for index, (row, clip) in enumerate(zip(rows, clips, strict=True)):
        radar = row.radar or naming.numbered_radar(index)
        if radar in by_radar:
            raise InputError(
                f"{row.where}: take {row.take!r} already has radar {radar!r}, in "
                f"{by_radar[radar].source}; each motion needs a take name of its own"
            )
        by_radar[radar] = clip
    return Take(
        rows[0].where,
        str(label),
        person,
        day,
        by_radar,
        rows[0].decision,
        any(row.model_labelled for row in rows),
    )
