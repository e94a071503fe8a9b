"""The library for researchers."""

import json
import pickle

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC
from sklearn.utils import estimator_checks

import quorad
from quorad import Classifier, Dataset, Features, InputError, VoteFusion, simulation
from quorad.cli import quorad as command

ROOM = simulation.Room.spread_out(2)
RATE, LENGTH = ROOM.rate, 4000
TAKES = list(simulation.takes(ROOM, ["push", "clap", "circle"], people=4, repeats=3))
RAGGED = [np.array(list(take.iq.values())) for take in TAKES]
X = np.array([np.pad(take, ((0, 0), (0, LENGTH)), "reflect")[:, :LENGTH] for take in RAGGED])
Y, PEOPLE = (np.array([take[field] for take in TAKES]) for field in (0, 1))
OLD = PEOPLE[-1] != PEOPLE
MAPS = np.array([[quorad.spectrogram(iq - iq.mean(), 32, 128) for iq in take] for take in X])
BY_PERSON = {"groups": PEOPLE, "cv": LeaveOneGroupOut(), "params": {"groups": PEOPLE}}


def run(*words):
    return json.loads(CliRunner().invoke(command, [*map(str, words), "--json"]).stdout)


@pytest.fixture(scope="module")
def fitted():
    return Classifier(RATE).fit(X[OLD], Y[OLD], groups=PEOPLE[OLD])


@pytest.mark.parametrize(("key", "values", "rate"), [("iq", X, RATE), ("maps", MAPS, None)])
def test_it_is_what_train_and_evaluate_run(tmp_path, key, values, rate):
    for name, rows in (("old", OLD), ("new", ~OLD)):
        np.savez(
            tmp_path / name, **{key: values[rows]}, label=Y[rows], person=PEOPLE[rows], rate=RATE
        )
    trained = run("train", tmp_path / "old.npz", "-o", tmp_path / "m.quorad", "--bits", 9)
    scored = run("evaluate", tmp_path / "m.quorad", tmp_path / "new.npz", "--per-take")
    classifier = Classifier(rate, bits=9).fit(values[OLD], Y[OLD], groups=PEOPLE[OLD])
    assert classifier.model_.id == trained["model"]
    new, rows = values[~OLD], scored["per_take"]
    assert classifier.score(new, Y[~OLD]) == scored["accuracy"]
    assert classifier.predict(new).tolist() == [row["label"] for row in rows]
    named = classifier.predict_proba(new).max(1) * (classifier.predict(new) != "unknown")
    assert named.tolist() == [row["confidence"] for row in rows]
    figures = quorad.validate(quorad.load_dataset(tmp_path / "old.npz"), bits=9)
    assert (figures["accuracy"], figures["advice"]) == (trained["accuracy"], trained["advice"])
    assert set(figures["contributions"]) == {"radar0", "radar1"}


def test_cross_validation_by_person():
    svm = VoteFusion(make_pipeline(Features(RATE), SVC()), bits=8)
    data = Dataset.from_arrays(RAGGED, Y, RATE, PEOPLE)
    for estimator, takes in ((Classifier(RATE), X), (svm, X), (Classifier(), data)):
        assert cross_val_score(estimator, takes, Y, **BY_PERSON, error_score="raise").mean() > 0.8


def test_numbers_as_labels_and_minus_one_for_what_it_rejects():
    numbers = np.array([{"push": 10, "clap": 2, "circle": 7}[label] for label in Y])
    classifier = Classifier(RATE).fit(X, numbers, groups=PEOPLE)
    assert classifier.score(X, numbers) > 0.9
    assert (classifier.classes_[classifier.predict_proba(X).argmax(1)] == numbers).all()
    assert classifier.predict(np.random.default_rng(0).normal(size=X[:1].shape) + 0j) == [-1]


