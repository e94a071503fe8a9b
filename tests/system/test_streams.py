"""A trained model on simulated streams of people that it never saw."""

import dataclasses

import numpy as np
import pytest

import oracles
from bench.recognition import score_scene
from builders import as_dataset
from places import DATA, real
from quorad import load_model
from quorad.datasets import Samples
from quorad.matching import StreamScore
from quorad.recordings import ReadOptions, open_recording
from quorad.simulation import GESTURES, UNTRAINED, Person, Room, Scene, takes
from quorad.tools.inspection.segmenter import Segmenter
from quorad.training import train

ROOM = Room.spread_out()


@pytest.fixture(scope="module")
def model(room_model):
    return load_model(room_model)


def played(model, labels, pause=(1, 3), people=4, **conditions):
    def scene(seed):
        person = dataclasses.replace(Person.random(np.random.default_rng(seed)), left_handed=False)
        return Scene.from_labels(ROOM, person, labels, pause, lead=25, seed=seed, **conditions)

    return sum((score_scene(model, scene(500 + n)) for n in range(people)), StreamScore())


@pytest.mark.parametrize(
    "conditions",
    [{}, {"pause": 0.5}, {"fan_start": 3}, {"gain_steps": [(8, 20), (16, -35)]}],
    ids=["plain", "close together", "fan", "gain"],
)
def test_each_gesture_gives_one_right_decision(model, conditions):
    score = played(model, GESTURES * 2, **conditions)
    assert score.right >= 0.93 * score.motions and score.motions == 48
    assert score.repeats == score.false_alarms == 0


def test_a_fan_that_beats_against_the_hum_becomes_background(model):
    score = score_scene(model, Scene(ROOM, None, [], 300, fan_start=10))
    assert score.false_alarms == 0 and score.unknown <= 3


def test_untrained_motions_are_ignored_and_unknown_takes_teach_the_rest(model):
    taught = train(as_dataset(ROOM, takes(ROOM, (*GESTURES, "scratch_head"))))
    assert played(model, UNTRAINED * 2, (2, 4)).figures()["untrained_ignored"] >= 0.8
    assert played(taught, ["scratch_head"] * 8, (2, 4)).figures()["untrained_ignored"] >= 0.95
    assert played(taught, GESTURES * 2).figures()["right"] >= 0.93


def test_a_continuing_motion_gives_one_decision():
    model = train(as_dataset(ROOM, takes(ROOM, ("wave", "push", "clap"))))
    score = played(model, [("wave", 8), "push", ("wave", 15), "clap"], (3, 4))
    assert score.right >= score.motions - 1 and score.repeats == 0


def test_motions_are_found_with_no_model():
    bursts = [(5, 6), (12, 13.5), (20, 45), (60, 60.6)]
    recording = Samples.from_array(oracles.stream(8000, 70, bursts), 8000).recording
    found = [segment[:2] for segment in Segmenter(recording).find()]
    np.testing.assert_allclose(found, bursts, atol=0.2)


@real
def test_one_setting_counts_real_vehicles_and_a_hand_wave():
    paths = [*sorted(DATA.glob("cw-vehicles/*.wav")), DATA / "formats/doppler_hand_wave.wav"]
    counts = [len(Segmenter(open_recording(path, ReadOptions())).find()) for path in paths]
    assert counts == [1, 1, 2, 2, 2, 1, 4, 2, 1]
