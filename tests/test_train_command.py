import json
import subprocess
import sys

import pytest

from quorad.simulation import Room, takes, write_takes

KEYS = {"accuracy", "unquantised", "radars", "bits", "confusion"}


def quorad(*arguments):
    command = [sys.executable, "-m", "quorad", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path, room = tmp_path_factory.mktemp("small") / "takes", Room.spread_out(2)
    write_takes(path, room, takes(room, ["push", "circle"], people=3, repeats=3))
    return path


def test_train_then_evaluate(folder, tmp_path):
    trained = json.loads(
        quorad("train", folder, "-o", tmp_path / "m", "--bits", 6, "--json").stdout
    )
    assert trained.keys() >= KEYS
    assert trained["left_out"] == "person"
    assert sum(trained["bits"].values()) == 6
    evaluated = json.loads(quorad("evaluate", tmp_path / "m", folder, "--json").stdout)
    assert evaluated.keys() >= KEYS
    assert evaluated["confusion"] == [[9, 0, 0], [0, 9, 0]]
    assert "100.0%" in quorad("evaluate", tmp_path / "m", folder).stdout


def test_train_never_overwrites_a_recording(folder):
    recording = next(folder.rglob("*.sigmf-data"))
    before = recording.read_bytes()
    result = quorad("train", folder, "-o", recording)
    assert result.returncode == 2
    assert "is not a model" in result.stderr
    assert recording.read_bytes() == before
