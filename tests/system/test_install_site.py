"""`quorad install site` and its bundles, as docs/deploying.md uses them."""

import getpass
import json
import subprocess
import tomllib

import pytest
from click.testing import CliRunner

from bench.live_room import LiveRoom
from brokers import wait_until
from quorad.cli import quorad
from quorad.mqtt.broker import Broker
from quorad.service.mosquitto import password_file
from quorad.simulation import Room

LEFT = ("--radar", "left", "usrp:addr=192.168.10.2", "5.76e9")


def install(*arguments):
    result = CliRunner().invoke(quorad, ["install", *map(str, arguments)])
    return str(result.exception) if result.exit_code else ""


def test_bundles_are_private_and_a_second_run_keeps_every_secret_and_setting(tmp_path):
    folder, root = tmp_path / "site", tmp_path / "pi"
    assert not install("site", folder, "--hub", "hub.local", *LEFT)
    assert {path.stat().st_mode & 0o077 for path in (folder, *folder.iterdir())} == {0}
    assert not install("--bundle", folder / "left.bundle", "--root", root)
    config, password = (root / f"etc/quorad/edge-left.{end}" for end in ("toml", "password"))
    config.write_text(config.read_text() + "tx-gain = 3\n")
    before = password.read_text()
    assert password.stat().st_mode & 0o077 == 0 and before.strip() not in config.read_text()

    pipe = (
        "--radar",
        "door",
        'pipe:echo "é" $HOME',
        "24e9",
        "--set=door.rate=8000",
        "--set=door.format=ri16_le",
    )
    assert not install("site", folder, "--set", "left.rx-gain=20", *pipe)
    for name in ("left", "door"):
        assert not install("--bundle", folder / f"{name}.bundle", "--root", root)
    settings = tomllib.loads(config.read_text())
    assert (settings["rx-gain"], settings["tx-gain"], password.read_text()) == (20, 3, before)
    assert before.strip() not in (folder / "door.bundle").read_text()

    assert not install("site", folder, "--revoke", "left", *LEFT)
    renewed = json.loads((folder / "left.bundle").read_text())
    assert renewed["password"] != before.strip() and renewed["settings"]["rx-gain"] == 20

    assert not install("site", folder, "--set", "left.rx-gain=")
    assert not install("--bundle", folder / "left.bundle", "--root", root)
    settings = tomllib.loads(config.read_text())
    assert "rx-gain" not in settings and settings["tx-gain"] == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--radar", "right", "usrp:addr=192.168.10.2", "5.76e9"], "will hear each other"),
        (["--radar", "right", "usrp:addr=192.168.10.2", "4.3e9"], "altimeters"),
        (["--radar", "right", "usrp:addr=192.168.10.2", "5.8"], "in Hz"),
        (["--radar", "operator", "-", "5.8e9"], "another user"),
        (["--radar", "door", "pipe:cat", "24e9"], "door.rate"),
        (["--set", "left.rx-gian=3"], "did you mean rx-gain"),
        (["--set", "lift.rx-gain=3"], "name left"),
        (["--set", "left.carrier="], "no such setting"),
        (["--revoke", "lift"], "no radar lift"),
        (["--user", "me"], "joins a --broker"),
    ],
)
def test_a_slip_is_refused_before_anything_is_written(tmp_path, arguments, cause):
    assert cause in install("site", tmp_path / "site", "--hub", "hub.local", *LEFT, *arguments)
    assert not list(tmp_path.iterdir())


def test_a_broker_in_use_is_never_harmed(tmp_path):
    theirs = tmp_path / "etc/mosquitto/conf.d/home.conf"
    theirs.parent.mkdir(parents=True)
    theirs.write_text("listener 8883\nallow_anonymous true\n")
    assert "in use" in install("broker", "--root", tmp_path)
    for hub, refused in (("hub.local", True), ("hub.local:8884", False)):
        assert not install("site", tmp_path / hub, "--hub", hub, *LEFT)
        assert (
            "8884" in install("--bundle", tmp_path / hub / "hub.bundle", "--root", tmp_path)
        ) == refused
    assert [path for path in (tmp_path / "etc/mosquitto").rglob("*") if path.is_file()] == [theirs]


def test_a_site_joins_a_broker_that_exists(idle_mosquitto, tmp_path, spawn, observe, room_model):
    (tmp_path / "users").write_text(password_file({"quorad": "s3cret"}))
    idle_mosquitto.start(f"password_file {tmp_path}/users\nuser {getpass.getuser()}")
    (tmp_path / "word").write_text("s3cret")
    login = "--broker", idle_mosquitto.url, "--user", "quorad", "--password-file", tmp_path / "word"
    radar = "--radar", "radar1", "-", "5.75e9"
    assert not install(
        "site",
        tmp_path / "site",
        *login,
        *radar,
        "--set=fusion.home-assistant=true",
    )
    observer = observe(Broker.parse(idle_mosquitto.url.replace("//", "//quorad:s3cret@")))
    with LiveRoom(Room.spread_out()) as room:
        for name, module, stem in (
            ("hub", "quorad_fusion", "fusion"),
            ("radar1", "quorad_edge", "edge-radar1"),
        ):
            assert not install("--bundle", tmp_path / f"site/{name}.bundle", "--root", tmp_path)
            own = tmp_path / "etc/quorad" / stem
            options = f"--config={own}.toml", f"--password-file={own}.password", f"--state={own}"
            process = spawn(module, *options, *room.source * (name != "hub"), stdin=subprocess.PIPE)
        room.connect("radar1", process)
        assert not install("--bundle", tmp_path / "site/operator.bundle", "--root", tmp_path)
        wait_until(lambda: observer.latest("radar1/status").get("online"), "the agent")
        assert (
            spawn("quorad", "deploy", room_model, "--config", tmp_path / "operator.toml").wait()
            == 0
        )
        wait_until(lambda: observer.json("decision"), "a decision")
    assert not list(tmp_path.rglob("*broker*"))
