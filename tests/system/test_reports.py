"""Advice and the page, on small maps with planted faults."""

import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser
from os import environ
from pathlib import Path

import numpy as np
import pytest

from quorad.datasets import Dataset, Map, Samples, Take
from quorad.evaluation.scores import judge_takes, score
from quorad.reproductions.gestures import halves
from quorad.simulation import Room
from quorad.tools.reports import figures, views
from quorad.tools.reports.advice import advise
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.forecast import Forecast
from quorad.tools.reports.page import REPORT, write_report
from quorad.training import Trainer, TrainSettings

HOSTILE = ("<script>", "$x$", "a/b", "_x", "손뼉", '"><img src=//x>')


def maps(classes="abc", radars="lr", people=3, repeats=8, noise=0.1, twins=False, deaf=""):
    rng = np.random.default_rng(0)
    patterns = rng.random((len(classes), len(radars), 1, 6, 6))
    if twins:
        patterns[1] = patterns[0]
    patterns[:, [radar in deaf for radar in radars]] = 0.5

    def clips(own):
        values = np.abs(own + rng.normal(0, noise, own.shape)).astype(np.float32)
        return dict(zip(radars, map(Map, values), strict=True))

    takes = tuple(
        Take(f"{label}-{person}-{repeat}.wav", label, f"p{person}", None, clips(own))
        for person in range(people)
        for repeat in range(repeats)
        for label, own in zip(classes, patterns, strict=True)
    )
    return Dataset(Path("maps"), tuple(classes), tuple(radars), takes)


def evidence_on(dataset, **settings):
    trainer = Trainer(dataset, TrainSettings(**settings))
    return Evidence(dataset, trainer.fit(), trainer.fit_and_validate()[1], trainer.left_out)


def changed(dataset, rows, **fields):
    takes = (replace(t, **fields) if n in rows else t for n, t in enumerate(dataset.takes))
    return replace(dataset, takes=tuple(takes))


@pytest.fixture(scope="module")
def good():
    return evidence_on(maps())


def test_a_good_data_set_gets_no_advice(good):
    assert advise(Forecast.of(good)) == []


@pytest.mark.parametrize(
    ("dataset", "words"),
    [
        (maps(repeats=4), "Too few takes of 'a' (12)"),
        (maps(people=2, repeats=12), "Too few people"),
        (maps(people=1, repeats=24), "one, so the score flatters"),
        (changed(maps(), range(72), person=None), "Add a 'person' column"),
        (maps(deaf="r"), "Radar 'r' adds nothing"),
        (changed(maps(), [0], label="b"), "mislabelled: a-0-0.wav ('b' looks like 'a')"),
    ],
)
def test_a_planted_fault_gets_its_advice_and_no_other(dataset, words):
    (advice,) = advise(Forecast.of(evidence_on(dataset)))
    assert words in advice


def test_twin_classes_are_called_confused():
    assert "confused: 'a' with 'b'" in " ".join(advise(Forecast.of(evidence_on(maps(twins=True)))))


def test_too_few_bits_are_named_with_a_budget_that_does_better():
    evidence = evidence_on(maps("abcdef", "lmr", noise=0.45), bits=3)
    assert "The 3 bits cost accuracy" in " ".join(advise(Forecast.of(evidence)))
    assert evidence.by_bits[60] > evidence.by_bits[3] + 0.05
    assert evidence.by_bits[60] == pytest.approx(evidence.scores["unquantised"], abs=0.03)


def test_accuracy_before_rejection_counts_votes_that_were_unknown(good):
    rng = np.random.default_rng(1)

    def odd(clip):
        return Map(clip.values * rng.uniform(0.3, 1.7, clip.values.shape).astype(np.float32))

    takes = [replace(t, clips={r: odd(c) for r, c in t.clips.items()}) for t in good.dataset.takes]
    outcomes = judge_takes(good.model, replace(good.dataset, takes=tuple(takes)))
    scores = score(good.model, outcomes)
    assert scores["accuracy"] < 0.7 < scores["before_rejection"]
    assert all(o.verdict.label in (o.before_rejection, "unknown") for o in outcomes)


