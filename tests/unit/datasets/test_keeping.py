"""Data sets through a save, a spreadsheet, an interruption, and past the limits."""

import csv
import resource
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import scipy.io

from quorad import simulation
from quorad.datasets import load_dataset, save_takes
from quorad.datasets.days import day_spellings
from quorad.errors import InputError
from quorad.limits import REST_MARGIN
from quorad.tools.capture.folder import TakeFolder

ROOM = simulation.Room.spread_out(2)


@pytest.fixture
def scene(tmp_path):
    made = simulation.Scene.from_labels(ROOM, simulation.Person(), ["push", "clap", "push"])
    simulation.write_scene(tmp_path / "scene", made)
    return load_dataset(tmp_path / "scene")


@pytest.mark.parametrize("chosen", [[0, 1, 2], [1]])
def test_saving_keeps_the_rest_around_motions(scene, tmp_path, chosen):
    saved = load_dataset(save_takes(scene.subset(chosen), tmp_path / "saved"))
    for number, take in zip(chosen, saved.takes, strict=True):
        for radar, clip in scene.takes[number].clips.items():
            for margin in (0, REST_MARGIN):
                np.testing.assert_array_equal(take.clips[radar].read(margin), clip.read(margin))
    if len(chosen) == len(scene.takes):
        assert saved.sessions[0].motions == scene.sessions[0].motions


def test_cells_that_we_write_are_no_formulas(scene, tmp_path):
    names = ["=1+1", "-5 cm", "'@home"]
    takes = [
        replace(t, label=n, person=n, model_labelled=True)
        for t, n in zip(scene.takes, names, strict=True)
    ]
    path = save_takes(
        replace(scene, takes=tuple(takes), classes=tuple(names), sessions=()), tmp_path / "s"
    )
    with (path / "labels.csv").open() as file:
        assert not any(cell.startswith(tuple("=+-@")) for row in csv.reader(file) for cell in row)
    assert [(t.label, t.person, t.model_labelled) for t in load_dataset(path).takes] == [
        (n, n, True) for n in names
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "respelt", ["1/5/2027", "05/01/2027", "05.01.27", "5-Jan-27", "2027/1/5 0:00", "46392"]
)
def test_a_date_that_a_spreadsheet_respelt_is_the_same_day(tmp_path, respelt, encoding):
    sheet = f"file\tlabel\tradar\ttake\tperson\tday\na.wav\tpush\tleft\t1\tp1\t{respelt}\n"
    (tmp_path / "labels.csv").write_text(sheet, encoding)
    with TakeFolder(tmp_path) as folder:
        assert folder.counts("p1", "2027-01-05") == {"push": 1}
        assert not folder.counts("p1", "2027-01-06")


def test_the_other_dates_settle_the_order_of_day_and_month():
    assert day_spellings(["1/5/2027", "13/5/2027", "2027-01-05"])["1/5/2027"] == "1/5/2027"
    assert len(set(day_spellings(["1/5/2027", "5/1/2027", "2027-01-05"]).values())) > 1


def test_a_killed_simulation_leaves_nothing_to_train_on_or_in_the_way(tmp_path):
    script = f"""
import os, pathlib
from quorad import simulation as s
def killed(takes):
    yield from takes
    os._exit(0)
room = s.Room.spread_out(1)
s.write_takes(pathlib.Path({str(tmp_path)!r}), room, killed(s.takes(room, people=1, repeats=1)))
"""
    subprocess.run([sys.executable, "-c", script], check=True)
    with pytest.raises(InputError, match="no takes"):
        load_dataset(tmp_path)
    simulation.write_takes(tmp_path, ROOM, simulation.takes(ROOM, ["push"], 1, 1))
    assert sorted(path.name for path in tmp_path.iterdir()) == ["labels.csv", "push"]


def many_takes(path):
    iq = np.zeros((3_000_000, 3), "i1")
    np.savez_compressed(path := path / "a.npz", iq=iq, label=iq[:, 0], rate=1000)
    return path


def a_vast_field(path):
    scipy.io.savemat(
        path := path / "a.mat", {"run": {"x": np.zeros(40_000_000)}}, do_compression=True
    )
    return path


@pytest.mark.parametrize("make", [many_takes, a_vast_field])
def test_a_small_file_that_unpacks_to_too_much_is_refused_first(tmp_path, make):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (250 << 20, 250 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (10, 10))

    command = [sys.executable, "-m", "quorad", "inspect", make(tmp_path)]
    alone = {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(command, preexec_fn=cap, env=alone, capture_output=True, text=True)
    assert done.returncode == 2
    assert "limit" in done.stderr
