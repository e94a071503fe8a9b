import json
import random

import pytest

from quorad.listening.gathering import decide_recorded
from quorad.listening.stamps import motion_stamp, take_stamp
from quorad.protocol.statuses import FusionStatus, RadarStatus, State, Timing
from quorad.protocol.topics import Message, Topics
from quorad.site.state import Site
from toy_model import LABELS, ToyModel, motion

MODEL = ToyModel()
TOPICS = Topics("lab")


class Wire:
    def __init__(self):
        self.site = Site(MODEL, TOPICS)
        self.now = 1000.0
        self.decisions = []

    def send(self, radar, kind, payload, retained=False):
        message = Message(TOPICS.radar(radar, kind), payload, retained, self.now)
        self.decisions += self.site.receive(message)

    def beat(self, radars, clock, retained=False, **fields):
        status = RadarStatus(
            **{"online": True, "model": MODEL.id, "boot": "1"} | fields, clock=clock
        )
        for radar in radars:
            self.send(radar, "status", status.encode(), retained)

    def vote(self, radars, stamp, label="push", tag=MODEL.tag, retained=False):
        for radar in radars:
            self.send(radar, "vote", MODEL.radar("a").pack(tag, stamp, label), retained)

    def wait(self, seconds):
        self.now += seconds
        self.decisions += self.site.advance(self.now)


@pytest.fixture
def wire():
    return Wire()


def at(seconds):
    return motion_stamp(seconds, False)


def test_radars_whose_clocks_differ_are_gathered(wire):
    wire.site.epoch = 1e9
    clocks = {"a": 5.0, "b": 654.5, "c": 86_400.0}
    for radar, clock in clocks.items():
        wire.beat(radar, clock)
    wire.wait(2)
    for radar, clock in clocks.items():
        wire.vote(radar, at(clock + 1))
    assert [(d.radars, d.time) for d in wire.decisions] == [(["a", "b", "c"], 1e9 + 1001)]


def test_votes_held_up_by_a_stalled_broker_are_stale(wire):
    wire.beat("abc", 0)
    wire.wait(12)
    wire.beat("abc", 2)
    wire.vote("abc", at(1))
    wire.vote("abc", at(11), "wave")
    assert [d.label for d in wire.decisions] == ["wave"]
    assert wire.site.rejected == {"stale": 3}


def test_a_silent_radar_is_offline_within_ten_seconds(wire):
    wire.beat("abc", 0)
    for clock in (2, 4, 6, 8):
        wire.wait(2)
        wire.beat("ab", clock)
    wire.vote("ab", at(7))
    assert wire.site.radars["c"].state == State.OFFLINE
    assert len(wire.decisions) == 1


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"online": False}, "offline"),
        ({"model": "ff"}, "other model"),
        ({"fault": "x"}, "faulty"),
        ({"fault": "x", "model": "ff"}, "faulty"),
    ],
)
def test_a_radar_that_cannot_vote_is_neither_awaited_nor_heard(wire, fields, reason):
    wire.beat(["a", "b", "c", "mute"], 5)
    wire.beat("c", 5, **fields)
    wire.vote(["c", "mute", "a", "b"], at(4))
    assert [d.radars for d in wire.decisions] == [["a", "b"]]
    assert wire.site.rejected == {reason: 1, "no bits": 1}


def test_a_replaying_radar_is_ignored_while_others_are_live(wire):
    wire.beat("c", 5, timing=Timing.REPLAY)
    wire.beat("ab", 5)
    wire.vote("cab", at(4))
    wire.beat("c", 9, timing=Timing.REPLAY)
    assert [d.radars for d in wire.decisions] == [["a", "b"]]
    assert wire.site.rejected == {"not live": 1}
    wire.beat("ab", 5, online=False)
    assert wire.site.radars["c"].state == State.VOTING


def test_a_retained_status_proves_nothing(wire):
    wire.beat("a", 5, retained=True)
    wire.vote("a", at(4))
    assert wire.site.rejected == {"offline": 1}


def test_a_restarted_radar_votes_despite_its_old_will(wire):
    wire.beat("a", 500)
    wire.vote("a", at(499))
    wire.wait(3)
    wire.beat("a", 1, boot="2")
    wire.beat("a", 0, online=False)
    wire.vote("a", at(0.5))
    assert len(wire.decisions) == 2


