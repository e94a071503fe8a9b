"""Starts what a bundle has installed on this machine, and checks it."""

import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from quorad.errors import RunError
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import probe
from quorad.protocol.topics import Topics
from quorad.service.bundles import HUB, OPERATOR, Bundle

BROKER_START = 5.0  # seconds that the hub's check waits for a broker that has just been started


def has_systemd() -> bool:
    return Path("/run/systemd/system").is_dir()


def systemctl(*arguments: str) -> None:
    done = subprocess.run(["systemctl", "--quiet", *arguments], capture_output=True, text=True)
    if done.returncode:
        raise RunError(f"systemctl {' '.join(arguments)} failed: {done.stderr.strip()}")


def activate(bundle: Bundle, root: Path) -> Iterator[str]:
    """Start and check the bundle's services, and yield a line for each step.

    A service that fails its check is still started, since it keeps trying.
    """
    if bundle.name == OPERATOR:
        yield _check_login(bundle, root, patience=0)
        return
    systemctl("daemon-reload")
    yield from (_activate_hub if bundle.name == HUB else _activate_radar)(bundle, root)


def _activate_hub(bundle: Bundle, root: Path) -> Iterator[str]:
    if bundle.broker_key:
        if not shutil.which("/usr/sbin/mosquitto"):
            raise RunError(
                "the hub needs Mosquitto; run sudo apt install mosquitto, then this again"
            )
        yield _start_unit("quorad-broker")
    yield _start_unit("quorad-fusion")
    yield _check_login(bundle, root, BROKER_START)


def _activate_radar(bundle: Bundle, root: Path) -> Iterator[str]:
    unit, stem = f"quorad-edge@{bundle.name}", root / bundle.stem
    systemctl("stop", unit)  # the check needs the radio
    check = [sys.executable, "-P", "-m", "quorad_edge", "--check", f"--config={stem}.toml"]
    check += [f"--password-file={stem}.password"] if bundle.password else []
    feed = f" < <(exec bash -c {shlex.quote(bundle.pipe)})" if bundle.pipe else ""
    failed = subprocess.run(["bash", "-c", shlex.join(check) + feed]).returncode
    yield _start_unit(unit)
    if failed:
        raise RunError(f"{unit} is installed and keeps trying, but the check failed")


def _start_unit(unit: str) -> str:
    systemctl("enable", unit)
    systemctl("restart", unit)
    return f"started {unit}"


def _check_login(bundle: Bundle, root: Path, patience: float) -> str:
    """Try the bundle's login for up to `patience` seconds. Raises RunError if it fails."""
    settings, topics = bundle.settings, Topics(str(bundle.settings["site"]))
    broker = replace(
        Broker.parse(str(settings["broker"])),
        user=str(settings["user"]) if "user" in settings else None,
        password=bundle.password or None,
        ca_file=(root / bundle.stem).with_name("broker.crt") if bundle.certificate else None,
    )
    topic = topics.fusion_status if bundle.name == HUB else None
    deadline = time.monotonic() + patience
    while trouble := probe(broker, topic):
        if time.monotonic() >= deadline:
            raise RunError(f"the bundle is installed, but {trouble}")
        time.sleep(0.2)
    return f"ok  broker: {broker} lets {bundle.name} in"
