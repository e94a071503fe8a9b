"""The numbered motions of recordings that were made together."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from quorad.recordings import Recording
from quorad.training.segmenting import Segment, Segmenter


@dataclass(frozen=True)
class Draft:
    segmenters: Mapping[str, Segmenter]  # by radar; a lone file's radar is ""
    motions: Mapping[int, Segment]  # by take


def find_drafts(
    sessions: Sequence[Mapping[str, Recording]], tuning: Mapping[str, float]
) -> Iterator[Draft]:
    """Takes are numbered on from one session to the next."""
    first = 1
    for recordings in sessions:
        segmenters = {radar: Segmenter(recording) for radar, recording in recordings.items()}
        seen = [s for each in segmenters.values() for s in each.find(**tuning)]
        motions = _joined(seen)
        yield Draft(segmenters, dict(enumerate(motions, first)))
        first += len(motions)


def _joined(segments: list[Segment]) -> list[Segment]:
    """What several radars saw at overlapping times is one motion."""
    joined: list[Segment] = []
    for segment in sorted(segments):
        if joined and segment.start < joined[-1].stop:
            last = joined[-1]
            joined[-1] = Segment(
                last.start, max(last.stop, segment.stop), max(last.peak, segment.peak)
            )
        else:
            joined.append(segment)
    return joined
