import json
from dataclasses import replace

import numpy as np
import pytest

from quorad.core.block import Vote
from quorad.core.codebook import Codebook
from quorad.listening.gathering import Decision
from quorad.model import load_model
from quorad.model.rules import StackRule
from quorad.protocol.fields import encode
from quorad.protocol.statuses import (
    FusionStatus,
    Presence,
    Preview,
    RadarStatus,
    State,
    lifetime,
)
from quorad.protocol.topics import Message, Topics
from quorad.site.overview import MAX_DECISIONS, MAX_LISTED, Overview, wire_bytes

TOPICS = Topics("lab")


@pytest.fixture(scope="module")
def model(room_model):
    return load_model(room_model)


def beat(overview, name, at, model="m", retained=False, **fields):
    status = replace(RadarStatus(True, model, "boot", clock=at), **fields)
    overview.receive(Message(TOPICS.radar(name, "status"), status.encode(), retained, at))


def send(overview, topic, payload, at=0.0, retained=False):
    overview.receive(Message(topic, payload, retained, at))


def radar(overview, name, at):
    [found] = [r for r in overview.snapshot(at)["radars"] if r["name"] == name]
    return found


def vote_for(model, name, winner):
    vote = Vote(model.radars[name].block.header.voting)
    vote.struct.known = winner is not None
    book = Codebook(len(model.classes), model.radars[name].bits, spare=1)
    shares = np.eye(book.classes)
    vote.struct.index = book.size if winner is None else book.encode(shares[winner])
    return vote


def test_a_radar_of_the_model_that_was_never_heard_is_offline(model):
    radars = Overview(TOPICS, model).snapshot(0)["radars"]
    assert {r["name"]: (r["state"], r["heard"]) for r in radars} == dict.fromkeys(
        model.radars, ("offline", None)
    )


@pytest.mark.parametrize("retained", [False, True])
def test_silence_is_offline_without_fusion(retained):
    overview = Overview(TOPICS, None)
    beat(overview, "a", 100, retained=retained)
    assert radar(overview, "a", 99.9 + lifetime(None))["state"] == "voting"
    assert radar(overview, "a", 100 + lifetime(None))["state"] == "offline"


def test_only_the_will_of_this_run_ends_it():
    overview = Overview(TOPICS, None)
    beat(overview, "a", 0, fault="no samples", gaps=3)
    beat(overview, "a", 1, online=False, boot="earlier")
    assert radar(overview, "a", 1)["state"] == "faulty"
    assert radar(overview, "a", 1)["problem"] == "no samples"
    beat(overview, "a", 2, online=False)
    assert (radar(overview, "a", 2)["state"], radar(overview, "a", 2)["gaps"]) == ("offline", 3)


def test_fusion_adds_what_a_radar_cannot_know_while_it_is_alive():
    overview = Overview(TOPICS, None)
    radars = {"a": Presence("boot", State.TWO_AGENTS), "b": Presence("boot", State.VOTING, ("x",))}
    send(overview, TOPICS.fusion_status, FusionStatus(True, "m", radars, 0, {}).encode())
    beat(overview, "a", 5, carrier=2.4e9)
    beat(overview, "b", 5, carrier=2.4001e9, warning="own")
    beat(overview, "c", 5, model="old", carrier=2.5e9)
    a, b, c = overview.snapshot(5)["radars"]
    assert [r["state"] for r in (a, b, c)] == ["two agents", "voting", "other model"]
    assert [r["model_match"] for r in (a, b, c)] == [True, True, False]
    assert b["warnings"] == ["own", "x", *a["warnings"]] and not c["warnings"]
    assert "hear each other" in a["warnings"][0]
    assert not overview.snapshot(lifetime(None))["fusion"]["online"]
    assert radar(overview, "a", lifetime(None))["state"] == "voting"


def test_the_offset_is_how_late_the_last_heartbeat_was():
    overview = Overview(TOPICS, None)
    beat(overview, "a", 1000, clock=5)
    beat(overview, "a", 1002.3, clock=7)
    assert radar(overview, "a", 1003)["offset"] == 0.3
    beat(overview, "a", 1004, clock=0, boot="next")
    assert radar(overview, "a", 1004)["offset"] == 0


