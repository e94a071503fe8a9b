"""The through-wall networks, their bound, our method in fusion, and the reproduction."""

import json
import math
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from brokers import PATIENCE
from quorad.cli import evaluate as site_evaluate
from quorad.cli import wall as wall_group
from quorad.datasets import load_dataset, save_takes
from quorad.errors import InputError
from quorad.model.container import read_container, write_container
from quorad.reproductions import through_wall
from quorad.wall import methods
from quorad.wall.bound import bound
from quorad.wall.network import Examples, fit_network
from quorad.wall.reading import read_maps
from quorad.wall.scores import dataset_of, validate
from quorad.wall.simulation import ACTIVITIES, simulate
from test_services import Running

CHOSEN = (ACTIVITIES[1], ACTIVITIES[7], ACTIVITIES[11])


def wall(*arguments):
    result = CliRunner().invoke(wall_group.command, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def wall_json(*arguments):
    return [json.loads(line) for line in wall(*arguments, "--json").splitlines()]


def write_sweeps(path, repeats, height, seed):
    rng, labels = np.random.default_rng(seed), list(CHOSEN) * repeats
    takes = [simulate(label, height, rng) for label in labels]
    _, frequencies, rate = takes[0]
    sweeps = np.array([take.values for take in takes])
    np.savez(path, sweeps=sweeps, frequencies=frequencies, sweep_rate=rate, label=labels)
    return path


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wall")
    wall("maps", write_sweeps(folder / "tall.npz", 12, 1.8, 0), "-o", folder / "maps.npz")
    write_sweeps(folder / "short.npz", 3, 1.7, 1)
    for method in methods.METHODS:
        [scores] = wall_json(
            "train", folder / "maps.npz", "-o", folder / method, "--method", method
        )
        assert scores["method"] == method and 0 < scores["takes"] < 12
    return folder


def corners(count, classes, seed):
    labels = np.arange(count) % classes
    inputs = np.random.default_rng(seed).normal(size=(count, 180)).astype(np.float32)
    inputs[:, :60] += 2 * labels[:, None]
    return Examples(inputs, labels)


@pytest.mark.parametrize("classes", ["ab", "abc"])
def test_a_network_learns_and_survives_its_file(classes, tmp_path):
    checks = []
    taught, fresh = corners(330, len(classes), 0), corners(90, len(classes), 1)
    network = fit_network("corners", classes, taught, 0, lambda done, *_: checks.append(done))
    assert checks[:3] == [10, 11, 21] and checks[-1] == 20 * 11
    assert network.score(fresh).accuracy > 0.95
    network.save(tmp_path / "net")
    loaded = methods.load(tmp_path / "net")
    assert np.allclose(loaded.probabilities(fresh.inputs), network.probabilities(fresh.inputs))


def test_the_bound_is_equation_17():
    weights = [np.eye(5, 2) * [3, 1], 2 * np.eye(2), np.eye(2)]
    growth = (1 + 20 / 10) * (1 + 20 / 8) * (1 + 20 / 2) - 1
    inner = 3 * 2 * 1 + math.sqrt((2 * 5 * 3**2) ** 3 * growth)
    expected = math.sqrt((16**2 + 12 * 16 * 100 * math.sqrt(2 * 4) * inner) / (2 * 100 * 0.05))
    assert bound(weights, takes=100, classes=4) == pytest.approx(expected)


@pytest.mark.parametrize("method", methods.METHODS)
def test_evaluate_and_classify_agree_on_a_new_person(folder, method):
    files = folder / method, folder / "short.npz"
    [scores], lines = wall_json("evaluate", *files), wall_json("classify", *files)
    right = [line["label"] == label for line, label in zip(lines, CHOSEN * 3, strict=True)]
    assert scores["accuracy"] == pytest.approx(np.mean(right))
    assert scores["accuracy"] > (0.7 if method == "quorad" else 1 / 3)
    if method != "quorad":
        assert scores["bound"] > scores["gap"] > 0
        assert "times the gap" in wall("evaluate", *files)


def test_a_through_wall_radar_votes_in_fusion(folder, mosquitto, spawn, observe):
    site = Running(spawn, observe(mosquitto.url), mosquitto.url, folder / "quorad")
    agent = site.agent(methods.RADAR, folder / "short.npz", "--speed", 0)
    site.fusion()
    decided = [(d["label"], d["confidence"]) for d in site.decisions_after([agent])]
    lines = wall_json("classify", folder / "quorad", folder / "short.npz")
    assert decided == [(line["label"], pytest.approx(line["confidence"])) for line in lines]


def test_unlabelled_sweeps_can_be_voted_on_but_not_scored(folder, tmp_path):
    with np.load(folder / "short.npz") as arrays:
        np.savez(tmp_path / "bare.npz", **{key: arrays[key] for key in arrays if key != "label"})
    assert [take.label for take in load_dataset(tmp_path / "bare.npz").takes] == ["unknown"] * 9
    with pytest.raises(InputError, match="has no labels"):
        wall("evaluate", folder / "quorad", tmp_path / "bare.npz")


@pytest.mark.parametrize("method", ["corners", "quorad"])
def test_validation_leaves_a_person_out_and_accepts_unknown_takes(folder, method):
    takes = read_maps(folder / "maps.npz")._replace(
        labels=np.arange(36) % 3,
        class_names=("x", "y", "unknown"),
        people=("a",) * 18 + ("b",) * 18,
    )
    scores = validate(method, dataset_of(folder, takes, method), seed=0)
    assert (scores["left_out"], scores["takes"], scores["classes"]) == ("person", 12, ("x", "y"))


def changed(source, target, **changes):
    with np.load(source) as arrays:
        np.savez(target, **{k: changes.get(k, lambda same: same)(arrays[k]) for k in arrays})
    return target


def test_takes_labelled_unknown_are_mapped_trained_on_and_not_scored(folder, tmp_path):
    path = changed(folder / "short.npz", tmp_path / "a.npz", label=lambda x: ["Unknown", *x[1:]])
    wall("maps", path, "-o", tmp_path / "maps.npz")
    saved = load_dataset(tmp_path / "maps.npz")
    assert saved.takes[0].label == "unknown" and set(saved.classes) == set(CHOSEN)
    wall("train", tmp_path / "maps.npz", "-o", tmp_path / "model")
    [scores] = wall_json("evaluate", folder / "corners", path)
    assert (scores["takes"], scores["untrained_takes"]) == (8, 1)


@pytest.mark.parametrize("method", methods.METHODS)
def test_maps_of_another_span_are_refused(folder, method, tmp_path):
    model, short = folder / method, folder / "short.npz"
    with pytest.raises(InputError, match=r"range ends at 3 m, not .*Doppler ends at 9 Hz, not"):
        wall("classify", model, short, "--max-range", 3, "--max-doppler", 9)
    higher = changed(short, tmp_path / "higher.npz", frequencies=lambda hz: hz + 1e9)
    with pytest.raises(InputError, match="the band is"):
        wall("evaluate", model, higher)


def test_a_site_refuses_another_span_too(folder, mosquitto, tmp_path):
    brief = changed(folder / "short.npz", tmp_path / "brief.npz", sweeps=lambda x: x[:, :64])
    model = folder / "quorad"
    edge = "--model", model, "--radar", methods.RADAR, "--broker", mosquitto.url, "--source"
    for arguments in ("quorad", "evaluate", model), ("quorad_edge", *edge):
        command = [sys.executable, "-m", *arguments, brief]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
        assert done.returncode == 2 and "a take lasts" in done.stderr


def test_saved_takes_keep_their_span(folder, tmp_path):
    saved = load_dataset(save_takes(load_dataset(folder / "maps.npz"), tmp_path / "again"))
    assert saved.span(methods.RADAR) == read_maps(folder / "maps.npz").span


def test_the_wrong_kind_of_model_is_refused(folder, room_model, tmp_path):
    with pytest.raises(InputError, match="casts no votes"):
        arguments = [str(folder / "corners"), str(folder / "short.npz")]
        CliRunner().invoke(site_evaluate.command, arguments, catch_exceptions=False)
    with pytest.raises(InputError, match="a model of a site"):
        wall("classify", room_model, folder / "short.npz")
    with pytest.raises(InputError, match="--method corners, not maps"):
        wall("evaluate", folder / "corners", folder / "short.npz", "--method", "maps")
    with pytest.raises(InputError, match="is not a model"):
        wall("train", folder / "maps.npz", "-o", folder / "short.npz")
    fields, arrays = read_container(folder / "corners")
    write_container(tmp_path / "odd", fields | {"method": "maps"}, arrays)
    with pytest.raises(InputError, match="layers do not fit"):
        methods.load(tmp_path / "odd")


def test_the_split_is_the_papers_and_differs_by_seed():
    heights, labels = np.repeat(through_wall.HEIGHTS, (4000, 400, 400)), np.arange(4800) % 12
    first, second = (through_wall.split(labels, heights, seed) for seed in (0, 1))
    assert [len(rows) for rows in first.values()] == [3200, 800, 400, 400]
    assert len(set(np.concatenate(list(first.values())))) == 4800
    assert set(heights[first["training"]]) == {1.8}
    assert np.ptp(np.bincount(labels[first["validation"]])) <= 1
    assert set(first["validation"]) != set(second["validation"])


def test_the_quick_reproduction(tmp_path):
    options = ["--quick", "--seeds", "1", "--json", "-o", tmp_path]
    command = [sys.executable, "-m", "quorad", "reproduce", "through-wall", *options]
    done = subprocess.run(command, capture_output=True, text=True, timeout=10 * PATIENCE)
    assert done.returncode == 0, done.stderr
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert [line["method"] for line in lines] == ["maps", "corners", "quorad"]
    for line in lines:
        assert line["data"] == "simulated, quick size"
        assert all(0 <= line[name] <= 1 for name in ("validation", "test_170", "test_160"))
    assert lines[-1]["validation"] > 2 / 12
    assert "Runs done: 3 of 3" in done.stderr
    assert sorted(path.suffix for path in tmp_path.iterdir()) == [".csv", ".png", ".png"]
