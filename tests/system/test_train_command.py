import json
import shutil
import subprocess
import sys

import pytest

from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.simulation import Room, Scene, takes, write_scene, write_takes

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
    report = tmp_path / "report.html"
    result = quorad(
        "train", folder, "-o", tmp_path / "m", "--bits", 6, "--report", report, "--json"
    )
    trained = json.loads(result.stdout)
    assert "Validating, by person: 3 of 3\n" in result.stderr
    assert "\x1b" not in result.stderr
    assert "Too few takes" in trained["advice"][0]
    assert trained["spread"]["lowest"] <= trained["accuracy"] <= trained["spread"]["highest"]
    assert "Spectrograms" in report.read_text()
    # An old report may be replaced, so the complaint is about the data set.
    assert (
        "no such file"
        in quorad("train", tmp_path / "x", "-o", tmp_path / "m", "--report", report).stderr
    )
    assert trained.keys() >= KEYS
    assert trained["left_out"] == "person"
    assert sum(trained["bits"].values()) == 6
    evaluated = json.loads(quorad("evaluate", tmp_path / "m", folder, "--json").stdout)
    assert evaluated.keys() >= KEYS
    assert evaluated["confusion"] == [[9, 0, 0], [0, 9, 0]]
    assert evaluated["stream"] is None
    assert "100.0%" in quorad("evaluate", tmp_path / "m", folder).stdout


def test_train_says_what_a_limit_on_size_costs(folder, tmp_path):
    result = quorad("train", folder, "-o", tmp_path / "m", "--max-model-kb", 6, "--json")
    trained = json.loads(result.stdout)
    limited, free = trained["size_limit"]["with"], trained["size_limit"]["without"]
    assert max(limited["bytes"].values()) <= 6 * 1024 < max(free["bytes"].values())
    assert limited["accuracy"] == trained["accuracy"]
    assert free["accuracy"] > 0.5


def test_train_never_overwrites_a_recording(folder):
    recording = next(folder.rglob("*.sigmf-data"))
    before = recording.read_bytes()
    result = quorad("train", folder, "-o", recording)
    assert result.returncode == 2
    assert "is not a model" in result.stderr
    assert recording.read_bytes() == before


def test_a_report_replaces_nothing_else(folder, tmp_path):
    (tmp_path / "notes.html").write_text("<!doctype html>\n<p>notes")
    model = tmp_path / "m"
    for path in next(folder.rglob("*.sigmf-data")), tmp_path / "notes.html", folder, model:
        result = quorad("train", folder, "-o", model, "--report", path)
        assert result.returncode == 2
        assert result.stderr.startswith(f"Error: {path}")  # and no training came first


def test_evaluate_scores_a_stream(room_model, tmp_path):
    quorad("simulate", tmp_path / "s", "--continuous", 40, "--seed", 2)
    with (tmp_path / "s/labels.csv").open("a") as labels:
        labels.write("radar1.sigmf-meta,push,radar1,never made,,1,2\n")
    stream = json.loads(quorad("evaluate", room_model, tmp_path / "s", "--json").stdout)["stream"]
    assert stream["motions"] == len(load_dataset(tmp_path / "s").takes)
    assert stream["misses"] == 1
    assert stream["misses_per_hour"] == pytest.approx(90)
    assert stream["right"] > 0.6


def test_evaluate_scores_an_empty_room(room_model, tmp_path):
    room = Room.spread_out()
    write_scene(tmp_path, Scene.from_labels(room, None, [], duration=36))
    rows = "".join(f"{name}.sigmf-meta,(Empty),{name},night\n" for name in room.names)
    (tmp_path / "labels.csv").write_text(f"file,label,radar,take\n{rows}")
    stream = json.loads(quorad("evaluate", room_model, tmp_path, "--json").stdout)["stream"]
    assert (stream["motions"], stream["right"], stream["false_alarms_per_hour"]) == (0, None, 0)
    assert stream["background_hours"] == pytest.approx(0.01)
    assert "false alarms" in quorad("evaluate", room_model, tmp_path).stdout
    (tmp_path / "labels.csv").write_text("file,label,start,stop\nradar1.sigmf-meta,(empty),1,2\n")
    with pytest.raises(InputError, match="whole recording"):
        load_dataset(tmp_path)


def test_a_model_that_is_replaced_is_kept(folder, room_model, tmp_path):
    path = shutil.copy(room_model, tmp_path / "room.quorad")
    (tmp_path / "room.1.quorad").write_text("an older one")
    result = quorad("train", folder, "-o", path, "--json")
    kept = tmp_path / "room.2.quorad"
    assert json.loads(result.stdout)["replaced"] == str(kept)
    assert f"as {kept}" in result.stderr
    assert kept.read_bytes() == room_model.read_bytes() != path.read_bytes()
