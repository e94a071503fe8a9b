"""`quorad deploy` on a secured broker."""

import json
import re
import shutil
import signal
import subprocess
import time
from dataclasses import replace
from itertools import takewhile

import pytest

from bench.live_room import LiveRoom
from brokers import PATIENCE, wait_until
from learning_site import RADARS, make_key_pair
from quorad import load_model
from quorad.mqtt.link import Link
from quorad.simulation import Room


@pytest.fixture
def variant(room_model, tmp_path):
    """Models that decide alike, under other ids."""

    def make(number):
        model = load_model(room_model)
        model = replace(model, tolerance=model.tolerance + number / 1000)
        model.save(path := tmp_path / f"variant{number}.quorad")
        return path, model.id

    return make


@pytest.fixture
def room():
    with LiveRoom(Room.spread_out()) as room:
        yield room


def await_model(site, model):
    wait_until(lambda: site.models() == {model}, f"model {model}")


def test_a_deploy_and_a_rollback_each_lose_at_most_one_gesture(learning_site, room, variant):
    site, (path, new) = learning_site, variant(1)
    site.start_all(room=room)
    monitor, old = site.begin("monitor", "--json"), load_model(site.model).id
    wait_until(lambda: site.observer.json("/decision")[1:], "decisions")
    for command, model in ((path, new), ("--rollback", old)):
        seen = len(site.observer.messages)
        [done] = site.run("deploy", command)
        times = [m.arrived for m in site.observer.messages[seen:] if "/deploy/" in m.topic]
        assert times[-1] - times[0] < 10
        began = time.time() - (time.monotonic() - times[0])
        assert (done["model"], done["switched"], done["away"]) == (model, ["fusion", *RADARS], [])
        await_model(site, model)
        until = time.time() + 6
        time.sleep(until + 2 - time.time())
        motions = takewhile(
            lambda motion, until=until: motion.stop < until, room.motions(began - 1)
        )
        decisions = site.observer.json("/decision")
        got = [
            [d["label"] == m.label for d in decisions if m.start < d["time"] < m.stop]
            for m in motions
        ]
        assert got.count([True]) >= len(got) - 1 >= 1
    assert [(m["model"], m["running"]) for m in site.run("deploy", "--list")] == [
        (old, True),
        (new, False),
    ]
    assert "no model from before" in site.refusal("deploy", "--rollback")
    monitor.terminate()
    events = map(json.loads, monitor.communicate()[0].splitlines())
    assert [event["probabilities"] for event in events if event["event"] == "vote"][-1]
    assert not any("does not let" in site.log(name) for name in site.processes)


def test_whoever_is_killed_whenever_the_site_ends_on_one_whole_model(learning_site, room, variant):
    site = learning_site
    site.start_all(room=room)
    moments = [b'"fetching"', b'"ready"', b'"switch":true']
    victims = ["deployer", "fusion", "radar2", "broker"]
    for number, (moment, victim) in enumerate(((m, v) for m in moments for v in victims), 1):
        (path, new), [old], seen = variant(number), site.models(), len(site.observer.messages)
        deployer = site.begin("deploy", path, "--patience", 3)
        deadline = time.monotonic() + PATIENCE
        while not any(
            moment in m.payload and new.encode() in m.payload for m in site.observer.messages[seen:]
        ):
            assert time.monotonic() < deadline
            time.sleep(0.002)
        if victim == "deployer":
            deployer.kill()
        elif victim == "broker":
            site.hub.server.stop()
            site.hub.start()
        else:
            site.stop(victim, how="kill")
            site.start(victim, room=room if victim in RADARS else None)
        finished = deployer.wait() == 0
        [running] = (entry["model"] for entry in site.run("deploy", "--list") if entry["running"])
        assert running in ((new,) if finished else (old, new)), (moment, victim)
        await_model(site, running)
        wait_until(lambda: {site.state(name) for name in RADARS} == {"voting"}, "the radars")
    assert len(site.run("deploy", "--list")) == 5
    assert len(list((site.folder / "radar1/models").glob("*.quorad"))) <= 6  # and one on offer


