from types import SimpleNamespace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from quorad.evaluation.calibration import auroc, calibration_error
from quorad.matching import Matcher, score_stream


def decisions(*pairs):
    return [SimpleNamespace(label=label, time=time) for label, time in pairs]


def test_every_kind_of_slip_is_counted_once():
    labels = ["push", "push", "push", "push", "push", "unknown", "unknown"]
    motions = [(label, 100 * n, 100 * n + 60) for n, label in enumerate(labels)]
    made = decisions(
        ("push", 1),  # the first window of a long motion
        ("wave", 120), ("push", 110),  # right, then repeated
        ("wave", 210),
        ("unknown", 310),
        ("push", 461),  # too late: a miss and a false alarm
        ("push", 510),
        ("unknown", 610),
        ("unknown", 900),
    )  # fmt: skip
    figures = score_stream(motions, made, 1800).figures()
    assert figures.pop("classes") == {
        "push": {"motions": 5, "found": 2, "recall": 0.4, "false": 2},
        "wave": {"motions": 0, "found": 0, "recall": None, "false": 2},
    }
    assert figures == pytest.approx(
        {
            "motions": 5,
            "right": 0.2,
            "wrong": 2,
            "misses": 1,
            "repeats": 1,
            "false_alarms": 2,
            "unknown": 3,
            "untrained_motions": 2,
            "untrained_ignored": 0.5,
            "hours": 0.5,
            "background_hours": 1380 / 3600,
            "misses_per_hour": 2,
            "repeats_per_hour": 2,
            "false_alarms_per_hour": 2 / (1500 / 3600),
        }
    )


def test_empty_rooms_add_up():
    total = score_stream([], decisions(("push", 5)), 3600) + score_stream([], [], 3600)
    assert total.figures()["false_alarms_per_hour"] == 0.5
    assert total.figures()["right"] is None


def test_a_decision_has_one_motion():
    close = Matcher([("b", 1.5, 2.5), ("a", 0, 1)])
    assert [close.add("a", time) for time in (0.9, 1.1, 1.4, 3, 3.1)] == [1, 1, 0, 0, None]
    overlapping = [("wave", 0, 10), ("push", 4, 5), ("clap", 1, 2)]
    assert [m.add("x", t) for m in [Matcher(overlapping)] for t in (4.5, 4.6, 8)] == [1, 0, 0]
    assert score_stream(overlapping, [], 20).background_seconds == 10


def test_calibration_error_weighs_each_bin():
    claims = [(1.0, True), (0.96, False), (0.5, True), (0.5, False), (0.3, True)]
    assert calibration_error(claims) == pytest.approx((2 * 0.48 + 0 + 0.7) / 5)
    assert calibration_error([]) is None


def test_auroc_agrees_with_scikit_learn_on_ties():
    rng = np.random.default_rng(0)
    confidence = rng.random(500).round(1)
    right = rng.random(500) < confidence
    claims = list(zip(confidence, right, strict=True))
    assert auroc(claims) == pytest.approx(roc_auc_score(right, confidence))
    assert auroc([(0.9, True)]) is None
