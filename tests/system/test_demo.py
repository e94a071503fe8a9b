import dataclasses
import json
import os
import re
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from brokers import PATIENCE, wait_until
from page_tools import fetch
from quorad.datasets import Dataset, LabelledMotion, Take, load_dataset, save_takes
from quorad.errors import InputError
from quorad.evaluation.scores import judge_takes
from quorad.model import load_model
from quorad.tools.demo.scoreboard import Scoreboard
from quorad.tools.demo.shows import hold_out


def dataset_of(*rows):
    takes = tuple(Take("take", label, person, day, {}) for label, person, day in rows)
    return Dataset(Path("takes"), ("a", "b"), ("radar",), takes)


def test_the_person_held_out_has_most_classes_and_no_class_of_their_own():
    rows = [(label, "all", None) for label in "abc"] + [("a", "few", None)]
    rows += [(label, "more", None) for label in "ab"]
    assert hold_out(dataset_of(*rows)) == ([4, 5], "person more")


def test_with_one_person_a_day_is_held_out():
    rows = [(label, "me", day) for day in "12" for label in "ab"]
    assert hold_out(dataset_of(*rows)) == ([0, 1], "day 1")


def test_otherwise_a_quarter_of_each_class_is_held_out():
    assert hold_out(dataset_of(*[(label, None, None) for label in "aaaabbbbbbbb"]))[0] == [
        3,
        10,
        11,
    ]
    with pytest.raises(InputError, match="nothing can be held out"):
        hold_out(dataset_of(*[(label, None, None) for label in "aaabbb"]))


def test_the_score_counts_wrong_missed_and_extra_decisions(capsys):
    board = Scoreboard(
        [LabelledMotion("push", n, n + 1) for n in (0, 10, 20, 30)], ["push"], 0.5, as_json=False
    )
    for label, time in [("push", 0.5), ("push", 0.9), ("push", 5), ("wave\x1b", 21.2)]:
        board.add({"label": label, "time": time, "confidence": 1.0, "radars": ["left"]})
    assert board.finish() == "1 of 4 named correctly (25.0%); 1 wrong, 2 missed, 2 extra."
    output = capsys.readouterr().out
    remarks = [line[38:44].strip() for line in output.splitlines()]
    assert remarks == ["right", "extra", "extra", "missed", "wrong", "missed"]
    assert "wave\\x1b" in output


@pytest.fixture
def scratch(tmp_path):
    (tmp_path / "scratch").mkdir()
    return tmp_path / "scratch"


@pytest.fixture
def demo(spawn, scratch):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    environment = os.environ | {"TMPDIR": str(scratch)}
    return lambda *arguments: spawn("quorad", "demo", *arguments, env=environment, **pipes)


@pytest.fixture(scope="module")
def few_takes(room_dataset, tmp_path_factory):
    dataset = load_dataset(room_dataset)
    some = dataset.subset(
        n for n, t in enumerate(dataset.takes[:90]) if t.label in ("push", "clap")
    )
    some = dataclasses.replace(some, classes=("clap", "push"))
    return save_takes(some, tmp_path_factory.mktemp("few") / "takes")


def test_the_simulated_demo_names_the_gestures(demo, scratch):
    process = demo("--speed", 0, "--json")
    output, errors = process.communicate()
    assert process.returncode == 0, errors
    decisions = [json.loads(line) for line in output.splitlines()]
    assert sum(d["label"] == d["truth"] for d in decisions) >= 0.95 * max(42, len(decisions))
    assert not any(scratch.iterdir())


def test_what_the_demo_keeps_evaluates_to_its_decisions(demo, few_takes, tmp_path):
    kept = tmp_path / "kept"
    output, errors = demo(few_takes, "--speed", 0, "--json", "--keep", kept).communicate()
    [path] = kept.glob("test*")
    test = load_dataset(path)
    verdicts = [outcome.verdict for outcome in judge_takes(load_model(kept / "model.quorad"), test)]
    expected = [(v.label, take.label) for v, take in zip(verdicts, test.takes, strict=True)]
    decisions = [json.loads(line) for line in output.splitlines()]
    assert [(d["label"], d["truth"]) for d in decisions] == expected, errors

    again = demo(few_takes, "--keep", kept)
    assert "already exists" in again.communicate()[1]
    assert again.returncode == 2


def test_the_demo_has_a_page_with_each_radars_spectrogram(demo):
    process = demo("--speed", 3)
    line = next(line for line in process.stdout if "live at" in line)
    [url] = re.findall(r"http://127\.0\.0\.1:\d+/", line)
    wait_until(lambda: fetch(url)[1].count("data:image/png") == 3, "three spectrograms")
    process.terminate()
    process.communicate()


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL", "a dead child"])
def test_the_demo_leaves_nothing_behind(demo, few_takes, scratch, ending):
    process = demo(few_takes, "--speed", 0.01, "--json")
    assert process.stdout.readline(), process.stderr.read()
    children = psutil.Process(process.pid).children(recursive=True)
    [fusion] = [child for child in children if "quorad_fusion" in child.cmdline()]
    if ending == "a dead child":
        fusion.kill()
    else:
        process.send_signal(getattr(signal, ending))
    errors = process.communicate(timeout=PATIENCE)[1]
    wait_until(lambda: all(map(is_gone, children)), "the children to end")
    assert process.returncode != 0
    assert "Traceback" not in errors
    assert ("the fusion service was killed" in errors) == (ending == "a dead child")
    assert not any(scratch.iterdir())
