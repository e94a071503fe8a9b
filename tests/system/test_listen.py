"""`listen`, `scope --source` and `record --source`, none of which needs a broker."""

import json
import re
import signal
import subprocess
import sys
import time
from urllib.request import urlopen

import numpy as np
import pytest

from brokers import PATIENCE, wait_until
from quorad import simulation

ROOM = simulation.Room.spread_out()
LABELS = ["push", "clap", "circle", "push"]
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
RAW = ("--rate", ROOM.rate, "--format", "cf32_le")


def quorad(*arguments, **options):
    command = [sys.executable, "-m", "quorad", *map(str, arguments)]
    return subprocess.run(command, timeout=4 * PATIENCE, **PIPES | options)


def await_line(stream, pattern):
    return next(filter(None, (re.search(pattern, line) for line in stream)))


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    folder, person = (
        tmp_path_factory.mktemp("scene"),
        simulation.Person.random(np.random.default_rng(5)),
    )
    for name, iq in (
        simulation.Scene.from_labels(ROOM, person, LABELS, 2.0, lead=3.0).render().items()
    ):
        iq.astype(np.complex64).tofile(folder / f"{name}.cf32")
    return {name: folder / f"{name}.cf32" for name in ROOM.names}


def test_three_sources_give_the_decisions_of_a_site(
    mosquitto, observe, spawn, room_model, recordings
):
    observer, site = observe(mosquitto.url), ("--model", room_model, "--broker", mosquitto.url)
    spawn("quorad_fusion", *site)
    for name, path in recordings.items():
        spawn(
            "quorad_edge",
            *site,
            "--radar",
            name,
            "--source",
            path,
            *RAW,
            "--speed",
            0,
            "--wait",
            20,
        )
    sources = [f"--source={name}={path}" for name, path in recordings.items()]
    done = quorad("listen", room_model, *sources, *RAW, "--speed", 0, "--json")
    assert done.returncode == 0, done.stderr
    wait_until(lambda: len(observer.json("decision")) == len(LABELS), "the site's decisions")
    local = [json.loads(line) for line in done.stdout.splitlines()]
    assert [decision["label"] for decision in local] == LABELS
    assert [d | {"id": ""} for d in local] == [d | {"id": ""} for d in observer.json("decision")]


def test_three_radios_decide_serve_the_page_and_stop(emulator, spawn, room_model):
    radios = emulator.radios
    sources = [f"--source={r.name}={r.source}" for r in radios]
    carriers = [f"--set={r.name}.carrier={r.carrier}" for r in radios]
    listen = spawn("quorad", "listen", room_model, *sources, *carriers, "--http", 8080, **PIPES)
    page = await_line(listen.stderr, r"page at (\S+)")[1]
    wait_until(lambda: all(radio.state()["on_air"] for radio in radios), "the carriers")
    time.sleep(2)  # some rest, for the detector's floor
    emulator.play("push")
    assert re.fullmatch(
        r"[\d:]{8}  push +[\d.]+  radar1, radar2, radar3\n", listen.stdout.readline()
    )
    with urlopen(page) as answer:
        assert "radar3" in answer.read().decode()
    with urlopen(f"{page.rstrip('/')}/metrics") as answer:
        assert re.search(r'decisions_total\{.*label="push".*\} 1', answer.read().decode())
    listen.send_signal(signal.SIGHUP)
    assert listen.wait(PATIENCE) == 0
    assert not any(radio.state()["on_air"] for radio in radios)


def test_it_stops_while_a_pipe_is_silent(spawn, room_model):
    listen = spawn(
        "quorad", "listen", room_model, "--source=radar1=-", *RAW, stdin=subprocess.PIPE, **PIPES
    )
    await_line(listen.stderr, "waiting for samples")
    listen.terminate()
    assert listen.wait(PATIENCE) == 0


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("", "give --source"),
        ("--source usrp:addr=127.0.0.11", "NAME=SOURCE; the radars are radar1, radar2, radar3"),
        ("--source left=-", "left has no vote"),
        ("--source radar1=- --source radar2=-", "give each its own"),
        ("--source radar1=- --set radar2.rate=1", "the radars are radar1"),
        ("--source radar1=- --set radar1.rat=1", "did you mean rate"),
        ("--source radar1=rtlsdr:0", "sound:DEVICE"),
        (
            "--source radar1=usrp:serial=1 --source radar2=usrp:serial=2 --carrier 5.8e9",
            "hear each",
        ),
        ("--source radar1=- --rate 2000 --format ri16_le", "was trained on I/Q"),  # by its agent
    ],
)
def test_a_slip_is_named(network, room_model, arguments, cause):
    done = quorad("listen", room_model, *arguments.split(), stdin=subprocess.DEVNULL)
    assert done.returncode == 2
    assert cause in done.stderr.splitlines()[-1]
