"""Fixtures that start real brokers and services on loopback, and listen to what they say."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

from quorad.mqtt import Broker, Link

PATIENCE = 90


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def find_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {name}")
    return path


class Mosquitto:
    """Can be stopped and started again on the same port."""

    def __init__(self, folder):
        self._program = find_program("mosquitto")
        self._config = folder / "mosquitto.conf"
        # Bound but not listening: this keeps the port ours, yet lets Mosquitto use it.
        self._reservation = socket.socket()
        self._reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._reservation.bind(("127.0.0.1", 0))
        self.port = self._reservation.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.process = None

    def start(self, settings="allow_anonymous true"):
        self._config.write_text(
            f"listener {self.port} 127.0.0.1\nset_tcp_nodelay true\nlog_dest none\n{settings}\n"
        )
        self.process = subprocess.Popen([self._program, "-c", self._config])
        wait_until(self._listening, "Mosquitto")

    def stop(self):
        if self.process:
            self.process.kill()
            self.process.wait()

    def close(self):
        self.stop()
        self._reservation.close()

    def _listening(self):
        assert self.process.poll() is None, "Mosquitto did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0


class Observer:
    """Keeps every message under quorad/."""

    def __init__(self, url):
        self.messages = []
        self.link = Link(Broker.parse(url), {"quorad/#": 1}, self.messages.append)
        self.link.open()
        self.sync()

    def sync(self):
        """Wait until the subscription works."""
        token = os.urandom(8)

        def echoed():
            self.link.publish("quorad/sync", token)
            return token in self.payloads("quorad/sync")

        wait_until(echoed, "the observer's subscription")

    def payloads(self, ending):
        return [m.payload for m in list(self.messages) if m.topic.endswith(ending)]

    def json(self, ending):
        return [json.loads(payload) for payload in self.payloads(ending)]

    def latest(self, ending):
        return json.loads([b"{}", *self.payloads(ending)][-1])


@pytest.fixture
def idle_mosquitto(tmp_path):
    server = Mosquitto(tmp_path)
    yield server
    server.close()


@pytest.fixture
def mosquitto(idle_mosquitto):
    idle_mosquitto.start()
    return idle_mosquitto


@pytest.fixture
def spawn():
    """Runs `python -m MODULE ...`, and kills what is left of it after the test."""
    processes = []

    def start(module, *arguments, **options):
        command = [sys.executable, "-m", module, *map(str, arguments)]
        processes.append(subprocess.Popen(command, **{"stdin": subprocess.DEVNULL} | options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


@pytest.fixture(params=["mosquitto", "amqtt"])
def broker_url(request, spawn):
    if request.param == "mosquitto":
        return request.getfixturevalue("mosquitto").url
    with spawn("quorad.demo.broker", stdout=subprocess.PIPE, text=True).stdout as output:
        return output.readline().strip()


@pytest.fixture
def observe():
    observers = []

    def start(url):
        observers.append(Observer(url))
        return observers[-1]

    yield start
    for observer in observers:
        observer.link.close()
