"""Files of format 1, of a simulated room. Every later version must open them: never remake them."""

import numpy as np
import pytest

from places import ROOT
from quorad import load_model
from quorad.datasets import load_dataset
from quorad.evaluation.scores import judge_takes

FOLDER = ROOT / "tests/format1"


def test_the_recorded_data_set_opens_whole():
    dataset = load_dataset(FOLDER / "takes")
    about = [(take.label, take.person, take.day) for take in dataset.takes]
    assert about == [("clap", "p1", "2027-01-04"), ("push", "p1", "2027-01-04")]
    clips = [clip for take in dataset.takes for clip in take.clips.values()]
    assert [len(clip.read()) for clip in clips] == [1138, 1138, 1403, 1403]
    sums = [np.abs(clip.read()).sum() for clip in clips]
    assert sums == pytest.approx([146.4415, 64.4411, 178.3253, 76.7175], rel=1e-5)
    taken = clips[0].acquisition
    assert (taken.rate, taken.carrier, taken.rx_gain) == (500, 5_762_500_000, 15)


def test_the_model_keeps_its_id_and_its_decisions():
    model = load_model(FOLDER / "room.quorad")
    assert (model.id, model.voters) == ("bec41413c89648d5", ("radar1", "radar2"))
    verdicts = [outcome.verdict for outcome in judge_takes(model, load_dataset(FOLDER / "takes"))]
    assert [verdict.label for verdict in verdicts] == ["clap", "push"]


def test_the_model_is_saved_again_as_it_was(tmp_path):
    load_model(FOLDER / "room.quorad").save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (FOLDER / "room.quorad").read_bytes()


def test_the_vote_means_the_same_and_is_cast_again():
    model, payload = load_model(FOLDER / "room.quorad"), (FOLDER / "radar1.vote").read_bytes()
    radar = model.radar("radar1")
    tag, stamp, ballot = radar.unpack(payload)
    assert (tag, stamp, list(ballot)) == (model.tag, 150, pytest.approx([91 / 254, 163 / 254]))
    again = radar.vote(load_dataset(FOLDER / "takes").takes[1].clips["radar1"])
    assert again.probabilities == pytest.approx(ballot, abs=0.01)
