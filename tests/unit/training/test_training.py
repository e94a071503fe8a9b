import dataclasses

import numpy as np
import pytest

from builders import as_dataset, scaled
from quorad import load_model
from quorad.datasets import Dataset, Map, Take
from quorad.errors import InputError
from quorad.evaluation.scores import judge_takes, score
from quorad.evaluation.trial import Trial
from quorad.simulation import Room, takes
from quorad.training import Trainer, TrainSettings, train
from quorad.training.folds import person_weights

ROOM = Room.spread_out()
LABELS = ("clap", "push", "circle")


@pytest.fixture(scope="module")
def small():
    return as_dataset(ROOM, takes(ROOM, LABELS, people=4, repeats=3))


@pytest.fixture(scope="module")
def strangers():
    return as_dataset(ROOM, takes(ROOM, LABELS, people=4, repeats=2, seed=5))


def scores(model, dataset):
    return score(model, judge_takes(model, dataset))


@pytest.mark.parametrize(
    ("settings", "least"),
    [
        ({}, 0.9),
        ({"bits": 6}, 0.9),
        ({"weights": "equal"}, 0.9),
        ({"weights": "separability", "bits": 12}, 0.9),
        ({"strategy": "vectors"}, 0.9),
        ({"strategy": "vectors", "second_lda": True}, 0.9),
        ({"method": "paper", "hop": 8}, 0.5),
        ({"method": "paper", "hop": 8, "strategy": "vectors"}, 0.5),
    ],
)
def test_every_method_names_new_peoples_gestures(small, strangers, settings, least, tmp_path):
    train(small, TrainSettings(**settings)).save(tmp_path / "m")
    result = scores(load_model(tmp_path / "m"), strangers)
    assert result["accuracy"] >= least
    assert sum(result["bits"].values()) <= settings.get("bits", 999)


@pytest.mark.parametrize("factor", [1j, np.exp(2.2j), 1e-3, 300 * np.exp(-1j)])
def test_a_constant_phase_or_gain_never_changes_a_label(room_model, strangers, factor):
    model = load_model(room_model)
    before, after = (judge_takes(model, d) for d in (strangers, scaled(strangers, factor)))
    assert [o.verdict.label for o in after] == [o.verdict.label for o in before]
    assert [o.alone for o in after] == [o.alone for o in before]


def test_the_same_takes_give_the_same_model(small):
    assert train(small).id == train(small).id


def maps_dataset(values, labels, people):
    made = tuple(
        Take(str(n), f"c{label}", str(person), None, {"r": Map(own[None].astype(np.float32))})
        for n, (own, label, person) in enumerate(zip(values, labels, people, strict=True))
    )
    return Dataset("maps", tuple(sorted({take.label for take in made})), ("r",), made)


def test_the_stated_score_is_not_flattered_by_people_that_training_saw():
    rng = np.random.default_rng(0)
    labels, people = np.arange(160) % 4, np.arange(160) // 40
    # Each person has a pattern of their own for each class, which says nothing about the next.
    dataset = maps_dataset(
        rng.random((4, 4, 8, 8))[people, labels] + 0.1 * rng.random((160, 8, 8)), labels, people
    )
    model, outcomes = Trainer(dataset, TrainSettings()).fit_and_validate()
    assert scores(model, dataset)["accuracy"] > 0.9
    assert score(model, outcomes)["accuracy"] < 0.6


def blips(rng, labels, shifts=0):
    """Maps of a faint echo in a band that depends on the class, at any time."""
    maps = 0.02 * rng.random((len(labels), 32, 16))
    for own, band in zip(maps, 2 + 3 * labels + shifts, strict=True):
        own[rng.integers(4, 24) + np.arange(4), band] += 0.1
    return maps


def test_a_new_sensors_tone_and_response_do_not_hide_a_faint_echo():
    rng = np.random.default_rng(0)
    labels, people = np.arange(200) % 4, np.arange(200) // 40
    sensors = rng.lognormal(size=(5, 1, 16)) / 3 + 3 * (np.arange(16) == 7)
    dataset = maps_dataset(blips(rng, labels) + sensors[people], labels, people)
    assert score(*Trainer(dataset, TrainSettings()).fit_and_validate())["accuracy"] > 0.9


def test_a_left_out_persons_labels_change_nothing_in_their_model(small):
    def votes(dataset):
        _, outcomes = Trainer(dataset, TrainSettings()).fit_and_validate()
        return outcomes[0].trial.votes

    own = [take for take in small.takes if take.person == small.takes[0].person]
    wrong = [dataclasses.replace(take, label=LABELS[n > 1]) for n, take in enumerate(own)]
    relabelled = dataclasses.replace(small, takes=(*wrong, *small.takes[len(own) :]))
    before, after = votes(small), votes(relabelled)
    np.testing.assert_allclose(after.vectors, before.vectors, atol=2e-3)
    np.testing.assert_allclose(after.probabilities, before.probabilities, atol=0.02)


def test_a_newcomers_few_takes_count_as_much_as_a_regulars_many():
    takes = [Take("", label, "regular", None, {}) for label in "ab" * 20]
    takes += [Take("", label, "newcomer", None, {}) for label in "aab"]
    assert person_weights(takes, 2).tolist() == [1] * 40 + [10, 10, 20]


@pytest.mark.parametrize("bits", [2, 3, 5, 8, 20])
def test_the_wire_keeps_each_radars_winner(small, strangers, bits):
    model = train(small, TrainSettings(bits=3 * bits, weights="equal"))
    trial = Trial.of(model, strangers.takes)
    for column, radar in enumerate(model.radars.values()):
        for row, take in enumerate(strangers.takes):
            vote = radar.vote(take.clips[radar.name])
            ballot = radar.unpack(radar.pack(0, 0, vote))[2]
            if vote.known:
                assert np.flatnonzero(ballot == ballot.max()) == [vote.probabilities.argmax()]
                assert ballot.tolist() == trial.sent.ballots[row, column].tolist()


def test_refuses_what_it_cannot_learn(small):
    claps = small.subset(n for n, take in enumerate(small.takes) if take.label == "clap")
    with pytest.raises(InputError, match="two classes"):
        train(dataclasses.replace(claps, classes=("clap",)), TrainSettings(method="paper"))
    with pytest.raises(InputError, match=r"1 take\(s\) of 'circle'"):
        train(small.subset(range(3)))
    with pytest.raises(InputError, match="need at least 2"):
        train(small, TrainSettings(bits=1))
