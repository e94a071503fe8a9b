"""Range radars and streams of frames, through real agents, a broker and fusion."""

import csv
import itertools
import json
import os
import subprocess
import sys
import threading
import time

import numpy as np
import pytest

from bench.frame_streams import parrad_fifths, write_streams
from brokers import PATIENCE, wait_until
from capture_rig import rig  # noqa: F401
from frame_scenes import BINS, RATE, stream
from places import DATA, real
from quorad import simulation, spectrogram
from quorad.datasets import load_dataset
from quorad.evaluation.scores import score_sessions
from quorad.listening import decide_recordings
from quorad.matching import Matcher
from quorad.recordings import ReadOptions
from quorad.training import train
from quorad.wall.simulation.person import people_of
from quorad.wall.simulation.scene import write_scenes
from test_services import start_site, without_id  # noqa: F401

# ruff: noqa: F811


def quorad(*arguments):
    command = [sys.executable, "-m", "quorad", *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=5 * PATIENCE)
    assert done.returncode == 0, done.stderr
    return done


def offline(model, session):
    return [without_id(d.fields()) for d in decide_recordings(model, session.recordings)]


def test_the_demo_names_a_scene_behind_a_wall():
    lines = [json.loads(line) for line in quorad("demo", "--wall", "--json").stdout.splitlines()]
    assert sum(line["label"] == line["truth"] for line in lines) >= 0.8 * len(lines) >= 20
    assert ["radar0", "radar1"] in [line["radars"] for line in lines]


def test_a_model_of_wall_train_hears_a_file_and_a_pipe_of_sweeps(tmp_path, mosquitto, start_site):
    quorad("wall", "simulate", tmp_path / "takes.npz", "--takes", 3, "--people", 3, "--wall", 0.12)
    quorad("wall", "train", tmp_path / "takes.npz", "-o", tmp_path / "model", "--max-range", 6)
    write_scenes(tmp_path / "scene", people_of([1.7], 1, 1), 120, 0.12, 1)
    path = tmp_path / "scene/170cm-radar0.npz"
    lines = quorad("classify", tmp_path / "model", path, "--json").stdout.splitlines()
    expected = [without_id(json.loads(line)) for line in lines]
    assert len(expected) >= 10
    np.load(path)["sweeps"].tofile(tmp_path / "raw")
    site = start_site(mosquitto.url, tmp_path / "model")
    site.fusion()
    with (tmp_path / "raw").open("rb") as raw:
        assert (
            site.decisions_after([site.agent("radar0", "-", "--speed", 0, stdin=raw)]) == expected
        )
    assert site.decisions_after([site.agent("radar0", path, "--speed", 0)]) == 2 * expected


@real
def test_two_agents_decide_a_real_session_as_evaluate_does(tmp_path, mosquitto, start_site):
    (*fifths, last), rate = parrad_fifths(DATA)
    reading = ReadOptions(kind="maps", rate=rate)
    model = train(load_dataset(write_streams(tmp_path / "takes", fifths, rate), reading))
    model.save(tmp_path / "model")
    new = load_dataset(write_streams(tmp_path / "new", [last], rate), reading)
    assert model.stride and score_sessions(model, new)["right"] > 0.7
    site = start_site(mosquitto.url, tmp_path / "model")
    site.fusion()
    files = new.sessions[0].recordings.items()
    agents = [site.agent(name, own.path, "--speed", 0, "--previews") for name, own in files]
    assert site.decisions_after(agents) == offline(model, new.sessions[0])


def test_live_windows_are_decided_and_their_motions_kept(tmp_path, mosquitto, start_site, rig):
    def chained(seed, count=12):
        return stream(seed, count, (0, 0), 2.5, radars=2)

    takes = write_streams(tmp_path / "takes", map(chained, range(3)), RATE)
    quorad("train", takes, "-o", tmp_path / "model", "--kind", "maps", "--rate", RATE)
    site = start_site(mosquitto.url, tmp_path / "model")
    site.fusion("--state", tmp_path / "hub")
    agents = []
    for number, frames in enumerate(chained(9, 3).frames):
        np.save(path := tmp_path / f"{number}.npy", np.concatenate([frames, *[frames[:60]] * 20]))
        keeping = "--state", tmp_path / f"state{number}", "--keep-motions", 1
        agents.append(site.agent(f"radar{number}", path, *keeping))
    wait_until(lambda: len(site.observer.payloads("decision")) >= 3, "three decisions")
    decisions = site.observer.json("decision")[:3]
    assert [(d["label"], len(d["radars"])) for d in decisions] == [
        ("rise", 2),
        ("sink", 2),
        ("high", 2),
    ]
    status, _, errors = rig.run(
        "record", tmp_path / "new", "--decision", decisions[1]["id"], "--label", "sink"
    )
    assert status == 0, errors
    [take] = load_dataset(tmp_path / "new").takes
    assert sorted(take.clips) == ["radar0", "radar1"]
    assert take.clips["radar0"].seconds == pytest.approx(2.7, abs=0.3)


