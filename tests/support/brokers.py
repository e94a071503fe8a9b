"""Fixtures that start real brokers and services on loopback, and listen to what they say."""

import getpass
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.service.installing import broker_files

PATIENCE = 90


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def lack(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def find_program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if path is None:
        lack(name)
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


def make_certificate(folder, name, *extensions):
    """A self-signed certificate, and its key."""
    certificate, key = folder / f"{name}.crt", folder / f"{name}.key"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650"
    command = [find_program("openssl"), *request.split(), "-subj", f"/CN={name}"]
    for extension in ("keyUsage=digitalSignature,keyCertSign", *extensions):
        command += ["-addext", extension]
    subprocess.run([*command, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return certificate, key


class SecureSite:
    """Mosquitto with the config and ACL of `quorad install broker`, moved to `root`."""

    USERS = ("radar1", "radar2", "radar3", "radar4", "fusion", "operator", "homeassistant")

    def __init__(self, server, root):
        for file in broker_files("default"):
            file.write(root)
        self.server = server
        self.url = server.url.replace("mqtt", "mqtts")
        self.folder = root / "etc/mosquitto"
        self.certs = self.folder / "certs"
        self.certs.mkdir()
        self.ca_file, _ = make_certificate(self.certs, "broker", "subjectAltName=IP:127.0.0.1")
        passwords = self.folder / "quorad.passwords"
        passwords.write_text("".join(f"{user}:{self.password(user)}\n" for user in self.USERS))
        subprocess.run([find_program("mosquitto_passwd"), "-U", passwords], check=True)

    def start(self, client_certificates=False):
        config = (self.folder / "conf.d/quorad.conf").read_text()
        config = config.replace("listener 8883", "").replace("/etc/mosquitto", str(self.folder))
        if client_certificates:
            config = re.sub(r"(?m)^#(?=\w)", "", config)
        self.server.start(f"{config}\nuser {getpass.getuser()}")

    def password(self, user):
        return f"s3cret-of-{user}"

    def broker(self, user, **changes):
        login = {"user": user, "password": self.password(user), "ca_file": self.ca_file}
        return replace(Broker.parse(self.url), **login | changes)

    def options(self, user):
        path = self.folder / f"{user}.password"
        path.write_text(self.password(user) + "\n")
        login = ("--user", user, "--password-file", path, "--ca-file", self.ca_file)
        return ("--broker", self.url, *login)


class Observer:
    """Keeps every message under quorad/."""

    def __init__(self, url, sync_topic="quorad/sync"):
        broker = url if isinstance(url, Broker) else Broker.parse(url)
        self.messages = []
        self._sync_topic = sync_topic
        self.link = Link(broker, {"quorad/#": 1}, self.messages.append)
        self.link.open()
        self.sync()

    def sync(self):
        """Wait until the subscription works."""
        token = os.urandom(8)

        def echoed():
            self.link.publish(self._sync_topic, token)
            return token in self.payloads(self._sync_topic)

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
def idle_secure_site(idle_mosquitto, tmp_path):
    return SecureSite(idle_mosquitto, tmp_path / "hub")


@pytest.fixture
def secure_site(idle_secure_site):
    idle_secure_site.start()
    return idle_secure_site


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
    with spawn("quorad.tools.demo.broker", stdout=subprocess.PIPE, text=True).stdout as output:
        return output.readline().strip()


@pytest.fixture
def observe():
    observers = []

    def start(*arguments):
        observers.append(Observer(*arguments))
        return observers[-1]

    yield start
    for observer in observers:
        observer.link.close()
