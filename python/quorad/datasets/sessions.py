"""Motions inside long recordings: the room around each, and which files were made together."""

import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from quorad.datasets.clips import Samples
from quorad.datasets.dataset import LabelledMotion, Session, Take
from quorad.recordings import Recording

_Cuts = dict[Take, dict[str, Samples]]


def with_room(clips: Sequence[Samples]) -> list[Samples]:
    """Set each clip's `room`: the samples to the nearest motion, break or end on each side."""
    by_recording: dict[Recording, list[Samples]] = defaultdict(list)
    for clip in clips:
        by_recording[clip.recording].append(clip)
    rooms = {}
    for recording, neighbours in by_recording.items():
        neighbours.sort(key=lambda clip: clip.start)
        edges = [0, *recording.breaks, recording.samples]
        next_starts = [clip.start for clip in neighbours[1:]] + [recording.samples]
        reached = 0
        for clip, next_start in zip(neighbours, next_starts, strict=True):
            earliest = max(reached, edges[bisect.bisect_right(edges, clip.start) - 1])
            latest = min(next_start, edges[bisect.bisect_left(edges, clip.stop)])
            after = 0 if reached > clip.stop else max(latest - clip.stop, 0)
            rooms[clip] = (max(clip.start - earliest, 0), after)
            reached = max(reached, clip.stop)
    return [replace(clip, room=rooms[clip]) for clip in clips]


def find_sessions(takes: Sequence[Take], cut: set[Samples]) -> tuple[Session, ...]:
    """Group the clips in `cut`, which lie inside long recordings, into sessions.

    Files that share no time line get a session each.
    """
    cuts: _Cuts = {}
    for take in takes:
        clips = {r: c for r, c in take.clips.items() if isinstance(c, Samples) and c in cut}
        if clips:
            cuts[take] = clips
    sessions = []
    for group in _linked(cuts):
        if _share_a_time_line(group):
            sessions.append(_session(group))
            continue
        alone: dict[Recording, _Cuts] = defaultdict(dict)
        for take, clips in group.items():
            for radar, clip in clips.items():
                alone[clip.recording][take] = {radar: clip}
        sessions.extend(map(_session, alone.values()))
    return tuple(sessions)


def _linked(cuts: _Cuts) -> Iterator[_Cuts]:
    """The groups of takes that are joined by the files they share."""
    unvisited: dict[Recording, list[Take]] = defaultdict(list)
    for take, clips in cuts.items():
        for clip in clips.values():
            unvisited[clip.recording].append(take)
    seen: set[Take] = set()
    for first in cuts:
        group, pending = {}, [first]
        while pending:
            take = pending.pop()
            if take not in seen:
                seen.add(take)
                group[take] = cuts[take]
                for clip in cuts[take].values():
                    pending.extend(unvisited.pop(clip.recording, ()))
        if group:
            yield group


def _share_a_time_line(group: _Cuts) -> bool:
    """Whether each radar has one file, and each take's clips overlap in time."""
    files = {(radar, clip.recording) for clips in group.values() for radar, clip in clips.items()}
    radars = {radar for radar, _ in files}
    return len(files) == len(radars) and all(
        max(clip.start / clip.rate for clip in clips.values())
        < min(clip.stop / clip.rate for clip in clips.values())
        for clips in group.values()
    )


def _session(group: _Cuts) -> Session:
    motions = {
        take: LabelledMotion(
            take.label,
            min(clip.start / clip.rate for clip in clips.values()),
            max(clip.stop / clip.rate for clip in clips.values()),
        )
        for take, clips in group.items()
    }
    takes = tuple(sorted(motions, key=lambda take: motions[take].start))
    people = {take.person for take in takes}
    return Session(
        {radar: clip.recording for take in takes for radar, clip in group[take].items()},
        tuple(motions[take] for take in takes),
        people.pop() if len(people) == 1 else None,
        takes,
    )
