"""Awkward data sets train, or say why not."""

import csv

import numpy as np
import pytest

from quorad import load_model
from quorad.acquisition import Acquisition
from quorad.console.tables import expectation
from quorad.datasets import load_dataset, save_takes, sheet
from quorad.errors import InputError
from quorad.evaluation.scores import judge_takes
from quorad.recordings import ReadOptions
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.forecast import Forecast
from quorad.training import Trainer, TrainSettings

COLUMNS = ["file", "label", "radar", "take", "person", "rate"]


def tone(hertz, seed, samples=400, rate=500):
    noise = np.random.default_rng(seed).normal(0, 0.05, 2 * samples).view(complex)
    return np.exp(2j * np.pi * hertz * np.arange(samples) / rate) * np.hanning(samples) + noise


@pytest.fixture
def rows():
    """Lines 2 to 9 are class a and 10 to 17 class b, each take by radars e and w."""
    cells = [(c, r, f"{c}{p}{k}", p) for c in "ab" for p in "pq" for k in (1, 2) for r in "ew"]
    return [
        dict(zip(COLUMNS, (f"{n}.npy", *row, 500), strict=True), iq=tone(60 if n < 8 else -60, n))
        for n, row in enumerate(cells)
    ]


def written(folder, rows):
    with (folder / "labels.csv").open("w", encoding="utf-8") as file:
        table = csv.DictWriter(file, COLUMNS, extrasaction="ignore")
        table.writeheader()
        table.writerows(rows)
    for row in rows:
        np.save(folder / row["file"], row["iq"])
    return load_dataset(folder)


def change(rows, **cells):
    for row in rows:
        row.update({key: new(row[key]) if callable(new) else new for key, new in cells.items()})


TRAINS = {
    "one long take": lambda r: change(r[:1], iq=tone(60, 99, 4000)),
    "mixed rates": lambda r: change(r[:1], iq=tone(60, 99, 1600, 2000), rate=2000),
    "a radar misses a take": lambda r: r.pop(0),
    "a person lacks a class": lambda r: [r.pop(0) for _ in range(4)],
    "silent takes": lambda r: change(r[::8], iq=np.zeros(400, complex)),
    "clipped": lambda r: change(r, iq=lambda iq: np.sign(iq.view(float)).view(complex)),
    "large values": lambda r: change(r, iq=lambda iq: iq * 5e14),
    "small values": lambda r: change(r, iq=lambda iq: iq * 2e-15),
    "odd classes": lambda r: change(r, label={"a": "<script> a/b #", "b": "손뼉"}.get),
    "odd radars": lambda r: change(r, radar={"e": "<script>", "w": "손뼉"}.get),
}


@pytest.mark.parametrize("case", TRAINS)
def test_it_trains(tmp_path, rows, case):
    TRAINS[case](rows)
    dataset = written(tmp_path, rows)
    Trainer(dataset, TrainSettings()).fit().save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert [outcome.verdict.label for outcome in judge_takes(model, dataset)] == [
        take.label for take in dataset.takes
    ]


def test_a_radar_sits_out_the_fold_in_which_it_is_silent(tmp_path, rows):
    change([r for r in rows if (r["radar"], r["person"]) == ("e", "p")], iq=np.zeros(400, complex))
    outcomes = Trainer(written(tmp_path, rows), TrainSettings()).fit_and_validate()[1]
    radars = {outcome.take.person: set(outcome.trial.model.radars) for outcome in outcomes}
    assert radars == {"p": {"e", "w"}, "q": {"w"}}


@pytest.mark.parametrize("people", [2, 4])
def test_one_class_a_person_gets_no_score_and_the_cause(tmp_path, rows, people):
    for row in rows:
        row["label"] = row["person"] = row["take"][: people // 2]
    trainer = Trainer(written(tmp_path, rows), TrainSettings())
    evidence = Evidence(
        trainer.dataset, trainer.fit(), trainer.fit_and_validate()[1], trainer.left_out
    )
    assert "every class with more than one person" in expectation(Forecast.of(evidence).scores)


REFUSED = {
    r"found 0 class": lambda r: change(r, label="unknown"),
    r"1 take\(s\) of 'c'": lambda r: change(r[:2], label="c"),
    r"line 2: the label is empty \(16 of 16": lambda r: change(r, label=""),
    "line 4 .*the same samples as .*line 2": lambda r: change(r[2:3], file="0.npy"),
    "line 6 .*copy of .*line 2 .*flatter": lambda r: change(r[4:5], iq=r[0]["iq"]),
    "line 10 .*copy of .*line 2 .*two labels": lambda r: change(r[8:9], iq=r[0]["iq"]),
    "every take of e is silent": lambda r: change(r[::2], iq=np.ones(400)),
    "no value changes": lambda r: change(r, iq=lambda iq: iq * 1e-30),
    "line 3 .*sample 7 is NaN": lambda r: r[1]["iq"].put(7, np.nan),
    r"line 3 .*sample 8 .*larger than 1e\+15": lambda r: r[1]["iq"].put(8, 1e200),
    r"line 3 .*sample 9 .*larger than 1e\+15": lambda r: r[1]["iq"].put(9, -1e30j),
    "line 2 .*shorter than": lambda r: change(r[:1], iq=lambda iq: iq[:5]),
    "line 2 .*control character": lambda r: change(r, label="\x1b[2J"),
    "radar name 'a/b'": lambda r: change(r[::2], radar="a/b"),
    "radar name '#'": lambda r: change(r[::2], radar="#"),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_it_says_why_not(tmp_path, rows, cause):
    REFUSED[cause](rows)
    with pytest.raises(InputError, match=cause):
        Trainer(written(tmp_path, rows), TrainSettings()).fit()


def test_takes_that_only_look_alike_are_no_copies(tmp_path, rows):
    for row in rows:
        row["iq"][200:300] = 0
    assert len(Trainer(written(tmp_path, rows), TrainSettings()).folds) == 8


@pytest.mark.parametrize("second_lda", [False, True])
def test_a_model_of_vectors_loads(tmp_path, rows, second_lda):
    settings = TrainSettings(strategy="vectors", second_lda=second_lda)
    model = Trainer(written(tmp_path, rows), settings).fit()
    model.save(tmp_path / "model")
    assert load_model(tmp_path / "model").id == model.id


def test_too_many_lines_are_refused(tmp_path, rows, monkeypatch):
    monkeypatch.setattr(sheet, "MAX_LABEL_LINES", 16)
    with pytest.raises(InputError, match="limit of 16 lines"):
        written(tmp_path, rows)


@pytest.mark.parametrize("ragged", [False, True])
def test_saved_takes_keep_their_gains(tmp_path, ragged):
    gains = {"rx_gain": [15, np.nan], "tx_gain": -3}
    np.savez(tmp_path / "a.npz", iq=np.ones((2, 2, 9)), label=["a", "b"], **gains)
    dataset = load_dataset(tmp_path / "a.npz", ReadOptions(rate=100))
    if ragged:
        del dataset.takes[1].clips["radar1"]
    saved = save_takes(dataset, tmp_path / "kept")
    assert saved.is_dir() == ragged
    clips = load_dataset(saved).takes[0].clips.values()
    assert [c.acquisition for c in clips] == [
        Acquisition(100, False, None, rx, -3) for rx in (15, None)
    ]
