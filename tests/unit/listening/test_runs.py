import numpy as np
import pytest

from quorad.listening.gathering import Cast, Gatherer
from quorad.listening.runs import Runs
from quorad.model import Verdict

BALLOTS = {"a": np.array([1.0, 0]), "b": np.array([0, 1.0]), "?": None}


def fuse(ballots):
    known = [ballot for ballot in ballots.values() if ballot is not None]
    return Verdict("ab"[np.sum(known, 0).argmax()] if known else "unknown", 1.0)


@pytest.mark.parametrize(
    ("windows", "labels"),
    [
        ("aaaaaaaaaaaa", ["a"]),
        ("aaaabaaaabbbbb", ["a", "b"]),
        ("???aaaa???", ["a"]),
        ("aaaa?aaaa", ["a"]),
        ("aaaa????aaaa", ["a", "a"]),
        ("aaaa    aaaa", ["a", "a"]),
        ("a", []),
        ("?" * 30, ["unknown"]),
    ],
)
def test_each_run_gets_one_decision(windows, labels):
    runs = Runs(fuse, 1.0)
    added = [runs.add(time, {"r": BALLOTS[own]}) for time, own in enumerate(windows) if own != " "]
    assert [run.verdict.label for run in added if run] == labels


@pytest.mark.parametrize("lag", np.linspace(0, 0.95, 8))
def test_radars_whose_windows_are_out_of_step_are_fused(lag):
    gatherer, decisions = Gatherer(fuse, 0.6, 6, {"one", "two"}, stride=1.0), []
    for time, own in enumerate("aaaaaabbbbbb"):
        for radar, middle in ("one", time), ("two", time + lag):
            decisions += gatherer.add(Cast(radar, middle, time > 0, BALLOTS[own]), middle + 3)
    decisions += gatherer.advance(np.inf)
    assert [(d.label, d.radars) for d in decisions] == [(own, ["one", "two"]) for own in "ab"]
    assert not gatherer.rejected
