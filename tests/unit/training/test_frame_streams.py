"""Training on frames, and the commands that then read streams of them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from bench.frame_streams import Stream, write_streams
from frame_scenes import BINS, RATE, stream
from quorad.cli import quorad
from quorad.datasets import load_dataset, save_takes
from quorad.errors import InputError
from quorad.evaluation.scores import score_sessions
from quorad.model import load_model
from quorad.recordings import ReadOptions
from quorad.training import TrainSettings, train

READING, OPTIONS = ReadOptions(kind="maps", rate=RATE), ("--kind", "maps", "--rate", RATE)
SMALL = TrainSettings(max_model_kb=100)
CHAINED = {"pauses": (0, 0), "seconds": 4}


def run(*arguments):
    result = CliRunner().invoke(quorad, [*map(str, arguments), "--json"], catch_exceptions=False)
    return [json.loads(line) for line in result.stdout.splitlines()]


def dataset(folder, streams):
    return load_dataset(write_streams(folder, streams, RATE), READING)


def decided(model, frames):
    listener = model.radar("radar0").listen(RATE)
    motions = listener.feed(frames) + listener.flush()
    return [
        model.fuse({"radar0": m.vote.probabilities if m.vote.known else None}).label
        for m in motions
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    takes = write_streams(folder / "takes", map(stream, range(3)), RATE)
    [scores] = run("train", takes, "-o", folder / "model", *OPTIONS, "--report", folder / "a.html")
    assert scores["stream"]["motions"] == 36 and scores["expect"][0] > 0.7
    np.save(folder / "new.npy", stream(9).frames[0])
    return folder


def test_classify_needs_no_option_and_refuses_other_frames(folder, tmp_path):
    lines = run("classify", folder / "model", folder / "new.npy")
    assert [line["label"] for line in lines] == [label for label, *_ in stream(9).motions]
    with pytest.raises(InputError, match="30 frames a second, but radar0 was trained on 20"):
        run("classify", folder / "model", folder / "new.npy", "--rate", 30)
    np.save(tmp_path / "wide.npy", np.ones((99, 2, BINS)))
    with pytest.raises(InputError, match=r"holds frames of 2 x 24 values, but .* 1 x 24"):
        run("classify", folder / "model", tmp_path / "wide.npy")


def test_segment_and_inspect_read_frames(folder, tmp_path):
    lines = run("segment", folder / "new.npy", *OPTIONS, "-o", tmp_path)
    spans = np.array([motion[1:] for motion in stream(9).motions]) / RATE
    assert [(line["start"], line["stop"]) for line in lines] == pytest.approx(spans, abs=0.2)
    for subject in "new.npy", "takes", "model":
        [facts] = run("inspect", folder / subject, *OPTIONS, "--plot", tmp_path / f"{subject}.png")
        own = facts if subject == "new.npy" else facts["radars"]["radar0"]
        assert (own["frame"], own["frame_rate"]) == ([1, BINS], RATE)
        text = CliRunner().invoke(quorad, ["inspect", str(folder / subject), *map(str, OPTIONS)])
        assert "1 x 24 values, 20 a second" in text.stdout


def test_a_gap_never_gives_a_wrong_class_and_gain_changes_nothing(folder):
    model, (frames, motions, _) = load_model(folder / "model"), stream(9)
    labels = [label for label, *_ in motions]
    assert decided(model, 1e6 * frames[0]) == decided(model, 1e-6 * frames[0]) == labels
    frames[0, motions[4][1] + 10] = np.nan
    assert decided(model, frames[0]) == labels[:4] + labels[5:]


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_few_takes_with_no_rest_give_a_model_for_streams(tmp_path, noise):
    frames, motions, _ = stream(0, 15, noise=noise)
    for number, (label, start, stop) in enumerate(motions):
        (tmp_path / "takes" / label).mkdir(parents=True, exist_ok=True)
        np.save(tmp_path / "takes" / label / f"{number}.npy", frames[0, start:stop])
    takes = load_dataset(tmp_path / "takes", READING)
    again = load_dataset(save_takes(takes, tmp_path / "saved"))
    assert [t.fingerprint() for t in again.takes] == [t.fingerprint() for t in takes.takes]
    new = dataset(tmp_path / "new", [stream(9, 30, noise=noise)])
    assert score_sessions(train(again, SMALL), new)["right"] >= 0.9


def test_activities_with_no_pause_get_one_decision_each_and_rest_gets_no_vote(tmp_path):
    model = train(dataset(tmp_path / "takes", [stream(n, **CHAINED) for n in range(3)]), SMALL)
    assert model.stride == pytest.approx(4 / 6, abs=0.1)
    scores = score_sessions(model, dataset(tmp_path / "new", [stream(9, 30, **CHAINED)]))
    assert scores["right"] >= 0.9 and scores["classes"]["rise"]["recall"] >= 0.9
    assert not decided(model, stream(9, 1, pauses=(600, 600)).frames[0, 200:])


def test_background_is_learned_as_nothing(tmp_path):
    def without_high(seed, labelled):
        frames, motions, person = stream(seed)
        return Stream(frames, [m for m in motions if labelled and m[0] != "high"], person)

    model = train(dataset(tmp_path / "takes", [without_high(n, True) for n in range(3)]), SMALL)
    assert decided(model, stream(9).frames[0]) == ["rise", "sink", "unknown"] * 4


def test_maps_of_unknown_length_cannot_listen(folder):
    takes = load_dataset(folder / "takes", READING)
    untimed = [
        replace(take, clips={"radar0": replace(take.clips["radar0"], rate=0)})
        for take in takes.takes
    ]
    model = train(replace(takes, takes=tuple(untimed), sessions=()), SMALL)
    with pytest.raises(InputError, match="cannot find motions in a stream"):
        model.radar("radar0").listen(RATE)
