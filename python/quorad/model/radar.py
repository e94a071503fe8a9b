"""One radar's part of a model: takes or a stream in, votes out."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition, check_frames, megahertz
from quorad.core.block import Ballot, Block, Vote
from quorad.core.codebook import Codebook, codebook_for
from quorad.core.detector import DetectedMotion, Finder
from quorad.core.native import IQ, Floats, lib
from quorad.core.rates import resample, resample_takes
from quorad.core.settings import Search
from quorad.errors import InputError
from quorad.limits import REST_MARGIN

if TYPE_CHECKING:
    from quorad.datasets import Clip, Samples


@dataclass(frozen=True)
class Motion(DetectedMotion):
    """A motion in a stream, and the radar's vote on it."""

    vote: Vote


def take_samples(clip: Samples, working_rate: float, isolate: bool, cleaning: int) -> IQ:
    return resample(clip.read(REST_MARGIN if isolate else 0), clip.rate, working_rate, cleaning)


@dataclass(frozen=True)
class RadarModel:
    name: str
    block: Block
    sends_vectors: bool
    acquisition: Acquisition  # of its takes

    def __repr__(self) -> str:
        return f"<RadarModel {self.name!r}: {self.acquisition.form}, {self.bits} bits>"

    @property
    def slides(self) -> bool:
        """Whether it votes on sliding windows, and not once for each motion."""
        return self.block.header.refinements.search == Search.SLIDING

    @property
    def bits(self) -> int:
        """The bits in one vote, without its envelope. A radar with none does not vote."""
        voting = self.block.header.voting
        return 32 * (voting.centres - 1) if self.sends_vectors else voting.bits

    @cached_property
    def codebook(self) -> Codebook | None:
        """The quantiser of its votes; None if it sends vectors, or nothing."""
        return self.codebook_of(self.block.header.voting.bits)

    def codebook_of(self, bits: int) -> Codebook | None:
        voting, refinements = self.block.header.voting, self.block.header.refinements
        return codebook_for(voting.classes, bits, voting.spare, refinements.keeps_winner)

    def fields(self) -> dict[str, Any]:
        """The radar's JSON fields in a model file; `arrays` gives the rest."""
        taken = self.acquisition
        fields = {"name": self.name, "complex": taken.complex, **taken.tuning, **taken.reading}
        return fields | ({"rate": taken.rate} if taken.rate else {})

    def arrays(self) -> dict[str, NDArray[Any]]:
        span = (
            {f"span/{self.name}": np.array(self.acquisition.span)} if self.acquisition.span else {}
        )
        return {f"block/{self.name}": np.frombuffer(self.block.data, np.uint8)} | span

    def check_signal(self, source: str, given: Acquisition) -> None:
        """Refuse samples or maps that would give wrong votes."""
        trained = self.acquisition
        if given.frame and trained.frame:
            check_frames(source, given, trained, f"{self.name} was trained on")
            return
        if given.frame:
            raise InputError(f"{self.name} was trained on samples, not on ready-made maps")
        if trained.frame:
            raise InputError(
                f"{source} holds samples, but {self.name} was trained on ready-made maps"
            )
        if given.complex != trained.complex:
            raise InputError(
                f"{source} holds {given.form}, but {self.name} was trained on {trained.form}; "
                "record both alike, or choose with --channels"
            )
        if trained.swapped and given.swapped is None:
            raise InputError(
                f"{self.name} was trained with I and Q exchanged; give --swap-iq, or "
                f"--no-swap-iq if {source} is wired the other way round"
            )
        self.check_carrier(source, given)

    def check_carrier(self, source: str, given: Acquisition) -> None:
        if given.retuned_from(trained := self.acquisition):
            raise InputError(
                f"{source} has a carrier of {megahertz(given.carrier)}, but {self.name} was "
                f"trained at {megahertz(trained.carrier)}, and Doppler scales with it; "
                "retune or train again"
            )

    def differences(self, given: Acquisition) -> list[str]:
        return given.differences(self.acquisition, self.name, "in training")

    def vote(self, clip: Clip) -> Vote:
        """The vote on a ready-cut take."""
        return self.block.vote(*next(self._signals([clip])))

    def votes(self, clips: Sequence[Clip]) -> NDArray[Any]:
        """The votes on many ready-cut takes, as `Block.votes` gives them."""
        return self.block.votes(self._signals(clips), len(clips))

    def votes_on_array(self, signals: NDArray[Any], taken: Acquisition) -> NDArray[Any]:
        """The votes on samples [take, sample] or maps [take, kind, frame, bin], in one call."""
        trained, header = self.acquisition, self.block.header
        # An array is as the model saw its takes: nothing says what it spans, or how it was wired.
        span = trained.span and trained.span._replace(seconds=0)
        self.check_signal("X", replace(taken, span=span, swapped=False))
        if not taken.frame:
            signals = resample_takes(signals, taken.rate, header.rate, header.refinements.cleaning)
        return self.block.votes_on_array(signals)

    def samples_of(self, clip: Samples) -> IQ:
        """A take as the model sees it."""
        header, clip = self.block.header, clip.read_like(self.acquisition)
        self.check_signal(clip.source, clip.acquisition)
        return take_samples(clip, header.rate, header.recipe.isolate, header.refinements.cleaning)

    def _signals(self, clips: Iterable[Clip]) -> Iterator[tuple[IQ | Floats, str]]:
        from quorad.datasets import Map  # the agent on a stream starts faster without it

        a_map, checked = f"a map of {self.name}", set()
        for clip in clips:
            if isinstance(clip, Map):
                if (form := (clip.values.shape, clip.span, clip.rate)) not in checked:
                    checked.add(form)
                    self.check_signal(a_map, clip.acquisition)
                yield clip.frames_for(self.block.header.recipe.isolate), a_map
            else:
                yield self.samples_of(clip), clip.source

    def listen(self, rate: float) -> Listener:
        """Opens a listener for a stream of samples, or of ready-made frames, at that rate."""
        if not self.block.header.detection.longest:
            raise InputError(
                f"{self.name} was trained on ready-cut maps alone, and cannot find motions in a "
                "stream; train it again, with --rate if its maps do not state their length"
            )
        return Listener(self, rate)

    def pack(self, tag: int, stamp: int, vote: Vote) -> bytes:
        return self.block.pack(tag, stamp, vote, self.sends_vectors)

    def unpack(self, payload: bytes) -> tuple[int, int, Ballot]:
        """The tag, the stamp and the ballot; ValueError if this model cannot have sent them."""
        return self.block.unpack(payload, self.sends_vectors)


class Listener(Finder[Motion]):
    """Votes on each motion in a stream. Any chunking gives the same motions."""

    def __init__(self, radar: RadarModel, rate: float) -> None:
        header = radar.block.header
        values = 0 if header.rate else header.recipe.planes * header.framing.bins
        super().__init__(header.rate or rate, rate, values)
        self._block = radar.block

    def _open(self) -> Any:
        self._native = self._block.listener(self._rate)
        return lib.quorad_listener_detector(self._native.pointer)

    def _drain(self) -> Iterator[Motion]:
        vote = Vote(self._block.header.voting)
        while lib.quorad_listener_next(self._native.pointer, self._found, vote.struct):
            yield Motion(**vars(self._motion()), vote=vote)
            vote = Vote(self._block.header.voting)