def test_a_site_mixes_a_cw_radar_and_one_of_frames(tmp_path, mosquitto, start_site):
    """The frames are another radar's spectrogram, as a module that does its own FFT gives them."""

    def scene(name, seed):
        rng, room = np.random.default_rng(seed), simulation.Room.spread_out(2)
        labels = ["push", "clap", "wave"] * 5
        made = simulation.Scene.from_labels(room, simulation.Person.random(rng), labels, seed=seed)
        simulation.write_scene(folder := tmp_path / name / str(seed), made)
        iq = made.render()["radar2"]
        frames = np.fft.fftshift(spectrogram(np.diff(iq), 200, 50), 1)[:, 76:124]
        np.save(folder / "radar2.npy", frames)
        return [
            (f"{seed}/{radar}.{suffix}", label, radar, f"t{seed}-{take}", f"p{seed}", start, stop)
            for take, (label, start, stop) in enumerate(made.script)
            for radar, suffix in (("radar1", "sigmf-meta"), ("radar2", "npy"))
        ]

    for name, seeds in ("takes", range(3)), ("new", [7]):
        rows = [row for seed in seeds for row in scene(name, seed)]
        with (tmp_path / name / "labels.csv").open("w") as file:
            csv.writer(file).writerows(
                [("file", "label", "radar", "take", "person", "start", "stop"), *rows]
            )
    quorad("train", tmp_path / "takes", "-o", tmp_path / "model", "--kind", "maps", "--rate", 40)
    scores = json.loads(quorad("evaluate", tmp_path / "model", tmp_path / "new", "--json").stdout)
    assert scores["stream"]["right"] > 0.85 and min(scores["radars"].values()) > 0.6
    site = start_site(mosquitto.url, tmp_path / "model")
    site.fusion()
    agents = [
        site.agent(radar, tmp_path / "new" / file, "--speed", 0) for file, _, radar, *_ in rows[:2]
    ]
    decisions, matcher = site.decisions_after(agents), Matcher([(r[1], *r[5:]) for r in rows[::2]])
    right = [d for d in decisions if rows[::2][matcher.add(d["label"], d["time"])][1] == d["label"]]
    assert len(right) >= 13 and sum(len(d["radars"]) == 2 for d in right) >= 12


def test_scope_and_record_take_frames_from_a_pipe(tmp_path, mosquitto, spawn, rig):
    options = "--kind", "maps", "--rate", RATE, "--shape", f"2,{BINS}", "--captures"
    own = "--radar", "wall", "--source", "-", "--broker", mosquitto.url, *options
    agent, moving, over = spawn("quorad_edge", *own, stdin=subprocess.PIPE), [], threading.Event()

    def feed():
        rng, began = np.random.default_rng(0), time.monotonic()
        for number in itertools.count():
            if over.wait(began + number / RATE - time.monotonic()):
                return
            frame = rng.uniform(1, 2, (2, BINS)).astype(np.float32)
            frame[:, 5:9] += 50 * any(0.2 < time.monotonic() - at < 0.9 for at in moving)
            os.write(agent.stdin.fileno(), frame.tobytes())

    def act(event, _):
        if event["event"] == "go":
            moving.append(time.monotonic())

    (feeder := threading.Thread(target=feed)).start()
    rig.callback(feeder.join)
    rig.callback(over.set)
    wait_until(
        lambda: any(
            e["radars"]["wall"].get("clipping") is False for e in rig.run("scope", "--count", 1)[1]
        ),
        "frames",
    )
    takes = "--labels", "push", "--person", "p1", "--seconds", 1.5, "--countdown", 2, "--repeats", 2
    status, _, errors = rig.run("record", tmp_path / "takes", *takes, on_event=act)
    assert status == 0, errors
    clips = [take.clips["wall"] for take in load_dataset(tmp_path / "takes").takes]
    assert [(clip.values.shape, clip.rate) for clip in clips] == [((2, 40, BINS), RATE)] * 2
    assert all(clip.values[0, :, 6].max() > 50 > clip.values[0, :, 12].max() for clip in clips)
    [reading] = rig.run("scope", "--count", 1)[1]
    assert reading["radars"]["wall"]["motion_snr"] > 20
    assert (
        "frames of 2 x 24 values" in quorad("scope", "--count", 1, "--broker", mosquitto.url).stdout
    )
