"""From three emulated radios with no model to a right decision."""

import json
import signal
import subprocess
import time

from brokers import PATIENCE, wait_until

LABELS = ("push", "clap", "circle")


def test_record_train_deploy_and_decide(emulator, mosquitto, observe, spawn, tmp_path):
    observer, broker = observe(mosquitto.url), ("--broker", mosquitto.url)
    takes, model = tmp_path / "takes", tmp_path / "room.quorad"
    names = [radio.name for radio in emulator.radios]

    def start_agents(*arguments):
        observer.messages.clear()
        agents = [spawn("quorad_edge", *broker, *r.arguments, *arguments) for r in emulator.radios]
        for name in names:
            wait_until(lambda n=name: observer.latest(f"{n}/status").get("fault") == "", name)
        return agents

    agents = start_agents("--captures")
    plan = ("--labels", ",".join(LABELS), "--repeats", 2, "--seconds", 2.2, "--countdown", 0)
    for person in (1, 2):
        emulator.change_person(person)
        who = ("--person", person, "--radars", ",".join(names))
        record = spawn(
            "quorad", "record", takes, *broker, *plan, *who, "--json", stdout=subprocess.PIPE
        )
        for event in map(json.loads, record.stdout):
            if event["event"] == "go":
                emulator.play(event["label"])
        assert record.wait(PATIENCE) == 0
    assert spawn("quorad", "train", takes, "-o", model).wait(PATIENCE) == 0
    for agent in agents:
        agent.send_signal(signal.SIGTERM)
        assert agent.wait(PATIENCE) == 0

    spawn("quorad_fusion", *broker, "--model", model)
    start_agents("--model", model)
    time.sleep(3)  # the detectors learn their floors
    # With four takes of a class, a new person's gesture may be unknown, but never another class.
    for person, allowed in ((2, ()), (3, ("unknown",))):
        emulator.change_person(person)
        time.sleep(1.5)
        for label in LABELS:
            before = len(observer.json("decision"))
            emulator.play(label)
            [decision] = wait_until(lambda n=before: observer.json("decision")[n:], label)
            assert decision["label"] in (label, *allowed) and decision["radars"] == names
            time.sleep(0.5)
