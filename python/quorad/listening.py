"""From samples to motions and decisions: the one path of the agent, `classify` and `evaluate`."""

from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

from quorad.core.native import IQ
from quorad.gathering import Decision, decide_recorded
from quorad.model import Model, Motion, RadarModel
from quorad.recordings import Recording


class Chunk(NamedTuple):
    samples: IQ
    taken: float | None = None  # the last sample's monotonic time, if it is live
    gap: int | None = None  # samples lost before these; 0 if some were, but not how many


class MotionFinder:
    """Votes on the motions in one radar's chunks. No motion spans a gap."""

    def __init__(self, radar: RadarModel, rate: float) -> None:
        self._listener = radar.listen(rate)
        header = radar.block.header
        self._window = header.framing.window / header.rate

    def feed(self, chunk: Chunk) -> list[Motion]:
        motions = [] if chunk.gap is None else self.skip(chunk.gap)
        return motions + self._listener.feed(chunk.samples)

    def skip(self, samples: int, live: bool = False) -> list[Motion]:
        """A motion that was seen to end keeps its vote; one that the gap cuts short has none.

        A live radar goes on with the floor that it had. A file's next capture may be from any room.
        """
        ended = self._listener.flush(keep_floor=live)
        motions = [m for m in ended if m.emitted - m.stop >= self._window]
        self._listener.skip(samples)
        return motions

    def finish(self) -> list[Motion]:
        return self._listener.flush()


def chunks_of(recording: Recording) -> Iterator[Chunk]:
    """Reads one chunk ahead on another thread, while C works on the last."""
    chunks = _read_chunks(recording)
    with ThreadPoolExecutor(1) as reader:
        coming = reader.submit(next, chunks, None)
        while chunk := coming.result():
            coming = reader.submit(next, chunks, None)
            yield chunk


def _read_chunks(recording: Recording) -> Iterator[Chunk]:
    for start, stop in pairwise((0, *recording.breaks, recording.samples)):
        for number, samples in enumerate(recording.chunks(start, stop)):
            yield Chunk(samples, gap=0 if start and not number else None)


def find_motions(radar: RadarModel, recording: Recording) -> Iterator[Motion]:
    """Refuses an unfit recording at once, then reads it only as motions are asked for."""
    recording.check_readable()
    radar.check_signal(str(recording.path), recording.complex, recording.carrier)
    finder = MotionFinder(radar, recording.rate)

    def motions() -> Iterator[Motion]:
        for chunk in chunks_of(recording):
            yield from finder.feed(chunk)
        yield from finder.finish()

    return motions()


def decide_recordings(model: Model, recordings: Mapping[str, Recording]) -> Iterator[Decision]:
    """A site's decisions on recordings, by radar, that begin together, such as a `Session`'s.

    Radars that do not vote in the model are passed over.
    """
    voters = (name for name in model.voters if name in recordings)
    return decide_recorded(model, {n: find_motions(model.radar(n), recordings[n]) for n in voters})
