"""A site's model: each radar's block and the rule that fuses their votes."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Span
from quorad.core.block import Ballot, Block
from quorad.errors import InputError
from quorad.limits import MAX_RADARS, UNKNOWN
from quorad.model.checks import check_model
from quorad.model.container import Arrays, read_container, serialise, write_container
from quorad.model.radar import RadarModel
from quorad.model.rules import NO_CLASS, Polls, Rule, rule_from_parts, rule_parts

WALL_NETWORK = "wall network"  # the other kind of model that the container holds
_OF_A_RADAR = ("name", "complex", "carrier", "rx_gain", "tx_gain")
_RULES = ("rule", "unquantised_rule")


class Verdict(NamedTuple):
    label: str
    confidence: float  # the probability that the class is right; 0 for unknown, which names none


@dataclass(frozen=True, eq=False)
class Model:
    classes: tuple[str, ...]
    strategy: str
    radars: Mapping[str, RadarModel]
    rule: Rule
    unquantised_rule: Rule  # for the radars' exact probabilities, to show what the bits cost
    tolerance: float  # seconds: votes whose middles are this close can be on one motion
    training: Mapping[str, Any] = field(default_factory=dict)  # its settings and scores

    @cached_property
    def id(self) -> str:
        """Depends only on what decides, so the same training gives the same id."""
        return hashlib.sha256(serialise(*self._parts())).hexdigest()[:16]

    @cached_property
    def tag(self) -> int:
        return int(self.id[:2], 16)

    @cached_property
    def voters(self) -> tuple[str, ...]:
        return tuple(name for name, radar in self.radars.items() if radar.bits)

    @property
    def longest(self) -> float:
        """Seconds in one window of a continuing motion."""
        return max(radar.block.header.detection.longest for radar in self.radars.values())

    def radar(self, name: str) -> RadarModel:
        if name not in self.radars:
            raise InputError(f"the model has no radar {name!r}; it has {', '.join(self.radars)}")
        return self.radars[name]

    def fuse(self, ballots: Mapping[str, Ballot], rule: Rule | None = None) -> Verdict:
        """The verdict on one motion, from the radars that voted."""
        known = {name: ballot for name, ballot in ballots.items() if ballot is not None}
        if not known:
            return Verdict(UNKNOWN, 0.0)
        blank = np.zeros_like(next(iter(known.values())))
        polls = Polls(
            np.array([[known.get(name, blank) for name in self.radars]]),
            np.array([[name in ballots for name in self.radars]]),
            np.array([[name in known for name in self.radars]]),
        )
        (winner,), (confidence,) = (rule or self.rule).decide(polls)
        return Verdict(UNKNOWN if winner == NO_CLASS else self.classes[winner], float(confidence))

    def favourite(self, radar: str, ballot: NDArray[np.float64]) -> str:
        """The class that one ballot backs most."""
        if self.strategy == "vectors":
            ballots = np.broadcast_to(ballot, (1, len(self.radars), len(ballot)))
            ballot = self.rule.backing(ballots)[0, list(self.radars).index(radar)]
        return self.classes[ballot.argmax()]

    def save(self, path: str | os.PathLike[str]) -> None:
        fields, arrays = self._parts()
        write_container(Path(path), fields | {"training": self.training}, arrays)

    def _parts(self) -> tuple[dict[str, Any], Arrays]:
        radars = self.radars.values()
        fields: dict[str, Any] = {
            "kind": "site",
            "classes": self.classes,
            "strategy": self.strategy,
            "tolerance": self.tolerance,
            "radars": [{key: getattr(radar, key) for key in _OF_A_RADAR} for radar in radars],
        }
        arrays: dict[str, NDArray[Any]] = {
            f"block/{radar.name}": np.frombuffer(radar.block.data, np.uint8) for radar in radars
        }
        arrays |= {f"span/{radar.name}": np.array(radar.span) for radar in radars if radar.span}
        for name in _RULES:
            parts = rule_parts(getattr(self, name)).items()
            fields[name] = {key: part for key, part in parts if not isinstance(part, np.ndarray)}
            arrays |= {f"{name}/{key}": part for key, part in parts if key not in fields[name]}
        return fields, arrays


def load_model(path: str | os.PathLike[str]) -> Model:
    fields, arrays = read_container(Path(path))
    if isinstance(fields, dict) and fields.get("kind") == WALL_NETWORK:
        raise InputError(
            f"{path}: a network for `quorad wall evaluate` and `classify`, which casts no votes; "
            "for a site, train with `quorad wall train --method quorad`"
        )
    try:
        model = _assemble(fields, arrays)
        check_model(model)
        return model
    except KeyError as error:
        raise InputError(f"{path}: not a usable model of a site: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: not a usable model of a site: {error}") from None


def _assemble(fields: dict[str, Any], arrays: Arrays) -> Model:
    def rule(name: str) -> Rule:
        prefix = f"{name}/"
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        return rule_from_parts(fields[name] | own)

    def span(name: str) -> Span | None:
        return Span.read(arrays[f"span/{name}"]) if f"span/{name}" in arrays else None

    if not 1 <= len(fields["radars"]) <= MAX_RADARS:
        raise ValueError(f"{len(fields['radars'])} radars; it must have 1 to {MAX_RADARS}")
    radars = {
        radar["name"]: RadarModel(
            block=Block(arrays[f"block/{radar['name']}"].tobytes()),
            sends_vectors=fields["strategy"] == "vectors",
            span=span(radar["name"]),
            **radar,
        )
        for radar in fields["radars"]
    }
    return Model(
        classes=tuple(fields["classes"]),
        strategy=fields["strategy"],
        radars=radars,
        rule=rule("rule"),
        unquantised_rule=rule("unquantised_rule"),
        tolerance=fields["tolerance"],
        training=fields["training"],
    )
