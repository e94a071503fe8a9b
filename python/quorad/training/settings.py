"""What a user may fix. Training picks whatever is None."""

from dataclasses import dataclass

from quorad.errors import InputError

BITS_A_RADAR = 8


@dataclass(frozen=True)
class TrainSettings:
    bits: int | None = None  # in all
    method: str = "default"  # or "paper"
    strategy: str = "votes"  # or "vectors"
    window: int | None = None
    hop: int | None = None
    weights: str | None = None  # "equal", "separability" or "learned"
    second_lda: bool | None = None
    max_model_kb: int | None = None  # of each radar's block, in units of 1024 bytes

    def __post_init__(self) -> None:
        if self.strategy == "vectors" and (self.bits is not None or self.weights is not None):
            raise InputError("--bits and --weights are for votes; vectors are sent as float32")
        if self.strategy == "votes" and self.second_lda is not None:
            raise InputError("--second-lda needs --strategy vectors")
        if self.paper and self.max_model_kb is not None:
            raise InputError(
                "--max-model-kb needs the default method; the paper's shrinks only by --hop"
            )

    @property
    def paper(self) -> bool:
        return self.method == "paper"

    @property
    def spare(self) -> bool:
        """Whether radars can say "not a motion I know"."""
        return not self.paper
