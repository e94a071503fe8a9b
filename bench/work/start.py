"""An agent's start, against a Python that only imports numpy, cffi and paho."""

import json
import os
import queue
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path

from bench.agent import trained_model
from bench.measure import Row
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.topics import Message, Topics

sys.path.append(str(Path(__file__).parents[2] / "tests/support"))

from brokers import Mosquitto

_ROUNDS = 12
_PATIENCE = 30  # seconds
_IMPORTS = "import numpy, cffi, paho.mqtt.client; print(flush=True)"
_SOURCE = ["--source", "-", "--rate", "2000", "--format", "cf32_le"]


def _imports(environment: dict[str, str]) -> float:
    """Without the interpreter's exit, which a start does not include either."""
    began = time.monotonic()
    command = [sys.executable, "-c", _IMPORTS]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        return time.monotonic() - began


def _start(model: Path, url: str, environment: dict[str, str]) -> tuple[float, float]:
    """Seconds to READY=1, and to the first online status."""
    with ExitStack() as stack:
        systemd = stack.enter_context(socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM))
        address = Path(stack.enter_context(tempfile.TemporaryDirectory()), "notify")
        systemd.bind(str(address))
        systemd.settimeout(_PATIENCE)
        site, online = address.parent.name, queue.SimpleQueue[float]()

        def note(message: Message) -> None:
            if json.loads(message.payload)["online"]:
                online.put(time.monotonic())

        link = Link(Broker.parse(url), {Topics(site).radar("radar1", "status"): 0}, note)
        link.open()
        stack.callback(link.close)
        link.wait_for_room()
        options = ["--model", str(model), "--radar", "radar1", "--broker", url, "--site", site]
        began = time.monotonic()
        agent = subprocess.Popen(
            [sys.executable, "-m", "quorad_edge", *options, *_SOURCE],
            env=environment | {"NOTIFY_SOCKET": str(address)},
            stdin=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        stack.enter_context(agent)
        stack.callback(agent.kill)
        while systemd.recv(4096) != b"READY=1":
            pass
        return time.monotonic() - began, online.get(timeout=_PATIENCE) - began


def rows() -> Iterator[Row]:
    if not shutil.which("mosquitto", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin"):
        return
    with tempfile.TemporaryDirectory() as folder, closing(Mosquitto(Path(folder))) as broker:
        broker.start()
        model = trained_model(Path(folder))
        # An installed package has its bytecode. The first round writes it.
        environment = os.environ | {
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": f"{folder}/bytecode",
            "OPENBLAS_NUM_THREADS": "1",
        }
        rounds = [
            (_imports(environment), *_start(model, broker.url, environment)) for _ in range(_ROUNDS)
        ]
    peer, ready, online = map(min, zip(*rounds, strict=True))
    yield Row("Agent: start to ready", ready, peer, 0.5)
    yield Row("Agent: start to online on a broker", online, peer, 0.5)