def test_the_folds_of_the_scatter_share_their_axes(good):
    outcomes, points = views.scatter(good, "l", list(views.typical_first(good).values()))
    truths = np.array([outcome.truth for outcome in outcomes])
    centres = np.array([points[truths == name].mean(0) for name in "abc"])
    nearest = np.linalg.norm(points[:, None] - centres, axis=2).argmin(1)
    assert ["abc"[index] for index in nearest] == list(truths)


def test_every_take_that_got_another_class_can_be_found_on_the_page(tmp_path):
    evidence = evidence_on(maps(twins=True))
    write_report(tmp_path / "page", Forecast.of(evidence), [])
    text = Page((tmp_path / "page").read_text()).text
    assert len(evidence.mistakes) > len(evidence.suspects)
    for outcome in evidence.outcomes:
        wrong = outcome.verdict.label not in (outcome.truth, "unknown")
        assert text.count(outcome.take.name) == wrong


@pytest.mark.parametrize("count", [2, 40])
def test_the_numbers_of_classes_that_coincide_do_not_cover_each_other(count):
    places = figures._apart(np.zeros((count, 2)), 0.1)
    gaps = np.abs(places[:, None] - places).max(2) + np.eye(count)
    assert gaps.min() >= 0.1 and not places[0].any()


def test_a_spectrograms_axes_place_a_tone_at_its_frequency():
    dataset, _ = halves(Room.side_by_side(), 2, 2, 0)
    radar = next(iter(Trainer(dataset, TrainSettings()).fit().radars.values()))
    tone = np.exp(2j * np.pi * -40 * np.arange(4000) / 2000).astype(np.complex64)
    (shades,), (seconds, lowest, highest) = views.shades(radar, Samples.from_array(tone, 2000))
    hertz = np.linspace(lowest, highest, shades.shape[1])
    assert hertz[shades.mean(0).argmax()] == pytest.approx(-40, abs=hertz[1] - hertz[0])
    assert seconds == pytest.approx(2, abs=0.05)
    assert (shades.min(), shades.max()) == pytest.approx((0, 1), abs=1e-6)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_a_real_browser(tmp_path):
    dataset = changed(maps(HOSTILE, ["<b>", "$\\bad$"], repeats=4), [0], label="$x$")
    evidence, path = evidence_on(dataset), tmp_path / "report.html"
    write_report(path, Forecast.of(evidence), advise(Forecast.of(evidence)))
    assert REPORT.holds(path)
    if not shutil.which("chromium") and environ.get("CI") != "true":
        pytest.skip("needs Chromium")
    flags = ["--headless", "--no-sandbox", "--disable-background-networking", "--dump-dom"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path / 'profile'}"]
    page = Page(subprocess.check_output(["chromium", *flags, path.as_uri()], text=True))
    assert not page.tags & {"script", "b", "link"}
    assert len(page.links) == 6 * 2 + 3 + 2 + 2  # maps, the suspect, scatters and curves
    assert all(link.startswith("data:image/") for link in page.links)
    assert all(name in page.text for name in [*HOSTILE, *dataset.radars, "<script>-0-0.wav"])


@pytest.mark.parametrize(
    ("dataset", "settings"),
    [
        (maps("ab", "l", repeats=2), {"method": "paper"}),
        (maps(repeats=2), {"strategy": "vectors"}),
        (maps("ab", people=2, repeats=1), {}),  # no fold can be scored
        (changed(maps(repeats=3), range(2, 18, 3), label="unknown"), {}),  # one person has 'c'
    ],
)
def test_unusual_trainings_get_a_page(dataset, settings, tmp_path):
    evidence = evidence_on(dataset, **settings)
    write_report(tmp_path / "page", Forecast.of(evidence), advise(Forecast.of(evidence)))
    text = Page((tmp_path / "page").read_text()).text
    assert "Too few takes" in text
    assert ("Accuracy against bits" in text) == bool(Forecast.of(evidence).evidence.by_bits)
