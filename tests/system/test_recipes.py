"""The recipes of docs/radios.md, as written there, with the real arecord and GNU Radio."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from brokers import PATIENCE, find_program, wait_until
from places import ROOT
from quorad import simulation
from quorad.datasets import load_dataset
from quorad.training import train

PAGE = (ROOT / "docs/radios.md").read_text()
ROOM = simulation.Room.spread_out()
RADAR = "radar1"
LABELS = ["push", "clap"]  # one real channel can tell these apart
AMPLIFIER = 10

# ALSA's file plugin stands in for card 1.
ALSA_CONFIG = """
pcm.hw {
    @args [ CARD ]
    @args.CARD.type string
    type file
    slave.pcm { type null }
    file "/dev/null"
    infile "card.raw"
}
"""


def recipe(words):
    [block] = [b for b in re.findall(r"```\w+\n(.*?)```", PAGE, re.DOTALL) if words in b]
    return block.strip()


def at_line_level(iq):
    return AMPLIFIER * (iq - iq.mean())


def echo_at(rate):
    person = simulation.Person.random(np.random.default_rng(5))
    iq = simulation.Scene.from_labels(ROOM, person, LABELS, 2.0, lead=3.0).render()[RADAR]
    return resample_poly(iq - iq.mean(), rate, int(ROOM.rate)) + iq.mean()


def train_on_one_channel(folder):
    rows = ["file,label,radar,person"]
    for number, take in enumerate(simulation.takes(ROOM, LABELS, people=4, repeats=3)):
        soundfile.write(folder / f"{number}.wav", at_line_level(take.iq[RADAR]).real, 2000)
        rows.append(f"{number}.wav,{take.label},{RADAR},{take.person}")
    (folder / "labels.csv").write_text("\n".join(rows))
    train(load_dataset(folder)).save(folder / "real.quorad")
    return folder / "real.quorad"


@pytest.fixture
def decide(mosquitto, observe, spawn, tmp_path):
    def run(command, model):
        (tmp_path / "room.quorad").symlink_to(model)
        observer = observe(mosquitto.url)
        spawn("quorad_fusion", "--model", model, "--broker", mosquitto.url)
        wait_until(lambda: observer.latest("fusion/status"), "the fusion service")
        environment = {
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "HOME": str(tmp_path),
            "ALSA_CONFIG_PATH": str(tmp_path / "alsa.conf"),
        }
        subprocess.run(
            ["bash", "-o", "pipefail", "-c", f"{command} --broker {mosquitto.url} --wait 0"],
            cwd=tmp_path,
            env=os.environ | environment,
            timeout=PATIENCE,
            check=True,
        )
        wait_until(lambda: len(observer.payloads("decision")) >= len(LABELS), "the decisions")
        return [decision["label"] for decision in observer.json("decision")]

    return run


@pytest.mark.parametrize("channels", [1, 2])
def test_a_sound_card(decide, room_model, tmp_path, channels):
    find_program("arecord")
    iq = at_line_level(echo_at(48000))
    frames = np.column_stack([iq.real, iq.imag][:channels])
    np.rint(32767 * frames).astype("<i2").tofile(tmp_path / "card.raw")
    (tmp_path / "alsa.conf").write_text(ALSA_CONFIG)
    command = recipe(f"-c {channels}").replace("arecord", f"arecord -d {len(iq) // 48000}")
    model = room_model if channels == 2 else train_on_one_channel(tmp_path)
    assert decide(command, model) == LABELS


def test_gnu_radio(decide, room_model, tmp_path):
    find_program("gnuradio-config-info")
    iq = echo_at(200_000)
    iq = iq * np.exp(2j * np.pi * 25e3 / 200e3 * np.arange(len(iq)))
    iq.astype(np.complex64).tofile(tmp_path / "radio.cf32")
    (tmp_path / "radar.py").write_text(recipe("from gnuradio"))
    assert decide(recipe("python3 radar.py"), room_model) == LABELS
