"""Real agents and a real fusion service, through real brokers."""

import json
import random
import signal
import subprocess
import time

import numpy as np
import pytest

from brokers import PATIENCE, wait_until
from quorad import simulation
from quorad.datasets import load_dataset
from quorad.evaluation.scores import judge_takes
from quorad.listening import decide_recordings
from quorad.model import load_model
from quorad.recordings import open_recording


@pytest.fixture(scope="module")
def scene(room_dataset, tmp_path_factory):
    """A folder of continuous recordings, with one of each trained gesture."""
    dataset = load_dataset(room_dataset)
    room = simulation.Room.spread_out(len(dataset.radars))
    person = simulation.Person.random(np.random.default_rng(5))
    folder = tmp_path_factory.mktemp("scene")
    scene = simulation.Scene.from_labels(room, person, dataset.classes, 1.5, lead=3.0)
    simulation.write_scene(folder, scene)
    return folder


def without_id(decision):
    assert decision.pop("id")
    return decision


class Running:
    """A site on one broker."""

    def __init__(self, spawn, observer, url, model_path):
        self.model = load_model(model_path)
        self.observer = observer
        self._spawn = spawn
        self._shared = ("--model", model_path, "--broker", url)

    def fusion(self, *arguments, **options):
        return self._spawn("quorad_fusion", *self._shared, *arguments, **options)

    def agent(self, radar, source, *arguments, **options):
        own = ("--radar", radar, "--source", source, "--wait", PATIENCE)
        return self._spawn("quorad_edge", *self._shared, *own, *arguments, **options)

    def states(self):
        radars = self.observer.latest("fusion/status").get("radars", {})
        return {name: radar["state"] for name, radar in radars.items()}

    def decisions_after(self, agents):
        assert [agent.wait(PATIENCE) for agent in agents] == [0] * len(agents)

        def all_heard():
            status = self.observer.latest("fusion/status")
            gone = [r["state"] for r in status["radars"].values()] == ["offline"] * len(agents)
            return gone and len(self.observer.payloads("decision")) == status["decisions"]

        self.observer.sync()
        wait_until(all_heard, "the last decision")
        return [without_id(decision) for decision in self.observer.json("decision")]


@pytest.fixture
def start_site(spawn, observe):
    return lambda url, model_path: Running(spawn, observe(url), url, model_path)


def recorded_decisions(model, scene):
    [session] = load_dataset(scene).sessions
    decisions = [
        without_id(decision.fields()) for decision in decide_recordings(model, session.recordings)
    ]
    assert decisions
    return decisions


@pytest.fixture(scope="module", params=["votes", "vectors"])
def either_model(request, room_dataset, room_model, tmp_path_factory):
    if request.param == "votes":
        return room_model
    from quorad.training import TrainSettings, train

    path = tmp_path_factory.mktemp("vectors") / "room.quorad"
    train(load_dataset(room_dataset), TrainSettings(strategy="vectors")).save(path)
    return path


def test_takes_are_decided_as_evaluate_does(start_site, broker_url, either_model, room_dataset):
    site = start_site(broker_url, either_model)
    agents = [site.agent(name, room_dataset, "--speed", 0) for name in site.model.voters]
    site.fusion()
    decisions = site.decisions_after(agents)
    verdicts = [outcome.verdict for outcome in judge_takes(site.model, load_dataset(room_dataset))]
    expected = [(n, v.label, pytest.approx(v.confidence)) for n, v in enumerate(verdicts)]
    assert [(d["take"], d["label"], d["confidence"]) for d in decisions] == expected
    assert site.observer.latest("fusion/status")["rejected"] == {}


def test_replays_at_any_pace_are_decided_as_classify_does(
    start_site, broker_url, room_model, scene
):
    site = start_site(broker_url, room_model)
    fusion = site.fusion("--json", stdout=subprocess.PIPE)
    expected = recorded_decisions(site.model, scene)
    for replays, speeds in enumerate([(0, 0, 0), (30, 0, 100)], 1):
        agents = [
            site.agent(name, scene / f"{name}.sigmf-meta", "--speed", speed)
            for name, speed in zip(site.model.voters, speeds, strict=False)
        ]
        assert site.decisions_after(agents) == replays * expected
    fusion.terminate()
    assert [
        without_id(json.loads(line)) for line in fusion.communicate()[0].splitlines()
    ] == 2 * expected
    assert fusion.returncode == 0
    wait_until(lambda: not site.observer.latest("fusion/status")["online"], "its farewell")


