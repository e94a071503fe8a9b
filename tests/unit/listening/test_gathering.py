import math
import random

import pytest

from quorad.listening.gathering import PATIENCE, Cast, Gatherer, decide_recorded
from quorad.listening.stamps import motion_stamp, read_motion_stamp
from toy_model import LABELS, ToyModel, motion


@pytest.fixture
def gatherer():
    model = ToyModel()
    return Gatherer(model.fuse_unpacked, model.tolerance, model.longest, set("abc"))


def vote(gatherer, radars, middle, now, label="push", continues=False):
    casts = [Cast(radar, middle, continues, label) for radar in radars]
    return [decision for cast in casts for decision in gatherer.add(cast, now)]


@pytest.mark.parametrize("middle", [0.0, 1.234, 655.35, 655.37, 86_400.5])
@pytest.mark.parametrize("continues", [False, True])
def test_a_stamp_survives_wrapping(middle, continues):
    stamp = motion_stamp(middle, continues)
    assert 0 <= stamp < 1 << 16
    assert read_motion_stamp(stamp, middle + 300) == (pytest.approx(middle, abs=0.0101), continues)


def test_the_last_vote_brings_the_decision(gatherer):
    assert vote(gatherer, "c", 1.3, 2.0, "wave") + vote(gatherer, "a", 1.0, 2.1) == []
    [decision] = vote(gatherer, "b", 1.1, 2.2)
    assert decision.fields() == {
        "id": "",
        "label": "push",
        "confidence": 2 / 3,
        "time": 1.1,
        "radars": ["a", "b", "c"],
    }
    assert decision.ballots["c"] == "wave"
    assert gatherer.deadline == math.inf


def test_the_deadline_brings_the_decision_and_a_late_vote_no_second(gatherer):
    vote(gatherer, "ab", 1.0, 2.0)
    assert gatherer.deadline == 2.0 + PATIENCE
    assert gatherer.advance(2.39) == []
    assert [d.radars for d in gatherer.advance(2.4)] == [["a", "b"]]
    assert vote(gatherer, "c", 1.2, 3.0) + gatherer.advance(math.inf) == []
    assert gatherer.rejected == {"late": 1}


def test_a_radar_no_longer_awaited_holds_nothing_up(gatherer):
    vote(gatherer, "ab", 1.0, 2.0)
    gatherer.awaited = set("ab")
    assert len(gatherer.advance(2.0)) == 1


def test_a_burst_of_motions_is_decided_in_order(gatherer):
    decisions = vote(gatherer, "a", 1.0, 4.0, "wave") + vote(gatherer, "abc", 2.5, 4.0)
    assert [d.label for d in decisions] == ["wave", "push"]


def test_a_radar_that_sees_a_motion_in_two_pieces_causes_no_second_decision(gatherer):
    assert vote(gatherer, "a", 0.8, 1.9, "wave") + vote(gatherer, "a", 1.2, 2.0) == []
    assert [d.confidence for d in vote(gatherer, "bc", 1.0, 2.1)] == [1]
    assert vote(gatherer, "b", 1.4, 2.5) + gatherer.advance(math.inf) == []
    assert gatherer.rejected == {"fragment": 2}


@pytest.mark.parametrize(("names_parts", "hearers"), [(True, "a a a"), (False, "abc a b abc")])
def test_quick_equal_gestures_that_few_radars_hear_are_each_decided(names_parts, hearers):
    gatherer = Gatherer(ToyModel().fuse_unpacked, 0.5, 3.0, set("abc"), names_parts=names_parts)
    groups = hearers.split()
    decisions = [d for n, radars in enumerate(groups) for d in vote(gatherer, radars, n, n + 1.0)]
    assert len(decisions + gatherer.advance(math.inf)) == len(groups)


def test_unknown_waits_for_the_radars_that_are_still_watching(gatherer):
    vote(gatherer, "a", 0.8, 1.5, "unknown")
    assert gatherer.advance(1.5 + PATIENCE) == []
    assert [d.label for d in vote(gatherer, "bc", 1.1, 2.4)] == ["push"]
    vote(gatherer, "a", 5.0, 6.0, "unknown")
    assert gatherer.advance(6.0 + PATIENCE) == []
    assert [d.label for d in gatherer.advance(gatherer.deadline)] == ["unknown"]


def test_unusable_votes_are_counted(gatherer):
    vote(gatherer, "abc", 10.0, 11.0)
    decisions = vote(gatherer, "a", 10.0, 11.1) + vote(gatherer, "b", 8.0, 11.2)
    decisions += vote(gatherer, "c", 12.0, 30.0) + gatherer.advance(math.inf)
    assert decisions == []
    assert gatherer.rejected == {"repeated": 1, "reordered": 1, "stale": 1}


def test_a_continuing_motion_speaks_only_when_its_label_changes(gatherer):
    labels = ["walk"] * 5 + ["unknown"] * 5 + ["walk", "push", "wave", "wave"]
    decisions = []
    for n, label in enumerate(labels):
        decisions += vote(gatherer, "abc", 1.0 + n, 2.0 + n, label, continues=n > 0)
    assert [(d.label, d.time) for d in decisions] == [("walk", 1.0), ("wave", 14.0)]
    assert len(vote(gatherer, "abc", 15.0, 16.0, "wave")) == 1
    assert len(vote(gatherer, "abc", 21.0, 22.0, "wave", continues=True)) == 1


@pytest.mark.parametrize("seed", range(20))
def test_each_motion_gives_one_decision_despite_loss_delay_and_duplicates(gatherer, seed):
    rng = random.Random(seed)
    truth, arrivals = [], []
    for n in range(100):
        label = rng.choice(LABELS)
        truth.append(label)
        for radar in rng.sample("abc", rng.randint(1, 3)):
            cast = Cast(radar, 1.5 * n + rng.uniform(-0.24, 0.24), False, label)
            sent = 1.5 * n + 1 + rng.uniform(0, 1)
            arrivals.append((sent, cast))
            arrivals += [(sent + rng.expovariate(0.1), cast) for _ in range(rng.randint(0, 2))]
    decisions = [d for now, cast in sorted(arrivals) for d in gatherer.add(cast, now)]
    decisions += gatherer.advance(math.inf)
    assert [d.label for d in decisions] == truth
    assert sum(len(d.radars) for d in decisions) + gatherer.rejected.total() == len(arrivals)


def test_old_motions_are_forgotten(gatherer):
    for n in range(2000):
        vote(gatherer, "ab", n, n + 1.0)
    assert len(gatherer._groups) < 20


def test_recordings_are_merged_by_the_time_of_their_votes():
    motions = {
        "b": [motion(1.1, 2.1, "push"), motion(700.0, 701.0, "wave")],
        "a": [motion(1.1, 2.0, "push"), motion(700.1, 702.0, "wave")],
    }
    decisions = [(d.label, d.time, d.radars) for d in decide_recorded(ToyModel(), motions)]
    assert decisions == [("push", 1.1, ["a", "b"]), ("wave", 700.0, ["b"])]
