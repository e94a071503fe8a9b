"""One radar's part of a model: takes or a stream in, votes out."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from quorad.acquisition import Span, Tuning, check_span
from quorad.core.block import Ballot, Block, Vote
from quorad.core.detector import Detector, Event
from quorad.core.native import IQ
from quorad.core.rates import resample
from quorad.errors import InputError

if TYPE_CHECKING:
    from quorad.datasets import Clip, Samples

REST_MARGIN = 0.3  # seconds of a long recording that a take brings along, to show its floor
CARRIER_TOLERANCE = 0.05  # shifts Doppler less than one person differs from the next


@dataclass(frozen=True)
class Motion:
    """A motion in a stream. Times are seconds of input."""

    start: float
    stop: float
    emitted: float
    continues: bool
    vote: Vote
    peak: float  # dB above the floor
    iq: IQ = field(repr=False, compare=False)  # at the working rate

    @property
    def middle(self) -> float:
        return (self.start + self.stop) / 2


def take_samples(clip: Samples, working_rate: float, isolate: bool) -> IQ:
    return resample(clip.read(REST_MARGIN if isolate else 0), clip.rate, working_rate)


@dataclass(frozen=True)
class RadarModel:
    name: str
    block: Block
    sends_vectors: bool
    complex: bool
    carrier: float | None
    rx_gain: float | None = None  # dB, where the takes stated it
    tx_gain: float | None = None
    span: Span | None = None  # of a through-wall radar's maps

    @property
    def bits(self) -> int:
        """What one vote carries, without its envelope. A radar with none does not vote."""
        voting = self.block.header.voting
        return 32 * (voting.centres - 1) if self.sends_vectors else voting.bits

    def check_signal(self, source: str, complex: bool, carrier: float | None) -> None:
        """Refuse samples that would give wrong votes."""
        self._require_samples(source)
        if complex != self.complex:
            kinds = {True: "I/Q", False: "one real channel"}
            raise InputError(
                f"{source} holds {kinds[complex]}, but {self.name} was trained on "
                f"{kinds[self.complex]}; record both alike, or choose with --channels"
            )
        if carrier and self.carrier and abs(carrier / self.carrier - 1) > CARRIER_TOLERANCE:
            raise InputError(
                f"{source} has a carrier of {carrier / 1e6:g} MHz, but {self.name} was trained at "
                f"{self.carrier / 1e6:g} MHz, and Doppler scales with it; retune or train again"
            )

    def differences(
        self, carrier: float | None, rx_gain: float | None, tx_gain: float | None
    ) -> list[str]:
        """A sentence for each setting that is known to differ from training."""
        trained = Tuning(self.carrier, self.rx_gain, self.tx_gain)
        return Tuning(carrier, rx_gain, tx_gain).differences(trained, self.name, "in training")

    def vote(self, clip: Clip) -> Vote:
        """The vote on a ready-cut take."""
        from quorad.datasets import Map  # the agent on a stream starts faster without it

        header = self.block.header
        if isinstance(clip, Map):
            if header.rate:
                raise InputError(f"{self.name} was trained on samples, not on ready-made maps")
            source = f"a map of {self.name}"
            check_span(source, clip.span, self.span)
            return self.block.vote_on_map(clip.values, source)
        self.check_signal(clip.source, clip.complex, clip.carrier)
        iq = take_samples(clip, header.rate, header.recipe.isolate)
        return self.block.vote_on_samples(iq, clip.source)

    def listen(self, rate: float) -> Listener:
        self._require_samples("the stream")
        return Listener(self, rate)

    def pack(self, tag: int, stamp: int, vote: Vote) -> bytes:
        return self.block.pack(tag, stamp, vote, self.sends_vectors)

    def unpack(self, payload: bytes) -> tuple[int, int, Ballot]:
        """The tag, the stamp and the ballot; ValueError if this model cannot have sent them."""
        return self.block.unpack(payload, self.sends_vectors)

    def _require_samples(self, source: str) -> None:
        if not self.block.header.rate:
            raise InputError(
                f"{source} holds samples, but the model was trained on ready-made maps"
            )


class Listener:
    """Votes on each motion in a stream. Any chunking gives the same motions."""

    def __init__(self, radar: RadarModel, rate: float) -> None:
        self._radar = radar
        header = radar.block.header
        self._detector = Detector(header.framing, header.detection, header.rate, rate)

    def feed(self, iq: ArrayLike) -> list[Motion]:
        return [self._vote(event) for event in self._detector.feed(iq)]

    def skip(self, samples: int, keep_floor: bool = True) -> list[Motion]:
        """A gap in the stream, which no motion spans."""
        return [self._vote(event) for event in self._detector.skip(samples, keep_floor)]

    def flush(self) -> list[Motion]:
        """The end of the stream."""
        return [self._vote(event) for event in self._detector.flush()]

    def _vote(self, event: Event) -> Motion:
        vote = self._radar.block.vote_on_samples(event.iq, f"a motion at {self._radar.name}")
        return Motion(
            event.start, event.stop, event.emitted, event.continues, vote, event.peak, event.iq
        )
