"""A model on trial: its radars' votes on some takes, and what it decides from them."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from quorad.core.codebook import fewest_bits
from quorad.core.native import Doubles
from quorad.datasets import Take
from quorad.datasets.in_memory import acquisition_of
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.model import Model, Verdict
from quorad.model.allocation import allocate_bits
from quorad.model.rules import Flags, Polls, ProductRule, Rule
from quorad.names import fold

_BUDGETS = 9
_MOST_BITS = 20  # a radar, in the largest budget
_DRAWS = 20  # of which votes are lost


class Votes(NamedTuple):
    """Every radar's unquantised votes, [take, radar, ...]; zeros where a radar lacks the take."""

    probabilities: Doubles
    vectors: Doubles
    voted: Flags
    knew: Flags


def cast_votes(model: Model, takes: Sequence[Take]) -> Votes:
    def casts() -> Iterator[tuple[Any, NDArray[Any]]]:
        for name, radar in model.radars.items():
            rows = [row for row, take in enumerate(takes) if name in take.clips]
            yield rows, radar.votes([takes[row].clips[name] for row in rows])

    return _gathered(model, len(takes), casts())


def cast_on_array(model: Model, values: NDArray[Any], rate: float | None) -> Votes:
    """Like `cast_votes`, for an array of takes with the radars in the model's order."""
    if values.shape[1] != len(model.radars):
        raise InputError(f"X has {values.shape[1]} radars, but the model has {len(model.radars)}")
    taken, pairs = (
        acquisition_of(values, rate),
        zip(model.radars.values(), values.swapaxes(0, 1), strict=True),
    )
    casts = ((slice(None), radar.votes_on_array(own, taken)) for radar, own in pairs)
    return _gathered(model, len(values), casts)


def _gathered(model: Model, takes: int, casts: Iterable[tuple[Any, NDArray[Any]]]) -> Votes:
    """Merges each radar's (rows, votes on them) into one table."""
    shape = takes, len(model.radars)
    centres = max(radar.block.header.voting.centres for radar in model.radars.values())
    votes = Votes(
        np.zeros((*shape, len(model.classes))),
        np.zeros((*shape, centres - 1)),
        *np.zeros((2, *shape), bool),
    )
    for column, (rows, cast) in enumerate(casts):
        votes.probabilities[rows, column] = cast["probabilities"][:, : len(model.classes)]
        votes.vectors[rows, column] = cast["vector"][:, : centres - 1]
        votes.voted[rows, column], votes.knew[rows, column] = True, cast["known"]
    return votes


@dataclass(frozen=True)
class Outcome:
    """What a model made of one take."""

    take: Take
    truth: str
    verdict: Verdict
    unquantised: str
    before_rejection: str  # the winning class, had nothing been called unknown
    alone: Mapping[str, str]  # each radar's label with no other radar
    trial: "Trial" = field(repr=False)


@dataclass(frozen=True, eq=False)
class Trial:
    model: Model
    takes: Sequence[Take]
    truths: Sequence[str]  # unknown for a motion that the model need not know
    votes: Votes

    @classmethod
    def of(cls, model: Model, takes: Sequence[Take]) -> Self:
        truths = {label: truth_in(model, label) for label in {take.label for take in takes}}
        return cls(model, takes, [truths[take.label] for take in takes], cast_votes(model, takes))

    @cached_property
    def exact(self) -> Polls:
        probabilities, vectors, voted, knew = self.votes
        return Polls(vectors if self.model.strategy == "vectors" else probabilities, voted, knew)

    @cached_property
    def sent(self) -> Polls:
        """The votes as fusion receives them, after quantising."""
        if self.model.strategy == "vectors":
            return self.exact
        return self.exact.quantised([radar.codebook for radar in self.model.radars.values()])

    def only(self, radar: str) -> Flags:
        return np.array([name == radar for name in self.model.radars])

    def labels(self, polls: Polls, rule: Rule | None = None) -> list[str]:
        return [verdict.label for verdict in self.model.decide(polls, rule)]

    def winners(self, polls: Polls, rule: Rule) -> list[str]:
        """The labels, had nothing been called unknown."""
        return self.labels(polls._replace(knew=polls.voted), replace(rule, quorums=None))

    def right(self, polls: Polls, rule: Rule | None = None) -> int:
        """How many takes of the trained classes these polls name rightly."""
        pairs = zip(self.labels(polls, rule), self.truths, strict=True)
        return sum(label == truth != UNKNOWN for label, truth in pairs)

    @property
    def trained_takes(self) -> int:
        return sum(truth != UNKNOWN for truth in self.truths)

    def right_on(self, bits: int) -> int:
        """How many takes are right on a total of `bits`, with nothing fitted again.

        The shares are even, and any bits left over go to the radars of most weight.
        """
        model, rule = self.model, self.model.unquantised_rule
        if model.strategy != "votes":
            raise InputError("this model sends vectors, which have no budget of bits")
        rank = np.argsort(np.argsort(-rule.weights))
        shares = allocate_bits(1 - 1e-6 * rank, bits, len(model.classes), _has_spare(model))
        books = [r.codebook_of(own) for r, own in zip(model.radars.values(), shares, strict=True)]
        if isinstance(rule, ProductRule):
            rounding = [0.5 / book.k if book else 1 for book in books]
            rule = replace(rule, floors=np.maximum(rule.floors, rounding))
        return self.right(self.exact.quantised(books), rule)

    def right_losing(self, share: float) -> float:
        """How many takes are right on average, if each vote is lost with that probability."""
        if not 0 <= share <= 1:
            raise InputError(f"a share of lost votes is from 0 to 1, not {share}")
        draws = np.random.default_rng(0).random((_DRAWS, *self.sent.voted.shape))
        return float(np.mean([self.right(self.sent.among(draw >= share)) for draw in draws]))

    def outcomes(self) -> list[Outcome]:
        model, exact, sent = self.model, self.exact, self.sent
        alone = {
            name: self.labels(sent.among(self.only(name)))
            if name in model.voters
            else self.labels(exact.among(self.only(name)), model.unquantised_rule)
            for name in model.radars
        }
        fused = zip(
            self.takes,
            self.truths,
            model.decide(sent),
            self.labels(exact, model.unquantised_rule),
            self.winners(sent, model.rule),
            strict=True,
        )
        return [
            Outcome(*own, {n: alone[n][row] for n in alone if n in own[0].clips}, self)
            for row, own in enumerate(fused)
        ]


def truth_in(model: Model, label: str) -> str:
    """The model's own spelling of a label, or unknown if it lacks that class."""
    return next((name for name in model.classes if fold(name) == fold(label)), UNKNOWN)


def bit_budgets(model: Model) -> list[int]:
    """Totals of bits, from the fewest that can name a class to more than help."""
    least = fewest_bits(len(model.classes), _has_spare(model))
    totals = np.geomspace(least, _MOST_BITS * len(model.radars), _BUDGETS)
    return sorted({round(total) for total in totals})


def _has_spare(model: Model) -> bool:
    return any(radar.block.header.voting.spare for radar in model.radars.values())
