"""A live site mends itself, and says what is wrong."""

import random
import signal
import subprocess
import time
from collections import Counter
from itertools import pairwise

import psutil
import pytest

from brokers import wait_until
from live_site import RECOVERY
from quorad import load_model
from quorad.datasets import load_dataset
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.training import TrainSettings, train

RADARS = ["radar1", "radar2", "radar3"]


@pytest.fixture(scope="module")
def other_model(room_dataset):
    return train(load_dataset(room_dataset), TrainSettings(bits=18))


def memory(site):
    return {key: psutil.Process(p.pid).memory_info().rss for key, p in site.processes.items()}


def assert_flat(before, after):
    assert max(after[key] - before[key] for key in after) < 8 << 20


def assert_none_repeated(site):
    times = sorted(decision["time"] for decision in site.observer.json("decision"))
    assert all(later - earlier > 0.5 for earlier, later in pairwise(times))


def test_decisions_resume_after_a_broker_that_is_late_or_frozen(live_site):
    site = live_site
    site.broker.stop()
    for radar in RADARS:
        site.start_agent(radar)
    site.start_fusion()
    for key in site.processes:
        site.await_log(key, "cannot be reached")
    site.broker.start()
    site.await_decisions_from(RADARS, RECOVERY)
    before = memory(site)

    site.broker.process.send_signal(signal.SIGSTOP)
    frozen = time.time()
    time.sleep(12)  # longer than the clients wait
    site.broker.process.send_signal(signal.SIGCONT)
    site.await_decisions_from(RADARS, RECOVERY)
    assert not [d for d in site.observer.json("decision") if frozen < d["time"] < frozen + 5]
    assert_flat(before, memory(site))
    assert_none_repeated(site)


def test_decisions_go_on_without_a_dead_radar_and_resume_after_restarts(live_site):
    site = live_site
    site.start_all()
    site.processes["radar2"].kill()
    site.await_states(radar2="offline")
    site.await_decisions_from(["radar1", "radar3"], 3)

    site.processes["fusion"].kill()
    site.start_agent("radar2")
    site.start_fusion()
    site.observer.messages.clear()
    site.await_states(radar2="voting")
    site.await_decisions_from(RADARS, RECOVERY)
    assert_none_repeated(site)


def test_a_new_model_rolls_out_by_reload_and_a_bad_one_changes_nothing(live_site, other_model):
    site = live_site
    site.start_all()
    site.model.write_bytes(site.model.read_bytes()[:-9])
    for key in ("radar1", "fusion"):
        site.processes[key].send_signal(signal.SIGHUP)
        site.await_log(key, "not reloaded")

    other_model.save(site.model)
    site.processes["radar1"].send_signal(signal.SIGHUP)
    site.await_log("fusion", f"radar radar1: other model: runs model {other_model.id}")
    site.await_decisions_from(["radar2", "radar3"], 3)
    for key in ("fusion", "radar2", "radar3"):
        site.processes[key].send_signal(signal.SIGHUP)
    wait_until(lambda: site.observer.latest("fusion/status")["model"] == other_model.id, "fusion")
    site.await_decisions_from(RADARS, RECOVERY)


def test_two_agents_with_one_name_are_reported_until_one_stops(live_site):
    site = live_site
    site.start_all()
    twin = site.start_agent("radar1", key="twin")
    for key in ("twin", "fusion"):
        site.await_log(key, "two agents use the same name, radar1")
    site.await_states(radar1="two agents")
    twin.terminate()
    site.await_states(radar1="voting")


def test_random_payloads_on_every_topic_stop_nothing(live_site, observe):
    site, rng = live_site, random.Random(0)
    site.start_all()
    before = memory(site)
    site.observer.link.close()

    def rejected():
        return Counter(site.observer.latest("fusion/status").get("rejected"))

    link = Link(Broker.parse(site.broker.url), {}, print)
    link.open()
    for kind in ["vote", "vector", "status"] * 10_000:  # test_site.py sends ten times as many
        link.wait_for_room()
        link.publish(f"quorad/default/radar/radar1/{kind}", rng.randbytes(rng.randrange(40)))
    link.close()
    site.observer = observe(site.broker.url)
    wait_until(lambda: rejected()["malformed status"] > 5_000, "the count")
    wait_until(lambda: rejected() == (time.sleep(2.5) or rejected()), "the backlog to clear")
    assert site.next_decision(RECOVERY)
    assert_flat(before, memory(site))


def test_check_names_what_to_fix(spawn, idle_mosquitto, room_model, room_dataset):
    def check(radar):
        source = next(room_dataset.rglob("radar1.sigmf-meta"))
        arguments = ["--check", "--model", room_model, "--radar", radar, "--source", source]
        agent = spawn(
            "quorad_edge", *arguments, "--broker", idle_mosquitto.url, stdout=subprocess.PIPE
        )
        return agent.communicate()[0].decode().splitlines(), agent.returncode

    (model, source, broker), status = check("left")
    assert model.startswith("FIX") and "no radar 'left'" in model
    assert source.startswith("ok") and broker.startswith("FIX") and status == 1
    idle_mosquitto.start()
    lines, status = check("radar1")
    assert load_model(room_model).id in lines[0] and status == 0
