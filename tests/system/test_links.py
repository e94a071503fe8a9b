"""One decision for each motion on any link, and little on the wire at rest."""

import json
import signal
import subprocess
import time
import urllib.error
import urllib.request
from contextlib import ExitStack, closing
from itertools import islice, pairwise

import pytest

from bench.idle import CASES, bytes_a_second
from bench.live_room import LiveRoom
from brokers import wait_until
from live_site import RECOVERY
from proxy import Proxy
from quorad.simulation import GESTURES, Room

RADARS = ["radar1", "radar2", "radar3"]
LINKS = {
    "clean": ("radar1", {}),
    "slow-up": ("radar1", {"up": 2}),
    "slow": ("radar2", {"up": 1.5, "down": 1.5}),
    "jittery": ("radar3", {"jitter": 1.5}),
    "stalling": ("radar1", {"stall": (13, 4)}),
    "hub": ("fusion", {"up": 1, "down": 1, "jitter": 0.5, "stall": (17, 2)}),
}


def test_each_gesture_gives_one_decision_whichever_link_is_bad(
    mosquitto, observe, spawn, room_model
):
    observer, labels = (
        observe(mosquitto.url),
        (*GESTURES * 2, "scratch_head", "stretch", "shift_weight"),
    )
    with ExitStack() as stack:
        rooms = {site: LiveRoom(Room.spread_out(), labels, pause=1.2) for site in LINKS}
        for site, (victim, faults) in LINKS.items():
            urls = {victim: stack.enter_context(closing(Proxy(mosquitto.port, **faults))).url}
            room = stack.enter_context(rooms[site])
            for name in ("fusion", *RADARS):
                shared = (
                    "--model",
                    room_model,
                    "--site",
                    site,
                    "--broker",
                    urls.get(name, mosquitto.url),
                )
                if name == "fusion":
                    spawn("quorad_fusion", *shared)
                else:
                    own = "--radar", name, *room.source
                    room.connect(name, spawn("quorad_edge", *shared, *own, stdin=subprocess.PIPE))

        def radars(site):
            return observer.latest(f"{site}/fusion/status").get("radars", {})

        wait_until(
            lambda: all(
                [r["state"] for r in radars(site).values()] == ["voting"] * 3 for site in LINKS
            ),
            "the sites",
        )
        played = {
            site: list(islice(room.motions(time.time() + 3), 30)) for site, room in rooms.items()
        }
        time.sleep(max(motions[-1].stop for motions in played.values()) + 8 - time.time())

    named = {}
    for site, motions in played.items():
        decisions = observer.json(f"{site}/decision")
        assert len({decision["id"] for decision in decisions}) == len(decisions)
        got = [
            (m.label, [d["label"] for d in decisions if m.start - 0.5 < d["time"] < m.stop + 0.5])
            for m in motions
        ]
        assert [own for label, own in got if label in GESTURES] == [
            [label] for label, _ in got if label in GESTURES
        ], site
        named[site] = sum(
            bool(set(own) - {"unknown"}) for label, own in got if label not in GESTURES
        )
        assert "moved" not in json.dumps(radars(site))
    assert max(named.values()) <= named["clean"]
    assert "its link takes about 2.0 s" in radars("slow-up")["radar1"]["warnings"][0]


def test_an_idle_site_is_almost_silent(network, room_model):
    for case, measured in bytes_a_second(room_model, CASES[:2], 61).items():
        assert 0 < measured <= case.target, case


def test_a_radar_that_dies_silently_shows_after_the_first_motion_that_it_misses(live_site):
    site = live_site
    with closing(Proxy(site.broker.port)) as proxy:
        site.start_fusion()
        site.start_agent("radar1", "--broker", proxy.url)
        for radar in RADARS[1:]:
            site.start_agent(radar)
        site.await_decisions_from(RADARS, RECOVERY)
        proxy.lost, missed = {"up", "down"}, next(site.room.motions(time.time()))
        site.await_states(radar1="offline")
        assert time.time() < missed.stop + 5
        site.await_decisions_from(RADARS[1:], 0)


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_a_second_fusion_service_stands_by_and_takes_over(live_site, ending):
    site = live_site
    site.start_all()
    first = site.processes["fusion"]
    site.start_fusion()
    site.await_log("fusion", "standing by")
    before = site.next_decision(2)
    first.send_signal(ending)
    after = site.next_decision(RECOVERY - 2)
    assert after["id"].split("-")[0] != before["id"].split("-")[0]
    assert site.observer.latest("fusion/status")["online"]
    times = sorted(decision["time"] for decision in site.observer.json("decision"))
    assert all(later - earlier > 0.5 for earlier, later in pairwise(times))


def test_health_and_counts_tell_the_truth_about_an_outage(live_site):
    site = live_site

    def get(path):
        try:
            return urllib.request.urlopen(url + path).read().decode()
        except urllib.error.HTTPError as error:
            return f"{error.code} {error.read().decode()}"

    with closing(Proxy(site.broker.port)) as proxy:
        site.start_fusion("--http", 0, "--broker", proxy.url)
        site.await_log("fusion", "connected")
        url = site.log("fusion").split("page at ")[1].split()[0]
        wait_until(lambda: get("healthz") == "503 no radar can vote\n", "the reason")
        assert 'role="alert">no radar can vote' in get("")
        for radar in RADARS:
            site.start_agent(radar)
        site.await_decisions_from(RADARS, RECOVERY)
        assert get("healthz") == "ok\n"
        proxy.lost = {"up"}
        site.await_log("fusion", "did not reach the broker")
        proxy.lost = set()
        status = wait_until(
            lambda: (s := site.observer.latest("fusion/status"))["dropped"] and s, "the count"
        )
        assert status["decisions"] <= len(site.observer.payloads("decision"))


def test_an_agent_behind_an_old_acl_beats_quickly_until_that_is_mended(
    idle_secure_site, spawn, observe, room_model, tmp_path
):
    hub = idle_secure_site
    acl = hub.folder / "quorad.acl"
    acl.write_text(
        "".join(line for line in acl.read_text().splitlines(True) if "call" not in line)
        + "# mine\n"
    )
    hub.start()
    operator = observe(hub.broker("operator"), "quorad/default/capture/request")
    with LiveRoom(Room.spread_out()) as room:
        own = "--model", room_model, "--radar", "radar1", *room.source, *hub.options("radar1")
        room.connect("radar1", spawn("quorad_edge", *own, stdin=subprocess.PIPE))
        wait_until(lambda: operator.latest("radar1/status").get("next") == 60, "the agent")
        fusion = spawn("quorad_fusion", "--model", room_model, *hub.options("fusion"))
        wait_until(lambda: operator.payloads("decision"), "a decision")
        assert "quorad install acl" in operator.latest("radar1/status")["warning"]

        assert spawn("quorad", "install", "acl", "--root", tmp_path / "hub").wait() == 0
        assert "# mine" in acl.read_text()
        hub.server.process.send_signal(signal.SIGHUP)
        fusion.terminate()
        spawn("quorad_fusion", "--model", room_model, *hub.options("fusion"))
        wait_until(lambda: operator.latest("radar1/status")["next"] == 60, "the long heartbeat")


def test_a_pipe_at_another_rate_is_noticed(live_site):
    live_site.start_agent("radar1", "--rate", 3000)
    live_site.start_agent("radar2", "--rate", 2200)
    for radar, key in (("radar1", "fault"), ("radar2", "warning")):
        wait_until(
            lambda r=radar, k=key: (
                "but --rate is" in live_site.observer.latest(f"{r}/status").get(k, "")
            ),
            radar,
        )