def test_the_last_of_a_deploy_and_a_changed_file_runs_and_no_replay_undoes_it(
    learning_site, room, variant
):
    site, (first, one), (second, two), (third, three) = learning_site, *map(variant, (1, 2, 3))
    site.start_all(room=room)
    site.run("deploy", first)
    recorded = [
        m for m in site.observer.messages if "/deploy/" in m.topic and "/report/" not in m.topic
    ]
    site.stop("radar3")
    assert site.run("deploy", second)[0]["away"] == ["radar3"]

    site.stop(*site.processes)
    site.hub.server.stop()
    site.hub.start()
    site.start_all(room=room)
    await_model(site, two)
    site.processes["fusion"].send_signal(signal.SIGHUP)
    wait_until(lambda: "not reloaded" in site.log("fusion"), "the unchanged file")

    third.replace(site.model)
    for process in site.processes.values():
        process.send_signal(signal.SIGHUP)
    await_model(site, three)
    for user in ("operator", "fusion"):
        link = Link(site.hub.broker(user), {}, print)
        link.open()
        link.wait_for_room()
        for message in recorded:
            link.publish(message.topic, message.payload)
        link.close()
    time.sleep(2)
    assert site.models() == {three} != {one}
    assert site.run("deploy", "--rollback")[0]["model"] == two
    await_model(site, two)


def test_nothing_changes_unless_all_who_are_online_can_follow(learning_site, variant, room_model):
    site, (path, _) = learning_site, variant(1)
    site.start_all()
    stranger, public = make_key_pair(site.folder, "stranger")
    assert "fusion refuses" in site.refusal("deploy", path, "--signing-key", stranger)
    for arguments, cause in [
        (("--deploy-key", public), "radar2 refuses model .*--deploy-key"),
        (
            ("--source", "-", "--rate", 2000, "--format", "rf32_le"),
            "radar2 refuses .*one real channel",
        ),
    ]:
        site.stop("radar2")
        shutil.rmtree(site.folder / "radar2")
        site.start("radar2", *arguments, model=False)
        wait_until(lambda: site.state("radar2") == "faulty", "the radar")
        assert re.search(f"nothing was changed: {cause}", site.refusal("deploy", path))
    assert site.models() == {load_model(room_model).id, ""}
    assert "Ed25519 private key" in site.refusal("deploy", path, "--signing-key", public)


def test_a_fusion_service_that_stands_by_follows_too(learning_site, variant, spawn):
    site, (path, new) = learning_site, variant(1)
    site.start_all()
    own = "--state", site.folder / "second", "--deploy-key", site.public_key, "--model", site.model
    second = spawn(
        "quorad_fusion", *own, *site.hub.options("fusion"), stderr=subprocess.PIPE, text=True
    )
    next(line for line in second.stderr if "standing by" in line)
    site.run("deploy", path)
    next(line for line in second.stderr if f"deployed: model {new}" in line)
    site.processes["fusion"].kill()
    next(line for line in second.stderr if "taking over" in line)
    assert site.run("deploy", "--rollback")[0]["model"] == load_model(site.model).id


def test_a_board_that_needs_flashing_is_named(learning_site, variant, spawn):
    site = learning_site
    site.start("fusion", model=False)
    own = (
        "--state",
        site.folder / "board",
        "--deploy-key",
        site.public_key,
        *site.hub.options("radar1"),
    )
    spawn("quorad_edge", "--radar", "radar1", "--source", "serial:loop://", *own)
    wait_until(lambda: site.state("radar1") == "faulty", "the relay")
    [done] = site.run("deploy", variant(1)[0])
    assert "flashed" in done["notes"]["radar1"] and done["away"] == ["radar2", "radar3"]