def test_files_on_standard_input_are_replayed(start_site, mosquitto, room_model, scene):
    site = start_site(mosquitto.url, room_model)
    site.fusion()
    agents = []
    for name in site.model.voters:
        rate = open_recording(scene / f"{name}.sigmf-meta").rate
        with (scene / f"{name}.sigmf-data").open("rb") as file:
            agents.append(site.agent(name, "-", "--rate", rate, "--format", "cf32_le", stdin=file))
    assert site.decisions_after(agents) == recorded_decisions(site.model, scene)


def test_recordings_in_real_time_play_in_step(start_site, mosquitto, room_model, scene, tmp_path):
    site = start_site(mosquitto.url, room_model)
    site.fusion()
    first = load_dataset(scene).sessions[0].motions[0]
    agents = []
    for name in site.model.voters:
        recording = open_recording(scene / f"{name}.sigmf-meta")
        path = tmp_path / f"{name}.npy"
        np.save(path, recording.read(0, round((first.stop + 1.4) * recording.rate)))
        began = time.time()
        agents.append(site.agent(name, path, "--rate", recording.rate))
        wait_until(lambda name=name: name in site.states(), "the agent")
    [decision] = site.decisions_after(agents)
    assert decision["label"] == first.label
    assert began + first.start < decision["time"] < time.time()


def test_a_live_pipe_is_heard_after_junk_and_a_broker_restart(
    start_site, mosquitto, room_model, scene
):
    site = start_site(mosquitto.url, room_model)
    name = site.model.voters[0]
    recording = open_recording(scene / f"{name}.sigmf-meta")
    site.fusion()
    raw = ("--rate", recording.rate, "--format", "cf32_le")
    agent = site.agent(name, "-", *raw, stdin=subprocess.PIPE)
    wait_until(lambda: site.states() == {name: "faulty"}, "a radar with no samples")
    rng = random.Random(0)
    for kind in ["vote", "vector", "status"] * 100:
        site.observer.link.publish(f"quorad/default/radar/{name}/{kind}", rng.randbytes(4))
    wait_until(lambda: b"malformed" in site.observer.payloads("fusion/status")[-1], "the count")
    mosquitto.stop()
    site.observer.messages.clear()
    mosquitto.start()
    wait_until(lambda: site.states() == {name: "faulty"}, "the services to return")

    listener = site.model.radar(name).listen(recording.rate)
    first = listener.feed(recording.read())[0]
    samples = recording.read(0, round((first.emitted + 0.2) * recording.rate))
    step = round(0.05 * recording.rate)
    began = time.time()
    for start in range(0, len(samples), step):
        time.sleep(max(0, began + (start + step) / recording.rate - time.time()))
        agent.stdin.write(samples[start : start + step].tobytes())
        agent.stdin.flush()
    [decision] = wait_until(lambda: site.observer.json("decision"), "a decision")
    assert decision["radars"] == [name]
    assert began < decision["time"] < time.time()

    agent.send_signal(signal.SIGINT)
    assert agent.wait(PATIENCE) == 0
    wait_until(lambda: site.states() == {name: "offline"}, "its farewell")


def test_a_killed_agent_goes_offline_by_its_will(start_site, broker_url, room_model, room_dataset):
    site = start_site(broker_url, room_model)
    name = site.model.voters[0]
    agent = site.agent(name, room_dataset)
    wait_until(lambda: site.observer.latest(f"{name}/status").get("waiting"), "the agent")
    agent.kill()
    wait_until(lambda: not site.observer.latest(f"{name}/status")["online"], "its will")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--radar", "nobody", "--source", "-", "--rate", "2000", "--format", "cf32_le"], "nobody"),
        (["--source", "-"], "--rate"),
        (["--source", "missing.wav"], "missing.wav"),
        (["--source", "-", "--rate", "2000", "--format", "ri16_le"], "standard input"),
    ],
)
def test_bad_input_ends_the_agent(spawn, idle_mosquitto, room_model, arguments, cause):
    usual = ["--model", room_model, "--radar", load_model(room_model).voters[0]]
    usual += ["--broker", idle_mosquitto.url]
    agent = spawn("quorad_edge", *usual, *arguments, stderr=subprocess.PIPE, text=True)
    [message] = agent.communicate()[1].splitlines()
    assert agent.returncode == 2
    assert cause in message
