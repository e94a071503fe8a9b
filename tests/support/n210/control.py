"""Starts the emulator's process and tells it what to do."""

import json
import os
import subprocess
import sys
from pathlib import Path

from quorad.datasets import LabelledMotion
from quorad.simulation import Room


def address_of(index):
    return f"127.0.0.{11 + index}"


class Radio:
    """One radar of `Room.spread_out()`, the room of the `room_model` fixture."""

    def __init__(self, request, index, radar):
        self._request, self._index = request, index
        self.name, self.carrier = radar.name, radar.carrier
        self.source = f"usrp:addr={address_of(index)}"
        self.arguments = ("--radar", self.name, "--source", self.source, "--carrier", self.carrier)

    def set(self, **faults):
        """Any field of `n210.device.Faults`."""
        self._request("set", self._index, faults)

    def state(self):
        """`on_air`, `clipped` (samples so far) and `radiated`: each spell of carrier, with its
        `frequency`, `gain`, and monotonic `on` and `off` times."""
        return self._request("state", self._index)


class Emulator:
    def __init__(self, radios=3):
        environment = {"PYTHONPATH": str(Path(__file__).parents[1]), "OPENBLAS_NUM_THREADS": "1"}
        self._process = subprocess.Popen(
            [sys.executable, "-m", "n210", str(radios)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | environment,
        )
        radars = Room.spread_out().radars[:radios]
        self.radios = [Radio(self._request, *numbered) for numbered in enumerate(radars)]
        self.radios[0].state()  # it answers once it is listening

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.communicate()

    def play(self, label, boost_db=0.0):
        """The person makes a motion, within 0.25 s. Returns at once, with its monotonic times."""
        return LabelledMotion(*self._request("play", label, boost_db))

    def change_person(self, seed):
        self._request("change_person", seed)

    def _request(self, *words):
        print(json.dumps(words), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())
