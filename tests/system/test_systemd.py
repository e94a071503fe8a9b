"""`quorad install`, its units, and the notifications that they wait for."""

import ctypes.util
import os
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from booting import Systemd
from brokers import SecureSite, find_program, lack, wait_until
from n210.control import Emulator, address_of
from quorad.cli import quorad
from quorad.errors import InputError
from quorad.model import load_model
from quorad.service.installing import check_reachable
from quorad.service.systemd import Notifier
from quorad_edge.cli import command as edge
from quorad_fusion.cli import command as fusion


def install(root, *arguments):
    quorad.main(["install", *arguments, "--root", str(root)], standalone_mode=False)


@pytest.mark.parametrize("abstract", [False, True])
def test_a_notifier_speaks_once_for_each_change(tmp_path, monkeypatch, abstract):
    name = f"quorad-test-{os.getpid()}"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{name}" if abstract else name)
    monkeypatch.setenv("WATCHDOG_USEC", str(10**12))
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{name}" if abstract else name)
        notifier = Notifier()
        for _ in range(3):
            notifier.alive()
        notifier.ready()
        heard = [systemd.recv(100) for _ in range(2)]
    assert heard == [b"WATCHDOG=1", b"READY=1"]
    notifier.ready()  # nobody listens now, and that must not stop a service


@pytest.mark.parametrize(
    ("arguments", "unit"),
    [
        (["fusion"], "quorad-fusion.service"),
        (["edge", "left"], "quorad-edge@left.service"),
        (["edge", "door", "--pipe", "arecord -t raw"], "quorad-edge@door.service"),
        (["edge", "hall", "--sound"], "quorad-edge@hall.service"),
    ],
)
def test_a_unit_is_sound_and_hardened(tmp_path, arguments, unit):
    install(tmp_path, *arguments)
    environment = os.environ | {"SYSTEMD_UNIT_PATH": f"{tmp_path}/etc/systemd/system:"}
    for check in ("verify --recursive-errors=no", "security --offline=true --threshold=25"):
        command = [find_program("systemd-analyze"), *check.split(), unit]
        result = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        assert "quorad" not in result.stderr
    print(result.stdout.strip().splitlines()[-1])  # the exposure, for bench.figures


def test_installing_again_keeps_what_the_user_wrote(tmp_path):
    commands = (["edge", "left"], ["edge", "right"], ["fusion"], ["broker"])
    for command in commands:
        install(tmp_path, *command)
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    for path in files:
        secret = path.suffix in (".password", ".key")
        assert path.stat().st_mode & 0o777 == (0o600 if secret else 0o644)
        path.write_text("mine")
    for command in commands:
        install(tmp_path, *command)
    rewritten = {path.name for path in files if path.read_text() != "mine"}
    assert rewritten == {"quorad-edge@.service", "quorad-fusion.service"}


@pytest.mark.parametrize(("arguments", "command"), [(["edge", "a"], edge), (["fusion"], fusion)])
def test_an_example_config_holds_real_options_even_in_its_comments(tmp_path, arguments, command):
    install(tmp_path, *arguments, "--site", "lab")
    [config] = tmp_path.rglob("*.toml")
    settings = dict(re.findall(r"(?m)^(?:# )?([\w-]+) = (.*)$", config.read_text()))
    config.write_text("".join(f"{key} = {value}\n" for key, value in settings.items()))
    values = command.make_context("service", ["--config", str(config)]).params
    assert values["topics"].decision == "quorad/lab/decision"
    assert values["model_path"] == config.with_name("site.quorad")
    assert command is fusion or values["source"] == "usrp:addr=192.168.10.2"


@pytest.mark.parametrize("name", ["../x", "a b", "%i", "fusion"])
def test_a_name_that_a_unit_or_the_acl_cannot_hold_is_refused(tmp_path, name):
    with pytest.raises(InputError, match="name"):
        install(tmp_path, "edge", name)
    assert not list(tmp_path.iterdir())


