"""A trained model on simulated streams of people that it never saw."""

import numpy as np
import pytest

import oracles
from bench.recognition import score_scene
from builders import as_dataset
from places import DATA, real
from quorad import load_model
from quorad.datasets import Samples, load_dataset
from quorad.datasets.sheet import write_sheet
from quorad.evaluation.scores import score_sessions
from quorad.listening.gathering import decide_recorded
from quorad.matching import StreamScore, score_stream
from quorad.recordings import ReadOptions, open_recording
from quorad.simulation import GESTURES, UNTRAINED, Disturbances, Person, Room, Scene, takes
from quorad.tools.inspection.segmenter import segmenter_for
from quorad.training import train

ROOM = Room.spread_out()


@pytest.fixture(scope="module")
def model(room_model):
    return load_model(room_model)


def played(model, labels, pause=(1, 3), people=4, **conditions):
    def scene(seed):
        person = Person.random(np.random.default_rng(seed))
        return Scene.from_labels(ROOM, person, labels, pause, lead=25, seed=seed, **conditions)

    return sum((score_scene(model, scene(500 + n)) for n in range(people)), StreamScore())


@pytest.mark.parametrize(
    "conditions",
    [
        {},
        {"pause": 0.3},
        {"fan_start": 3},
        {"gain_steps": [(25.5 + 1.7 * n, 12 * (-1) ** n) for n in range(20)]},
        {"disturbances": Disturbances(clicks=1)},
        {"disturbances": Disturbances(carrier_offset=2)},
        {"disturbances": Disturbances(carrier_offset=-333)},
    ],
    ids=["plain", "close together", "fan", "gain", "clicks", "2 Hz off", "333 Hz off"],
)
def test_each_gesture_gives_one_right_decision(model, conditions):
    score = played(model, GESTURES * 2, **conditions)
    # One of the four is left-handed, as nobody in training is.
    assert score.right >= 0.9 * score.motions and score.motions == 48
    assert score.repeats == score.false_alarms == 0


def test_most_gestures_are_picked_out_beside_a_robot(model):
    score = played(model, GESTURES * 2, disturbances=Disturbances(company=["robot"]))
    assert score.right >= 0.75 * score.motions


def test_quick_repeats_are_each_decided(model):
    score = played(model, ["push"] * 9, 0.3, people=2)
    assert score.right == score.motions == 18


def test_a_pet_is_not_named(model):
    score = score_scene(
        model, Scene(ROOM, None, [], 300, disturbances=Disturbances(company=["pet"]))
    )
    assert score.false_alarms == 0 < score.unknown


def test_few_takes_already_reject_untrained_motions():
    model = train(as_dataset(ROOM, takes(ROOM, people=3, repeats=3, seed=1)))
    assert played(model, GESTURES * 2).figures()["right"] >= 0.85
    assert played(model, UNTRAINED * 3, (2, 4)).figures()["untrained_ignored"] >= 0.75


def test_one_class_alone_is_told_from_other_motions(tmp_path):
    train(as_dataset(ROOM, takes(ROOM, ["clap"]))).save(tmp_path / "model")
    figures = played(
        load_model(tmp_path / "model"), ["clap", "push", "clap", "circle", "stretch"] * 2
    ).figures()
    assert figures["right"] >= 0.9 and figures["untrained_ignored"] >= 0.9


def test_takes_without_rest_train_as_well():
    def tight():
        for take in takes(ROOM):
            echoes = np.abs(np.diff(np.convolve(take.iq["radar2"], np.ones(40), "valid")[::20], 2))
            first, last = 20 * np.flatnonzero(echoes > 0.15 * echoes.max())[[0, -1]]
            yield take._replace(iq={name: iq[first : last + 60] for name, iq in take.iq.items()})

    assert played(train(as_dataset(ROOM, tight())), GESTURES * 2).figures()["right"] >= 0.85


def test_the_end_of_a_busy_quarter_of_an_hour_is_found_as_well_as_its_start():
    scene = Scene.from_labels(ROOM, Person(), GESTURES * 60, lead=5, duration=900)
    recording = Samples.from_array(scene.render()["radar2"], ROOM.rate).recording
    middles = np.array([(start + stop) / 2 for start, stop, _ in segmenter_for(recording).find()])
    found = [((m.start < middles) & (middles < m.stop)).any() for m in scene.script]
    assert np.mean(found[-50:]) >= np.mean(found[:50]) - 0.05 >= 0.85


