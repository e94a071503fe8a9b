import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bench.recognition import score_scene
from builders import as_dataset
from quorad.cli import evaluate
from quorad.cli import train as train_command
from quorad.datasets import Samples
from quorad.simulation import GESTURES, Person, Room, Scene, takes, write_takes
from quorad.tools.reports.advice import advise
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.flattery import flatteries
from quorad.tools.reports.forecast import Forecast
from quorad.training import Trainer, TrainSettings

ROOM = Room.spread_out(1)
LABELS = ("clap", "push", "swipe")


@pytest.fixture(scope="module")
def dataset():
    return as_dataset(ROOM, takes(ROOM, LABELS, people=4, repeats=4))


def forecast_of(dataset):
    trainer = Trainer(dataset, TrainSettings())
    return Forecast.of(Evidence(dataset, *trainer.fit_and_validate(), trainer.left_out))


def test_a_stream_delivers_what_its_rehearsal_promised(dataset):
    forecast = forecast_of(dataset)
    (low, high), stream = forecast.expect, forecast.stream
    assert stream["motions"] == len(dataset.takes) and 0.7 < low < stream["right"] <= high <= 1
    score = score_scene(
        forecast.evidence.model, Scene.from_labels(ROOM, Person(), LABELS * 10, lead=5)
    )
    assert score.right / score.motions >= low - 0.03


def test_classes_of_one_person_are_named_and_hidden_in_no_figure(dataset):
    first = dataset.takes[0].person
    kept = [
        n for n, take in enumerate(dataset.takes) if take.person == first or take.label == "clap"
    ]
    forecast = forecast_of(dataset.subset(kept))
    scores, advice = forecast.scores, " ".join(advise(forecast))
    assert {"push", "swipe"} <= set(scores["unscored"])
    assert scores["accuracy"] is scores["expect"] is scores["stream"] is None
    assert "Only one person has takes of 'push', 'swipe'" in advice and "confused" not in advice


def with_takes(dataset, edit):
    return replace(dataset, takes=tuple(edit(n, take) for n, take in enumerate(dataset.takes)))


def test_sound_takes_flatter_nothing(dataset):
    assert flatteries(dataset) == []


@pytest.mark.parametrize("copy", [lambda iq: 0.5 * iq, lambda iq: iq[150:-90]])
def test_a_rescaled_or_recut_copy_is_noticed(dataset, copy):
    clip = Samples.from_array(copy(dataset.takes[0].clips["radar1"].read()), ROOM.rate)
    (text,) = flatteries(
        with_takes(dataset, lambda n, t: replace(t, clips={"radar1": clip}) if n == 21 else t)
    )
    assert "one motion, cut or scaled anew: 21 and 0." in text


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda n, take: replace(take, day=take.label), "Only one day has takes of 'clap'"),
        (
            lambda n, take: replace(take, person=None) if n % 5 == 0 else take,
            "10 of 48 takes name no",
        ),
    ],
)
def test_flattering_columns_are_noticed(dataset, edit, words):
    (text,) = flatteries(with_takes(dataset, edit))
    assert words in text


def test_a_folder_for_each_person_is_not_taken_for_radars_in_silence(dataset):
    as_read = replace(dataset.subset(range(6)), radars=tuple("12345"))
    assert any("LABEL/PERSON/N.wav" in text for text in flatteries(as_read))


def test_evaluate_names_what_the_model_lacks_and_what_it_has_seen(tmp_path):
    for name, labels in (("few", LABELS[:2]), ("more", LABELS)):
        own = (take for take in takes(ROOM, LABELS, 2, 2) if take.label in labels)
        write_takes(tmp_path / name, ROOM, own, GESTURES)
    model, run = str(tmp_path / "model"), CliRunner().invoke
    assert run(train_command.command, [str(tmp_path / "few"), "-o", model]).exit_code == 0
    scores = json.loads(run(evaluate.command, [model, str(tmp_path / "more"), "--json"]).stdout)
    assert (scores["untrained_labels"], scores["trained_on"]) == (["swipe"], 8)
    text = run(evaluate.command, [model, str(tmp_path / "more")]).stdout
    assert "lacks swipe" in text and "trained on 8 of these 12" in text
