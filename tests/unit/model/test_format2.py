"""A model of format 2, of a simulated room. From the release of 0.2.0 on, never remake it."""

import pytest

from places import ROOT
from quorad import load_model
from quorad.datasets import load_dataset
from quorad.evaluation.scores import judge_takes

PATH = ROOT / "tests/format2/room.quorad"


def test_the_model_keeps_its_id_and_its_decisions():
    model = load_model(PATH)
    assert (model.format, model.id, model.voters) == (2, "8c292dfd518c61a4", ("radar1", "radar2"))
    outcomes = judge_takes(model, load_dataset(ROOT / "tests/format1/takes"))
    assert [outcome.verdict.label for outcome in outcomes] == ["clap", "push"]


def test_it_votes_as_it_did():
    clip = load_dataset(ROOT / "tests/format1/takes").takes[1].clips["radar1"]
    vote = load_model(PATH).radar("radar1").vote(clip)
    assert (*vote.vector, vote.struct.novelty) == pytest.approx((-0.412, 0.228, 0.332), abs=0.02)


def test_the_model_is_saved_again_as_it_was(tmp_path):
    load_model(PATH).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == PATH.read_bytes()
