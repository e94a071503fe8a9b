"""Real agents on live pipes, a real fusion service and Mosquitto."""

import functools
import shutil
import subprocess
import time
from itertools import islice

import pytest

from bench.live_room import LiveRoom
from brokers import wait_until
from quorad.simulation import Room

RECOVERY = 5  # seconds


class LiveSite:
    def __init__(self, room, broker, observer, spawn, model, folder):
        self.room, self.broker, self.observer, self.model = room, broker, observer, model
        self.processes = {}
        self._spawn, self._folder = spawn, folder

    def start_fusion(self, *arguments):
        return self._start("fusion", "quorad_fusion", *arguments)

    def start_agent(self, radar, *arguments, key=None):
        own = ("--radar", radar, *self.room.source, *arguments)
        agent = self._start(key or radar, "quorad_edge", *own, stdin=subprocess.PIPE)
        if key is None:
            self.room.connect(radar, agent)
        return agent

    def start_all(self, *fusion_arguments):
        self.start_fusion(*fusion_arguments)
        for radar in self.room.gains:
            self.start_agent(radar)
        self.await_states(**dict.fromkeys(self.room.gains, "voting"))

    def _start(self, key, module, *arguments, **options):
        with (self._folder / f"{key}.log").open("ab") as log:
            shared = ("--model", self.model, "--broker", self.broker.url)
            self.processes[key] = self._spawn(module, *shared, *arguments, stderr=log, **options)
        return self.processes[key]

    def log(self, key):
        return (self._folder / f"{key}.log").read_text()

    def await_log(self, key, words):
        wait_until(lambda: words in self.log(key), f"{words!r} from {key}")

    def await_states(self, **states):
        def reached():
            radars = self.observer.latest("fusion/status").get("radars", {})
            return all(radars.get(name, {}).get("state") == states[name] for name in states)

        wait_until(reached, states)

    def decisions_on(self, motion):
        decisions = self.observer.json("decision")
        return [d for d in decisions if motion.start <= d["time"] <= motion.stop]

    def next_decision(self, within=0):
        """On the first gesture that ends no sooner than `within` seconds from now."""
        due = time.time() + within
        [motion] = islice((m for m in self.room.motions(time.time()) if m.stop >= due), 1)
        wait_until(lambda: self.decisions_on(motion) or time.time() > motion.stop + 8, motion)
        [decision] = self.decisions_on(motion)
        assert decision["label"] == motion.label
        return decision

    def await_decisions_from(self, radars, within):
        """A busy machine may make one radar late for a motion, but not for all that follow."""
        since = self.next_decision(within)["time"]
        decisions = functools.partial(self.observer.json, "decision")
        wait_until(
            lambda: radars in (d["radars"] for d in decisions() if d["time"] >= since), radars
        )


@pytest.fixture
def live_site(mosquitto, observe, spawn, room_model, tmp_path):
    model = shutil.copy(room_model, tmp_path / "room.quorad")
    with LiveRoom(Room.spread_out()) as room:
        yield LiveSite(room, mosquitto, observe(mosquitto.url), spawn, model, tmp_path)
