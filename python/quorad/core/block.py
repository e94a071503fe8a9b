"""One radar's model, as the flat block that C validates and then uses in place."""

import dataclasses
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import IQ, Doubles, Floats, Native, ffi, floats, from_struct, lib
from quorad.core.settings import Detection, Framing, Recipe, Voting
from quorad.errors import InputError

Ballot = Doubles | None
"""What fusion gets from a radar: probabilities, a vector, or None for "not a motion I know"."""


@dataclass(frozen=True)
class Header:
    rate: float
    framing: Framing
    detection: Detection
    recipe: Recipe
    voting: Voting


class Vote:
    """A radar's opinion of one motion, before it is packed."""

    def __init__(self, voting: Voting) -> None:
        self.struct = ffi.new("quorad_vote *")
        self._voting = voting

    @property
    def known(self) -> bool:
        return bool(self.struct.known)

    @property
    def probabilities(self) -> Doubles:
        return np.array(ffi.unpack(self.struct.probabilities, self._voting.classes))

    @property
    def vector(self) -> Doubles:
        return np.array(ffi.unpack(self.struct.vector, self._voting.centres - 1))


class Block:
    def __init__(self, data: bytes) -> None:
        self.data = data
        self._model = ffi.new("quorad_model *")
        fault = lib.quorad_model_open(self._model, ffi.from_buffer(data), len(data))
        if fault:
            raise InputError(ffi.string(fault).decode())
        stored = self._model.header
        self.header = Header(
            stored.rate,
            from_struct(Framing, stored.framing),
            from_struct(Detection, stored.detection),
            from_struct(Recipe, stored.recipe),
            from_struct(Voting, stored.voting),
        )
        self._own = threading.local()  # a voter holds its workspace, so each thread needs one

    @classmethod
    def build(
        cls, header: Header, kernels: NDArray[Any], arrays: Iterable[NDArray[Any]]
    ) -> "Block":
        """`arrays` come in the order that quorad.h gives."""
        identity = {"magic": lib.QUORAD_BLOCK_MAGIC, "version": lib.QUORAD_BLOCK_VERSION}
        stored = ffi.new("quorad_header *", identity | dataclasses.asdict(header))
        numbers = (np.asarray(array, "<f4").tobytes() for array in arrays)
        return cls(b"".join([ffi.buffer(stored), kernels.tobytes(), *numbers]))

    def vote_on_samples(self, iq: IQ, source: str) -> Vote:
        """From samples at the working rate. `source` names them in messages."""
        stored = self._model.header
        settings = ffi.addressof(stored, "framing"), ffi.addressof(stored, "recipe")
        frames = lib.quorad_map_frames(*settings, len(iq))
        if not frames:
            seconds = self.header.framing.window / self.header.rate
            raise InputError(f"{source} is shorter than the model's window of {seconds:.3g} s")
        return self._vote(lib.quorad_vote_on_samples, frames, iq, len(iq), source)

    def vote_on_map(self, values: Floats, source: str) -> Vote:
        planes, frames, bins = values.shape
        expected = self.header.recipe.planes, self.header.framing.bins
        if (planes, bins) != expected:
            raise InputError(f"{source} has (kinds, bins) {planes, bins}; the model, {expected}")
        values = np.ascontiguousarray(values, np.float32)
        return self._vote(lib.quorad_vote_on_map, frames, values, frames, source)

    def _vote(
        self, function: Any, frames: int, data: NDArray[Any], length: int, source: str
    ) -> Vote:
        own = self._own
        if frames > getattr(own, "max_frames", -1):
            size = lib.quorad_voter_size(self._model, frames)
            own.voter = Native(size, lib.quorad_voter_init, self._model, frames)
            own.max_frames = frames
        vote = Vote(self.header.voting)
        if not function(own.voter.pointer, floats(data), length, vote.struct):
            raise InputError(f"{source} has a length that the model cannot take, or huge values")
        return vote

    def pack(self, tag: int, stamp: int, vote: Vote, as_vector: bool) -> bytes:
        message = ffi.new("uint8_t[]", lib.QUORAD_MAX_MESSAGE)
        function = lib.quorad_pack_vector if as_vector else lib.quorad_pack_vote
        size = function(self._model, (tag, stamp), vote.struct, message)
        return bytes(ffi.buffer(message, size))

    def unpack(self, message: bytes, as_vector: bool) -> tuple[int, int, Ballot]:
        envelope, vote = ffi.new("quorad_envelope *"), Vote(self.header.voting)
        function = lib.quorad_unpack_vector if as_vector else lib.quorad_unpack_vote
        if not function(self._model, message, len(message), envelope, vote.struct):
            raise ValueError("the message is not a vote of this model")
        ballot = (vote.vector if as_vector else vote.probabilities) if vote.known else None
        return envelope.tag, envelope.stamp, ballot
