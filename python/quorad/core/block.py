"""One radar's model, as the flat block that C validates and then uses in place."""

import dataclasses
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.core.native import (
    IQ,
    Doubles,
    Floats,
    Native,
    aligned_bytes,
    as_takes,
    ffi,
    floats,
    from_struct,
    lib,
)
from quorad.core.settings import Detection, Framing, Recipe, Refinements, Voting
from quorad.errors import InputError

Ballot = Doubles | None
"""What fusion gets from a radar: probabilities, a vector, or None for "not a motion I know"."""

_UNFIT = "has a length that the model cannot take, or huge values"
_VOTE = np.dtype(
    {
        "names": (names := ["vector", "probabilities", "known"]),
        "formats": [("f4", lib.QUORAD_MAX_CLASSES), ("f8", lib.QUORAD_MAX_CLASSES), "?"],
        "offsets": [ffi.offsetof("quorad_vote", name) for name in names],
        "itemsize": ffi.sizeof("quorad_vote"),
    }
)


@dataclass(frozen=True)
class Header:
    rate: float
    framing: Framing
    detection: Detection
    recipe: Recipe
    voting: Voting
    refinements: Refinements = field(default_factory=Refinements)


class Vote:
    """A radar's opinion of one motion, before it is packed."""

    def __init__(self, voting: Voting) -> None:
        self.struct = ffi.new("quorad_vote *")
        self._voting = voting

    def __repr__(self) -> str:
        return f"<Vote {self.probabilities.round(2).tolist() if self.known else 'unknown'}>"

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
    """One radar's validated model, which votes, listens, and packs and unpacks messages."""

    def __init__(self, data: bytes) -> None:
        self._model = ffi.new("quorad_model *")
        self._open(data)
        before_weights = ffi.cast("char *", self._model.weights) - ffi.cast(
            "char *", self._model.header
        )
        self.data = aligned_bytes(len(data), before_weights).data
        self.data[:] = data
        self._open(self.data)
        stored = self._model.header
        self.version: int = stored.version
        self.header = Header(
            stored.rate,
            from_struct(Framing, stored.framing),
            from_struct(Detection, stored.detection),
            from_struct(Recipe, stored.recipe),
            from_struct(Voting, stored.voting),
            from_struct(Refinements, self._model.refinements),
        )
        self._own = threading.local()  # a voter holds its workspace, so each thread needs one

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (bytes(self.data),)

    def __repr__(self) -> str:
        return f"<Block of {len(self.data)} bytes>"

    @classmethod
    def build(
        cls, header: Header, kernels: NDArray[Any], arrays: Iterable[NDArray[Any]]
    ) -> "Block":
        """Assembles a block. `arrays` come in the order that quorad.h gives."""
        identity = {"magic": lib.QUORAD_BLOCK_MAGIC, "version": lib.QUORAD_REFINED_VERSION}
        fields = identity | dataclasses.asdict(header)
        refinements = ffi.new("quorad_refinements *", fields.pop("refinements"))
        structs = map(ffi.buffer, (ffi.new("quorad_header *", fields), refinements))
        numbers = (np.asarray(array, "<f4").tobytes() for array in arrays)
        return cls(b"".join([*structs, kernels.tobytes(), *numbers]))

    def vote(self, signal: IQ | Floats, source: str) -> Vote:
        """Votes on samples at the working rate, or on a map; `source` names them in errors."""
        vote = Vote(self.header.voting)
        self._cast(signal, source, vote.struct)
        return vote

    def votes(self, signals: Iterable[tuple[IQ | Floats, str]], count: int) -> NDArray[Any]:
        """Votes on `count` signals, as records of probabilities, vector and known."""
        records = np.zeros(count, _VOTE)
        structs = ffi.from_buffer("quorad_vote[]", records)
        for row, (signal, source) in enumerate(signals):
            self._cast(signal, source, structs + row)
        return records

    def votes_on_array(self, signals: IQ | Floats) -> NDArray[Any]:
        """Like `votes`, in one C call, for signals of one length along the first axis."""
        records, voter = np.zeros(len(signals), _VOTE), self._voter_for(signals[0], "each take")
        with as_takes(signals) as takes:
            structs = ffi.from_buffer("quorad_vote[]", records)
            done = lib.quorad_vote_on_takes(voter, takes, signals.ndim > 2, structs)
        if done < len(signals):
            raise InputError(f"take {done} {_UNFIT}")
        return records

    def listener(self, rate: float) -> Native:
        size = lib.quorad_listener_size(self._model, rate)
        return Native(size, lib.quorad_listener_init, self._model, rate)

    def _open(self, data: bytes | memoryview) -> None:
        if fault := lib.quorad_model_open(self._model, ffi.from_buffer(data), len(data)):
            raise InputError(ffi.string(fault).decode())

    def _cast(self, signal: IQ | Floats, source: str, vote: Any) -> None:
        voter = self._voter_for(signal, source)
        if signal.ndim == 1:
            cast = lib.quorad_vote_on_samples(voter, floats(signal), len(signal), vote)
        else:
            values = np.ascontiguousarray(signal, np.float32)
            cast = lib.quorad_vote_on_map(voter, floats(values), signal.shape[1], vote)
        if not cast:
            raise InputError(f"{source} {_UNFIT}")

    def _voter_for(self, signal: IQ | Floats, source: str) -> Any:
        """This thread's voter, with room for the signal. Refuses one that does not fit."""
        header, own = self.header, self._own
        if signal.ndim == 1:
            settings = (ffi.addressof(self._model.header, name) for name in ("framing", "recipe"))
            if not (frames := lib.quorad_map_frames(*settings, len(signal))):
                seconds = header.framing.window / header.rate
                raise InputError(f"{source} is shorter than the model's window of {seconds:.3g} s")
        else:
            planes, frames, bins = signal.shape
            if (planes, bins) != (wanted := (header.recipe.planes, header.framing.bins)):
                raise InputError(f"{source} has (kinds, bins) {planes, bins}; the model, {wanted}")
        if frames > getattr(own, "max_frames", -1):
            size = lib.quorad_voter_size(self._model, frames)
            own.voter = Native(size, lib.quorad_voter_init, self._model, frames)
            own.max_frames = frames
        return own.voter.pointer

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
