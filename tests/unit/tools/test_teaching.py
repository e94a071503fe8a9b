from dataclasses import replace

import pytest

from quorad import load_model
from quorad.errors import InputError, RunError
from quorad.tools.teaching import Example, check_enough, since_the_move, teachers_of


def test_only_radars_that_people_s_labels_showed_to_be_good_may_teach(room_model):
    model = load_model(room_model)
    assert teachers_of(model, "radar1") == ["radar2", "radar3"]
    usual = {"radar2": {"disagreed": 0.41}, "radar3": {"disagreed": 0}}
    with pytest.raises(InputError, match=r"good enough.*radar2 59%"):
        teachers_of(replace(model, training={"usual": usual, "taught": ["radar3"]}), "radar1")
    with pytest.raises(RunError, match=r"clap \(4\)"):
        check_enough(["clap"] * 4, model, "radar1")


def test_a_move_is_found_where_the_pupil_begins_to_differ():
    def examples(pattern):
        return [Example({"votes": [{"radar": "a", "label": own}]}, "+") for own in pattern]

    assert len(since_the_move(examples("+++-++++++++++" + "-+--+-+-+--"), "a")) == 11
    with pytest.raises(InputError, match="--since"):
        since_the_move(examples("+++-+++++++-++"), "a")
