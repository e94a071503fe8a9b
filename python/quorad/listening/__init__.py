"""From samples to motions and decisions: the one path of the agent, `classify` and `evaluate`."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple

from quorad.core.native import Signal
from quorad.listening.gathering import Decision, decide_recorded
from quorad.model import Model, Motion, RadarModel
from quorad.recordings import Recording


class Chunk(NamedTuple):
    samples: Signal
    taken: float | None = None  # the last sample's monotonic time, if it is live
    gap: int | None = None  # samples lost before these; 0 if some were, but not how many


def chunks_of(recording: Recording) -> Iterator[Chunk]:
    for start, stop in pairwise((0, *recording.breaks, recording.samples)):
        for number, samples in enumerate(recording.chunks(start, stop)):
            yield Chunk(samples, gap=0 if start and not number else None)


def find_motions(radar: RadarModel, recording: Recording) -> Iterator[Motion]:
    """Yields a recording's motions with their votes. An unfit one is refused at the call."""
    recording = recording.read_like(radar.acquisition)
    recording.check_readable()
    radar.check_signal(str(recording.path), recording.acquisition)
    listener = radar.listen(recording.rate)

    def motions() -> Iterator[Motion]:
        for chunk in chunks_of(recording):
            if chunk.gap is not None:  # the next capture may be of another room
                yield from listener.skip(chunk.gap, keep_floor=False)
            yield from listener.feed(chunk.samples)
        yield from listener.flush()

    return motions()


def decide_recordings(model: Model, recordings: Mapping[str, Recording]) -> Iterator[Decision]:
    """A site's decisions on recordings, by radar, that begin together, such as a `Session`'s.

    Radars that do not vote in the model are passed over.
    """
    voters = (name for name in model.voters if name in recordings)
    return decide_recorded(model, {n: find_motions(model.radar(n), recordings[n]) for n in voters})