def test_two_agents_with_one_name_are_ignored_until_one_is_gone(wire):
    for boot in "12121":
        wire.beat("a", 5, boot=boot)
        wire.wait(1)
    wire.vote("a", at(5))
    assert wire.site.rejected == {"two agents": 1}
    for clock in (7, 9, 11):
        wire.beat("a", clock)
        wire.wait(2)
    assert wire.site.radars["a"].state == State.VOTING


def test_a_step_of_the_wall_clock_moves_times_and_repeats_nothing(wire):
    wire.beat("abc", 5)
    wire.vote("ab", at(4))
    wire.site.epoch -= 86_400
    wire.vote("cabc", at(4))
    assert [(d.radars, d.time) for d in wire.decisions] == [(["a", "b", "c"], 999 - 86_400)]


def test_bad_votes_are_counted_by_reason(wire):
    wire.beat("a", 5)
    wire.vote("a", at(4), retained=True)
    wire.vote("a", at(4), tag=2)
    wire.vote("a", at(60))
    wire.vote("z", at(4))
    wire.send("a", "vote", b"\x01")
    wire.wait(1)
    assert wire.decisions == []
    reasons = ["retained", "other model", "future", "unknown radar", "malformed"]
    assert FusionStatus.decode(wire.site.status().encode()).rejected == dict.fromkeys(reasons, 1)


def test_random_payloads_stop_nothing(wire):
    rng = random.Random(0)
    good = json.loads(RadarStatus(True, MODEL.id, "1").encode())
    odd = [None, [], {}, "", "takes", "replay", -1, 10**400, float("nan"), float("inf"), True, 1e11]
    for _ in range(20_000):
        radar = rng.choice(["a", "b", "c", "mute", "z", ""])
        status = json.dumps(good | {rng.choice(list(good)): rng.choice(odd)}).encode()
        payload = rng.choice([rng.randbytes(rng.randrange(6)), status, b"[" * 5000, b"7"])
        wire.send(radar, rng.choice(["status", "vote", "vector", "x"]), payload)
    for kind in ["status", "vote", "vector"] * 100_000:
        wire.send("a", kind, rng.randbytes(rng.randrange(12)))
    wire.wait(10)
    wire.decisions.clear()
    wire.beat("abc", 5, boot="fresh")
    wire.vote("abc", at(4))
    assert len(wire.decisions) == 1


def interleave(rng, scripts):
    """Run the radars' scripts, each at a pace of its own."""
    paces = {script: rng.choice([1, 1, 30]) for script in scripts}
    while paces:
        [script] = rng.choices(list(paces), list(paces.values()))
        if next(script, "end") == "end":
            del paces[script]


@pytest.mark.parametrize("seed", range(20))
def test_a_replay_gives_the_recorded_decisions_at_any_pace(wire, seed):
    rng = random.Random(seed)
    motions = {radar: [] for radar in "abc"}
    for seen in motions.values():
        emitted = 600.0
        for _ in range(100):
            emitted += rng.choice([0.5, 0.75, 1.0, 3.0])
            middle = emitted - rng.uniform(0.3, 0.7)
            seen.append(motion(middle, emitted, rng.choice(LABELS), rng.random() < 0.3))

    def play(radar, **fields):
        for seen in motions[radar]:
            wire.beat(radar, seen.emitted, **fields)
            yield
            wire.vote(radar, motion_stamp(seen.middle, seen.continues), seen.vote)
            yield
        wire.beat(radar, 0, online=False, **fields)

    expected = list(decide_recorded(MODEL, motions))
    assert len(expected) > 50
    for boot in "12":
        wire.beat("abc", 0, timing=Timing.REPLAY, boot=boot)
        interleave(rng, [play(radar, timing=Timing.REPLAY, boot=boot) for radar in "abc"])
    assert wire.decisions == 2 * expected


@pytest.mark.parametrize("seed", range(5))
def test_takes_are_gathered_by_number_across_the_wrap(wire, seed):
    rng = random.Random(seed)
    voters = {n: sorted(rng.sample("abc", rng.randint(1, 3))) for n in range(65_400, 65_700)}

    def play(radar):
        for number in voters:
            if radar in voters[number]:
                wire.vote(radar * rng.randint(1, 2), take_stamp(number))
                yield
        wire.beat(radar, 0, online=False)

    wire.beat("abc", 65_400, timing=Timing.TAKES)
    interleave(rng, [play(radar) for radar in "abc"])
    assert [(d.take, d.radars) for d in wire.decisions] == list(voters.items())
    assert set(wire.site.rejected) == {"repeated"}
