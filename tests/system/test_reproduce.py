import csv
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from quorad.console.pictures import drawn_by
from quorad.datasets import Dataset, Map, Take
from quorad.errors import InputError
from quorad.evaluation.scores import judge_takes, score
from quorad.reproductions import gestures, mnist, report
from quorad.reproductions.report import TABLE
from quorad.reproductions.runs import Condition, Results, check
from quorad.reproductions.schemes import OURS, PAPER, STRATEGY_1, SchemeScore, compare, strategy_2
from quorad.simulation import Room
from quorad.training import TrainSettings, train


def quorad(*arguments):
    command = [sys.executable, "-m", "quorad", "reproduce", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def bars(count):
    """Ten classes shaped like MNIST: each digit is a bar in a place of its own."""
    digits = np.arange(count) % 10
    pixels = np.zeros((count, 28, 28), np.uint8)
    for image, digit in zip(pixels, digits, strict=True):
        image[4:24, 2 * digit : 2 * digit + 4] = 255
    return pixels, digits


def write_mnist(path, **changes):
    arrays = dict(zip(mnist._KEYS, [*bars(400), *bars(300)], strict=True)) | changes
    np.savez(path, **{key: array for key, array in arrays.items() if array is not None})
    return path


def blobs(count, seed, strength):
    """Broad patterns, on two radars, under noise that is new in every cell."""
    rng, (rows, columns) = np.random.default_rng(seed), np.mgrid[:20, :20]
    takes = []
    for index in range(count):
        blob = np.exp(-((rows - 10) ** 2 + (columns - 4 - 6 * (index % 3)) ** 2) / 18)
        maps = rng.normal(strength * blob, 1, (2, 1, 20, 20)).astype(np.float32)
        clips = {"a": Map(maps[0]), "b": Map(maps[1])}
        takes.append(Take(str(index), "xyz"[index % 3], None, None, clips))
    return Dataset(Path("blobs"), ("x", "y", "z"), ("a", "b"), tuple(takes))


def test_scores_are_those_of_evaluate_on_a_model_trained_afresh():
    training, test = blobs(150, 0, 0.4), blobs(300, 1, 0.4)
    scores = compare(training, test, [6])
    for key, settings in {
        (OURS, strategy_2(6)): TrainSettings(6),
        (OURS, STRATEGY_1): TrainSettings(strategy="vectors"),
        (PAPER, strategy_2(6)): TrainSettings(6, "paper"),
        (PAPER, strategy_2(6, False)): TrainSettings(6, "paper", weights="equal"),
        (PAPER, STRATEGY_1): TrainSettings(method="paper", strategy="vectors"),
    }.items():
        model = train(training, settings)
        assert scores[key].accuracy == pytest.approx(
            score(model, judge_takes(model, test))["accuracy"]
        ), key
        assert scores[key].accuracy <= scores[key].before_rejection < 1


def test_training_smooths_the_weights_where_the_pattern_is_broad(monkeypatch):
    training, test = blobs(150, 0, 0.4), blobs(600, 1, 0.4)

    def accuracy():
        model = train(training)
        return score(model, judge_takes(model, test))["accuracy"]

    smoothed = accuracy()
    monkeypatch.setattr("quorad.training.radar_fit._BLURS", ())
    assert smoothed > accuracy() + 0.05


def test_mnist_from_a_folder_gives_json_a_csv_and_figures(tmp_path):
    write_mnist(tmp_path / "mnist.npz")
    options = ["--quick", "--seeds", "1", "--noise", "0.5", "--noise", "30", "--json"]
    done = quorad("mnist", tmp_path, *options, "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    scores = [line for line in lines if line["kind"] == "score"]
    ours = {
        line["noise"]: line["before_rejection"]
        for line in scores
        if (line["method"], line["scheme"]) == (OURS, strategy_2(12))
    }
    assert ours[0.5] > 0.95 and ours[30] < 0.6
    assert {line["verdict"] for line in lines if line["kind"] == "claim"} == {"needs more seeds"}
    rows = list(csv.DictReader((tmp_path / "out/mnist.csv").read_text().splitlines()))
    assert [float(row["accuracy"]) for row in rows] == pytest.approx(
        [line["accuracy"] for line in scores], abs=1e-5
    )
    names = sorted(path.name for path in (tmp_path / "out").iterdir())
    assert names == ["mnist-figure-4.png", "mnist-figure-5.png", "mnist.csv"]
    *pictures, table = sorted((tmp_path / "out").iterdir())  # a second run may replace them
    assert TABLE.holds(table) and all(map(drawn_by("quorad reproduce").holds, pictures))


def test_gestures_are_labelled_simulated_beside_the_published_figures(tmp_path):
    done = quorad("gestures", "--quick", "--seeds", 1, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    for text in ("Side by side (simulated, quick size)", "97.22", "spread out > side by side"):
        assert text in done.stdout
    assert (tmp_path / "gestures.png").read_bytes().startswith(b"\x89PNG")


def test_no_person_is_in_both_halves():
    training, test = gestures.halves(Room.side_by_side(), 4, 1, 0)
    assert len(training.takes) == len(test.takes) == 6
    assert not {take.person for take in training.takes} & {take.person for take in test.takes}


@pytest.mark.parametrize("name", ["gestures.csv", "gestures.png"])
def test_a_foreign_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert "already exists and is not" in quorad("gestures", "-o", tmp_path).stderr
    assert (tmp_path / name).read_text() == "mine"


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"y_test": None}, "lacks y_test"),
        ({"x_train": np.zeros((400, 28, 28))}, "must be uint8"),
        ({"y_train": np.ones(3)}, "one digit for each"),
        ({"y_train": np.ones(400)}, "0 images of 2"),
        ({"x_test": np.array([None])}, "not a whole .npz"),
    ],
)
def test_what_is_not_mnist_is_refused(tmp_path, changes, cause):
    with pytest.raises(InputError, match=f"digits.npz: .*{cause}"):
        mnist.load(write_mnist(tmp_path / "digits.npz", **changes), quick=True)


@pytest.mark.parametrize(
    ("better", "worse", "verdict"),
    [
        ([0.9, 0.81, 0.7], [0.88, 0.79, 0.681], "holds"),
        ([0.88, 0.79, 0.681], [0.9, 0.81, 0.7], "does not hold"),
        ([0.9, 0.8, 0.7], [0.9, 0.8, 0.7], "does not hold"),
        ([0.9, 0.8, 0.7], [0.85, 0.82, 0.69], "not shown"),
        ([1, 1, 1], [1, 1, 1], "too easy to tell"),
    ],
)
def test_a_verdict_follows_each_seeds_difference(better, worse, verdict):
    assert check("", "", np.array(better), np.array(worse)).verdict == verdict


def test_a_task_that_is_too_easy_is_named():
    run = {
        (PAPER, STRATEGY_1): SchemeScore(0.9, 0.9, {}),
        (OURS, STRATEGY_1): SchemeScore(0.98, 1, {}),
    }
    (note,) = report.notes(Results("", "", [STRATEGY_1], {Condition("room"): [run]}))
    assert "Too easy for our method (room)" in note
