"""Votes and decisions as people read them: probabilities, weights and plain JSON."""

import math
from typing import Any

from quorad.core.block import Ballot
from quorad.limits import REST_MARGIN, UNKNOWN
from quorad.listening.gathering import Decision
from quorad.model import Model
from quorad.model.rules import Polls
from quorad.protocol.fields import MAX_AMOUNT, Fields

ENVELOPE_BYTES = 3  # the tag and the stamp
MAX_INDEX_BYTES = 4


def probabilities(model: Model, radar: str, ballot: Ballot) -> list[float] | None:
    """Give a ballot's class probabilities, rounded; None for "not a motion I know".

    A vector's are those that the fusion rule would give if no other radar had voted.
    """
    if ballot is None:
        return None
    if model.radars[radar].sends_vectors:
        (ballot,) = model.rule.probabilities(Polls.of(model.radars, {radar: ballot}))
    return [0.0 if math.isnan(p) else round(p, 4) for p in ballot.tolist()]


def describe_vote(model: Model | None, radar: str, kind: str, payload: bytes) -> dict[str, Any]:
    """Decode a vote's message. Without the model that it was made for, only its index is read."""
    body = payload[ENVELOPE_BYTES:]
    has_index = kind == "vote" and 0 < len(body) <= MAX_INDEX_BYTES
    index = int.from_bytes(body, "little") if has_index else None
    unread = {"known": None, "index": index, "probabilities": None}
    if model is None or radar not in model.voters:
        return unread
    if model.radars[radar].sends_vectors != (kind == "vector"):
        return unread
    try:
        tag, _, ballot = model.radars[radar].unpack(payload)
    except ValueError:
        return unread
    if tag != model.tag:
        return unread
    shares = probabilities(model, radar, ballot)
    return unread | {"known": ballot is not None, "probabilities": shares}


def describe_decision(model: Model | None, decision: Decision) -> dict[str, Any]:
    """Give a decision's fields with its votes, each weighted by its share among those cast."""
    votes = []
    if model is not None:
        weights = dict(zip(model.radars, model.rule.weights.tolist(), strict=True))
        ballots = {name: ballot for name, ballot in decision.ballots.items() if name in weights}
        total = sum(weights[name] for name in ballots) or 1
        votes = [
            {
                "radar": name,
                "weight": round(weights[name] / total, 4),
                "probabilities": probabilities(model, name, ballot),
            }
            for name, ballot in ballots.items()
        ]
    fields = decision.fields() | {"votes": votes}
    fields.pop("take", None)
    return fields


def record_of(model: Model, decision: Decision, at: float) -> dict[str, Any]:
    """Make the record that history keeps. `at` is Unix time, which a replay's `time` is not."""
    record: dict[str, Any] = decision.fields() | {"at": round(at, 3), "model": model.id}
    record |= describe_decision(model, decision)
    for vote in record["votes"]:
        shares, ballot = vote["probabilities"], decision.ballots[vote["radar"]]
        vote["label"] = UNKNOWN if shares is None else model.classes[shares.index(max(shares))]
        if ballot is not None and model.strategy == "vectors":
            vote["vector"] = ballot.tolist()
    kept = {"kept": decision.places, "reach": reach_of(model)} if decision.places else {}
    return record | kept


def reach_of(model: Model) -> float:
    """Seconds to each side of its middle that hold any trained motion."""
    return round(model.longest / 2 + REST_MARGIN / 3, 2)


def read_decision(payload: bytes) -> dict[str, Any]:
    """Parse a published decision, which carries no votes. Raises ValueError if malformed."""
    fields = Fields.decode(payload)
    return {
        "id": fields.text("id", ""),
        "label": fields.text("label"),
        "confidence": fields.number("confidence", most=1),
        "time": fields.number("time", least=-MAX_AMOUNT),
        "radars": fields.texts("radars"),
        "votes": [],
    }