def test_each_analysis_is_one_call(fitted):
    new, truth = X[~OLD], Y[~OLD]
    np.testing.assert_allclose(fitted.radar_proba(new).sum(2), np.ones((len(new), 2)))
    assert list(fitted.sweep_bits(new, truth, [2, 16])) == [2, 16]
    losses = fitted.sweep_losses(new, truth, [0, 0.5, 1])
    assert fitted.score(new, truth) == losses[0] > losses[0.5] > losses[1] == 0
    loaded = Classifier.from_model(fitted.model_, RATE)
    np.testing.assert_array_equal(loaded.predict_proba(new), fitted.predict_proba(new))


@pytest.mark.parametrize(("values", "rate"), [(X[:, 1], RATE), (MAPS[:, 1], None)])
def test_a_batch_gives_the_features_of_takes_one_by_one(values, rate):
    features = Features(rate).fit(values)
    one_by_one = features.transform(Dataset.from_arrays(values, Y, rate))
    np.testing.assert_array_equal(features.transform(values), one_by_one)
    np.testing.assert_array_equal(features.transform(values[::-2]), one_by_one[::-2])


def test_they_pickle(fitted):
    svm = VoteFusion(make_pipeline(Features(RATE), SVC()), bits=6).fit(X, Y)
    assert sum(svm.bits_) == 6
    for estimator in (fitted, svm):
        expected = estimator.predict_proba(X)
        np.testing.assert_array_equal(
            pickle.loads(pickle.dumps(estimator)).predict_proba(X), expected
        )


@estimator_checks.parametrize_with_checks([VoteFusion(LogisticRegression(), bits=64)])
def test_scikit_learn_s_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", [Classifier(RATE, 9), Features(RATE)])
@pytest.mark.parametrize(
    "name",
    [
        *("estimator_cloneable", "estimator_repr", "no_attributes_set_in_init", "mixin_order"),
        *("do_not_raise_errors_in_init_or_set_params", "get_params_invariance", "set_params"),
        *("parameters_default_constructible", "valid_tag_types", "estimators_unfitted"),
    ],
)
def test_those_checks_that_need_no_table(estimator, name):
    getattr(estimator_checks, f"check_{name}")(type(estimator).__name__, estimator)


def test_a_data_set_is_like_a_list(fitted):
    data = Dataset.from_arrays(X, Y, RATE, PEOPLE, radars=["left", "right"])
    assert (len(data), len(data[OLD]), len(data[:5]), data[-1].label) == (36, 27, 5, Y[-1])
    assert (data.labels.tolist(), data.people.tolist()) == (Y.tolist(), PEOPLE.tolist())
    for thing in (data, data[0], fitted, fitted.model_, fitted.model_.radars["radar0"]):
        assert len(repr(thing)) < 80


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda _: Classifier().fit(X, Y), "with a rate"),
        (lambda _: Classifier(-1).fit(X, Y), "above 0"),
        (lambda _: Classifier(RATE, bits=2.5).fit(X, Y), "whole number"),
        (lambda _: Classifier(RATE).fit(X, Y[1:]), "36 values"),
        (lambda _: Classifier(RATE).fit(X, Y, groups=[1]), "36 values"),
        (lambda _: Features(RATE).fit(X), "one radar's"),
        (lambda _: Features(RATE).fit(X[:, 0]).transform(X[:, 0].real), "fitted on I/Q"),
        (lambda _: VoteFusion(SVC(), bits=1).fit(MAPS[:, :, 9], Y), "bits"),
        (lambda c: c.predict(X[:, 0]), "1 radars"),
        (lambda c: c.predict(X[..., :20]), "shorter"),
        (lambda c: c.predict(X * np.nan), "take 0"),
        (lambda c: c.predict(MAPS), "trained on samples"),
        (lambda c: c.model_.fuse({"radar0": [0.9, 0.1]}), "3 finite numbers"),
        (lambda c: c.model_.fuse({"rader0": [0.8, 0.1, 0.1]}), "no radar 'rader0'"),
        (lambda c: c.model_.fuse({"radar0": [2.0, -1.5, 0.5]}), "softmax"),
    ],
)
def test_bad_arguments_are_named(fitted, call, cause):
    with pytest.raises(InputError, match=cause):
        call(fitted)