def test_votes_are_decoded_only_by_their_own_model(model):
    overview, name = Overview(TOPICS, model), model.voters[0]
    own, topic = model.radars[name], TOPICS.radar(name, "vote")
    beat(overview, name, 0, model.id)
    send(overview, topic, own.pack(model.tag, 0, vote_for(model, name, 2)), 1)
    vote = radar(overview, name, 3)["vote"]
    assert (vote["age"], vote["known"], vote["probabilities"][2]) == (2, True, 1)
    book = Codebook(len(model.classes), own.bits, spare=1)
    assert book.decode(vote["index"]).tolist() == vote["probabilities"]
    send(overview, topic, own.pack(model.tag, 0, vote_for(model, name, None)), 1)
    assert radar(overview, name, 3)["vote"]["known"] is False
    assert overview.snapshot(3)["link"]["codeword_bits"] == 2 * own.bits
    beat(overview, name, 3, "another")
    assert radar(overview, name, 3)["vote"]["known"] is None


def test_a_vector_shows_as_probabilities(model):
    radars = {name: replace(r, sends_vectors=True) for name, r in model.radars.items()}
    name = model.voters[1]
    vote = vote_for(model, name, 0)
    centres = np.random.default_rng(0).normal(size=(3, len(model.classes), len(vote.vector)))
    vote.struct.vector[0 : len(vote.vector)] = centres[1, 4].tolist()
    rule = StackRule(weights=np.ones(3), overlap=0, centres=centres, sharpness=1)
    model = replace(model, strategy="vectors", radars=radars, rule=rule)
    overview = Overview(TOPICS, model)
    send(overview, TOPICS.radar(name, "vector"), radars[name].pack(model.tag, 0, vote))
    shares = radar(overview, name, 0)["vote"]["probabilities"]
    assert np.argmax(shares) == 4 and sum(shares) == pytest.approx(1, abs=1e-3)


def test_a_decision_keeps_its_votes_while_the_classes_stay(model):
    overview, (a, b, _) = Overview(TOPICS, model), model.radars
    shares = np.eye(len(model.classes))[1]
    overview.decided(Decision("x", 0.5, 7.0, {a: shares, b: None}))
    overview.use(model)
    first, second = overview.snapshot(0)["decisions"][0]["votes"]
    weights = model.rule.weights
    assert first["weight"] == pytest.approx(weights[0] / weights[:2].sum(), abs=1e-4)
    assert (first["probabilities"], second["probabilities"]) == (shares.tolist(), None)
    overview.use(replace(model, classes=model.classes[::-1]))
    assert overview.snapshot(0)["decisions"][0]["votes"] == []


def test_the_link_counts_headers_and_raw_samples():
    assert wire_bytes("a/b", 4) == 40 + 2 + 2 + 3 + 1 + 4
    assert wire_bytes("a/b", 122) - wire_bytes("a/b", 121) == 2  # the length needs a second byte
    overview, topic = Overview(TOPICS, None), TOPICS.radar("a", "vote")
    for at in (10, 12, 14):
        beat(overview, "a", at, raw=1000)
        send(overview, topic, bytes([0, 0, 0, 1, 2]), at)
    send(overview, topic, bytes(5), 14, retained=True)
    beat(overview, "a", 16, raw=1000, fault="no samples")
    link = overview.snapshot(16)["link"]
    assert (link["seconds"], link["votes"], link["raw_bytes"]) == (6, 3, 6000)
    assert link["vote_bytes"] == 3 * wire_bytes(topic, 5) < link["heartbeat_bytes"]
    assert radar(overview, "a", 16)["vote"]["index"] == 0x201


def test_a_flood_of_names_and_decisions_is_bounded(model):
    overview = Overview(TOPICS, model)
    decision = encode({"label": "x", "confidence": 1, "time": 0, "radars": []})
    for number in range(1000):
        send(overview, TOPICS.radar(f"r{number}", "vote"), bytes(4), number)
        send(overview, TOPICS.decision, decision, number)
    view = overview.snapshot(1000)
    names = {r["name"] for r in view["radars"]}
    assert len(names) == MAX_LISTED and names >= {*model.radars, "r999"}
    assert [d["number"] for d in view["decisions"]] == list(range(1000, 1000 - MAX_DECISIONS, -1))


@pytest.mark.parametrize(
    "payload",
    [b"", b"\xff", b"[" * 9999, b"[]", b'{"label":"x","confidence":1,"time":NaN,"radars":[]}'],
    ids=range(5),
)
def test_malformed_messages_leave_plain_json(model, payload):
    overview, name = Overview(TOPICS, model), model.voters[0]
    preview = Preview(1, -5, 5, 1, "AAA=")
    send(overview, TOPICS.radar(name, "preview"), preview.encode())
    topics = [TOPICS.radar(name, kind) for kind in ("vote", "vector", "status", "preview")]
    for topic in (*topics, TOPICS.decision, TOPICS.fusion_status):
        send(overview, topic, payload)
    view = overview.snapshot(1)
    assert json.loads(json.dumps(view, allow_nan=False)) == view and not view["decisions"]
    assert Preview(**radar(overview, name, 1)["preview"]) == preview