def test_an_installation_that_a_service_cannot_reach_is_refused(tmp_path):
    check_reachable(Path("/bin/sh"))
    with pytest.raises(InputError, match="/opt/quorad"):
        check_reachable(tmp_path / "python")


def test_installing_needs_only_the_plain_install(tmp_path):
    barred = ("scipy", "sklearn", "matplotlib", "quorad_edge.cli", "quorad_fusion.cli")
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({barred})); import quorad.cli as c; c.main()"
    )
    subprocess.run(
        [sys.executable, "-c", script, "install", "fusion", "--root", tmp_path], check=True
    )


@pytest.fixture
def root(tmp_path, idle_mosquitto):
    """A machine with the broker on it, and `root.install` for its services."""
    path = tmp_path / "root"
    hub = SecureSite(idle_mosquitto, path)
    (hub.certs / "broker.key").chmod(0o644)
    units = path / "etc/systemd/system"
    units.mkdir(parents=True)
    (units / "mosquitto.service").write_text(
        f"[Service]\nExecStart={find_program('mosquitto')} -c /etc/mosquitto/conf.d/quorad.conf\n"
    )
    folder = path / "etc/quorad"

    def install_service(arguments, stem, user, settings=""):
        install(path, *arguments)
        shutil.copy(hub.ca_file, folder)
        config = folder / f"{stem}.toml"
        text = config.read_text().replace("hub.local", "127.0.0.1")
        config.write_text(text.replace("192.168.10.2", address_of(0)) + settings)
        (folder / f"{stem}.password").write_text(hub.password(user))

    return SimpleNamespace(path=path, units=units, folder=folder, install=install_service)


def test_a_radio_works_inside_the_sandbox_and_stops_with_its_unit(root):
    if not ctypes.util.find_library("uhd"):
        lack("libuhd")
    root.install(["edge", "radar1"], "edge-radar1", "radar1", "carrier = 5.76e9\n")
    with Systemd(root.path) as systemd, Emulator(1) as emulator:
        [radio] = emulator.radios
        systemd.control("start", "quorad-edge@radar1")
        wait_until(lambda: radio.state()["on_air"], "the carrier")
        systemd.control("stop", "quorad-edge@radar1")
        assert systemd.show("quorad-edge@radar1", "Result") == "success"
        wait_until(lambda: not radio.state()["on_air"], "silence")


def test_a_site_runs_under_real_systemd(root, room_model):
    # Quotes, $ and % must all reach the shell as they were typed.
    pipe = """echo "pipe" '100%i \\' $((6 * 7)) >&2"""
    pipe += "; while :; do head -c 800 /dev/urandom; sleep .1; done"
    settings = 'rate = 2000\nformat = "ci16_le"\nmodel = "site.quorad"\n'
    root.install(["edge", "radar1", "--pipe", pipe], "edge-radar1", "radar1", settings)
    root.install(["fusion"], "fusion", "fusion")
    shutil.copyfile(room_model, root.folder / "site.quorad")
    agent, service = "quorad-edge@radar1.service", "quorad-fusion.service"
    (root.units / f"{service}.d").mkdir()
    (root.units / f"{service}.d/quick.conf").write_text("[Service]\nWatchdogSec=5\n")

    with Systemd(root.path) as systemd:
        systemd.control("start", "mosquitto", agent, service)  # returns once both are ready
        wait_until(lambda: "radar radar1: voting" in systemd.log(), "both logins")
        assert "pipe 100%i \\ 42" in systemd.log()

        systemd.control("reload", agent, service)
        reloaded = f"reloaded /etc/quorad/site.quorad: model {load_model(room_model).id}"
        wait_until(lambda: systemd.log().count(reloaded) == 2, "both reloads")

        systemd.control("kill", "--signal=STOP", service)
        wait_until(lambda: systemd.log().count("radar radar1: voting") > 1, "the watchdog")
        assert systemd.show(service, "NRestarts") != "0"
        assert systemd.show(agent, "NRestarts") == "0"

        systemd.control("stop", agent, service)
        assert [systemd.show(unit, "Result") for unit in (agent, service)] == ["success"] * 2
        assert "s3cret" not in systemd.log()
