import io
import os
import time

import numpy as np
import pytest
from rich.console import Console

from capture_rig import rig  # noqa: F401
from quorad.acquisition import Acquisition, collisions
from quorad.protocol.captures import Reply
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.tools.capture.client import Capture
from quorad.tools.capture.levels import measure
from quorad.tools.capture.screen import draw
from quorad.tools.capture.watch import Reading

# ruff: noqa: F811


def captured(peak=0.1, echo=0.0, hum=0.0):
    times = np.arange(16_000) / 2000
    iq = 0.1 + 1e-4 * (np.random.default_rng(0).normal(size=(len(times), 2)) @ [1, 1j])
    iq += hum * np.cos(2 * np.pi * 50 * times)
    iq += echo * np.exp(2j * np.pi * 100 * times - ((times - 6.5) / 0.3) ** 2)
    samples = iq.astype(np.complex64)
    about = Reply("", "", Acquisition(2000.0, True, 5.8e9, 20, 0), 0, 0, 0.0, peak, samples)
    return Capture(about, samples, peak)


def test_scope_follows_radars_that_come_and_go(rig, room_model):
    rig.motions.append(time.monotonic() - 1)
    rig.radar("a", carrier=5.8e9, rx_gain=10)
    clipped = rig.radar("b", carrier=5.8002e9, leakage=1.0, echo=0)
    states = []

    def watch(event, process):
        radars = event["radars"]
        if not states and all("leakage" in radars.get(name, {}) for name in "ab"):
            states.append(event)
            clipped.__exit__()
            rig.radar("c")
        elif states and radars["b"]["problem"] == "does not answer" and "c" in radars:
            process.terminate()

    assert rig.run("scope", "--seconds", 60, "--model", room_model, on_event=watch)[0] == 0
    a, b = (states[0]["radars"][name] for name in "ab")
    assert (a["leakage"], a["headroom"]) == pytest.approx((-20, 19.2), abs=0.3)
    assert (a["suggested_gain"], a["clipping"], b["clipping"]) == (17, False, True)
    assert a["motion_snr"] > 40
    assert b["motion_snr"] is None
    assert "hear each other" in states[0]["warnings"][0]
    assert "the model has no radar a" in states[0]["warnings"]


def test_a_real_agent_serves_captures_with_no_model(rig, spawn, tmp_path):
    with SigmfWriter(tmp_path / "a.sigmf-meta", Acquisition(2000, True, 5.8e9)) as writer:
        writer.write(np.tile(captured().samples, 10))
    source = ("--source", tmp_path / "a.sigmf-meta", "--wait", 0)
    spawn("quorad_edge", "--radar", "a", *source, "--captures", "--broker", rig.url)

    def watch(event, process):
        if "leakage" in event["radars"]["a"]:
            process.terminate()

    reading = rig.run("scope", "--patience", 60, on_event=watch)[1][-1]["radars"]["a"]
    assert (reading["carrier"], reading["leakage"]) == (5.8e9, -20)


def test_motion_snr_follows_the_echo_and_ignores_hum():
    weak, strong = (measure(captured(echo=echo))[0].motion_snr for echo in (1e-3, 1e-2))
    assert strong - weak == pytest.approx(20, abs=1.5)
    assert measure(captured(hum=0.01))[0].motion_snr is None


@pytest.mark.parametrize(("peak", "gain"), [(1, 2), (0.7, 11), (0.2, 20), (0.05, 34), (0, 20)])
def test_the_suggested_gain_leaves_headroom(peak, gain):
    assert measure(captured(peak))[0].suggested_gain == gain


def test_the_picture_fits_and_puts_a_late_approach_at_the_top_right():
    capture = captured(echo=0.01)
    console = Console(file=io.StringIO(), width=80, height=24, color_system=None)
    reading = Reading(capture.about, "", *measure(capture))
    console.print(draw(console, {"[red]a\x1b": reading}, [], None))
    title, _, *rows = console.file.getvalue().split(os.linesep)[:-1]
    assert title.startswith("[red]a\\x1b  5800 MHz")
    bright = [(row, line.index("@")) for row, line in enumerate(rows) if "@" in line]
    assert bright
    assert all(row < len(rows) / 2 - 1 and 55 < column < 75 for row, column in bright)
    assert len(rows) <= 21


def test_only_close_carriers_collide():
    assert collisions({"a": 5.74e9, "b": 5.8e9, "c": 5.86e9}) == []
    (sentence,) = collisions({"a": 5.8002e9, "b": 5.74e9, "c": 5.8e9})
    assert sentence.startswith("c (5800 MHz) and a (5800.2 MHz)")
