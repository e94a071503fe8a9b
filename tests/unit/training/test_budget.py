import re

import pytest

from quorad.core.settings import VIEW_COUNT
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.simulation import UNTRAINED, Room, takes, write_takes
from quorad.training import TrainSettings, train
from quorad.training.budget import Budget


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    path, room = tmp_path_factory.mktemp("budget") / "takes", Room.spread_out(2)
    write_takes(path, room, takes(room, ["push", "circle", UNTRAINED[0]], people=3, repeats=6))
    return load_dataset(path)


@pytest.mark.parametrize("kb", [4, 9, 30, None])
def test_every_block_fits_and_weighs_what_was_reckoned(dataset, kb):
    for radar in train(dataset, TrainSettings(max_model_kb=kb)).radars.values():
        header, size = radar.block.header, len(radar.block.data)
        budget = Budget(kb, header.voting.classes, header.voting.centres)
        assert size == budget.size(header.recipe.kernels // VIEW_COUNT, header.voting.axes)
        assert kb is None or size <= kb * 1024


def test_an_impossible_limit_names_the_least_that_works(dataset):
    with pytest.raises(InputError, match="need at least") as refusal:
        train(dataset, TrainSettings(max_model_kb=1))
    least = int(re.search(r"\d+$", str(refusal.value))[0])
    model = train(dataset, TrainSettings(max_model_kb=least))
    assert all(len(radar.block.data) <= least * 1024 for radar in model.radars.values())
    with pytest.raises(InputError, match=f"at least {least}"):
        train(dataset, TrainSettings(max_model_kb=least - 1))


def test_the_papers_method_has_nothing_to_shrink():
    with pytest.raises(InputError, match="default method"):
        TrainSettings(method="paper", max_model_kb=80)