def test_a_walker_who_fades_but_never_rests_is_one_motion():
    times = np.arange(14 * 4000) / 4000
    limbs = sum(
        np.cos(2 * np.pi * 200 * times + hz / 0.9 * np.sin(5.65 * times))
        for hz in (20, 80, 160, 250)
    )
    samples = limbs * np.exp(-times / 4.5) + np.random.default_rng(0).normal(0, 1e-3, len(times))
    ((start, stop, _),) = segmenter_for(Samples.from_array(samples, 4000).recording).find()
    assert start < 0.3 and stop > 13.7


@real
def test_road_recordings_give_what_training_promised(tmp_path):
    rows = [
        (str(path), "away" if "away" in path.name.lower() else "towards", *segment[:2])
        for path in sorted(DATA.glob("cw-vehicles/*.wav"))
        for segment in segmenter_for(open_recording(path)).find()
    ]
    write_sheet(tmp_path / "labels.csv", ("file", "label", "start", "stop"), rows)
    dataset = load_dataset(tmp_path)
    stream = score_sessions(train(dataset), dataset)
    print(stream)
    assert stream["motions"] == 15 and stream["right"] >= 13 / 15 and stream["false_alarms"] <= 2


@real
def test_gaits_in_a_long_stream_are_named_as_well_at_its_end():
    data = np.load(DATA / "cw-gait/cw-gait.npz")
    model, rng = train(load_dataset(DATA / "cw-gait/cw-gait.npz")), np.random.default_rng(0)
    chosen, rate, iq = rng.permutation(len(data["label"]))[:160], float(data["rate"]), data["iq"]
    quiet = 0.02 * np.median(iq[chosen].std(-1))
    listener, script, motions = model.radar(model.voters[0]).listen(rate), [], []
    for row in chosen:
        motions += listener.feed(rng.normal(0, quiet, round(3 * rate)))
        start = listener.seconds
        motions += listener.feed(iq[row].ravel() - iq[row].mean())
        script.append((data["class_names"][data["label"][row]], start, listener.seconds))
    decisions = list(decide_recorded(model, {model.voters[0]: motions + listener.flush()}))
    first, last = (score_stream(part, decisions, 900).right for part in (script[:32], script[-32:]))
    assert last >= first - 2 >= 26


def test_a_fan_that_beats_against_the_hum_becomes_background(model):
    score = score_scene(model, Scene(ROOM, None, [], 300, fan_start=10))
    assert score.false_alarms == 0 and score.unknown <= 3


def test_untrained_motions_are_ignored_and_unknown_takes_teach_the_rest(model):
    taught = train(as_dataset(ROOM, takes(ROOM, (*GESTURES, "scratch_head"))))
    assert played(model, UNTRAINED * 2, (2, 4)).figures()["untrained_ignored"] >= 0.8
    assert played(taught, ["scratch_head"] * 8, (2, 4)).figures()["untrained_ignored"] >= 0.95
    assert played(taught, GESTURES * 2).figures()["right"] >= 0.9


def test_a_continuing_motion_gives_one_decision():
    model = train(as_dataset(ROOM, takes(ROOM, ("wave", "push", "clap"))))
    score = played(model, [("wave", 8), "push", ("wave", 15), "clap"], (3, 4))
    assert score.right >= score.motions - 1 and score.repeats == 0


def test_motions_are_found_with_no_model():
    bursts = [(5, 6), (12, 13.5), (20, 45), (60, 60.6)]
    recording = Samples.from_array(oracles.stream(8000, 70, bursts), 8000).recording
    found = [segment[:2] for segment in segmenter_for(recording).find()]
    np.testing.assert_allclose(found, bursts, atol=0.2)


@real
def test_one_setting_counts_real_vehicles_and_a_hand_wave():
    paths = [*sorted(DATA.glob("cw-vehicles/*.wav")), DATA / "formats/doppler_hand_wave.wav"]
    counts = [len(segmenter_for(open_recording(path, ReadOptions())).find()) for path in paths]
    assert counts == [1, 1, 2, 2, 2, 1, 4, 2, 1]
