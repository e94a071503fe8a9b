"""The agent from the wheel of build-arm-wheel, in Debian's arm64 Python under qemu-user."""

import subprocess
import sys
from pathlib import Path

import pytest

from quorad import load_model

ROOT = Path(__file__).parents[1]
SYSTEM = ROOT / "build/arm-wheel/root"
PLATFORMS = ("manylinux2014_aarch64", "manylinux_2_27_aarch64", "manylinux_2_28_aarch64")
# A Raspberry Pi 4's processor.
PYTHON = ["qemu-aarch64", "-cpu", "cortex-a72", "-L", SYSTEM, SYSTEM / "usr/bin/python3.11"]


def test_the_emulated_agent_votes_like_the_native_one(room, mosquitto, observe, tmp_path):
    wheel = max(ROOT.glob("dist/*aarch64.whl"), key=lambda path: path.stat().st_mtime)
    packages = tmp_path / "packages"
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--only-binary=:all:"]
    pip += ["--python-version=3.11", *(f"--platform={name}" for name in PLATFORMS)]
    subprocess.run([*pip, "--target", packages, wheel], check=True)
    model = load_model(room / "room.quorad")

    def votes(*python):
        observer = observe(mosquitto.url)
        agent = "-m quorad_edge --model room.quorad --radar radar1 --speed 0 --wait 0"
        options = ["--source", "stream/radar1.sigmf-meta", "--broker", mosquitto.url]
        subprocess.run([*python, *agent.split(), *options], cwd=room, check=True)
        observer.sync()
        return [model.radar("radar1").unpack(vote)[2] for vote in observer.payloads("/vote")]

    emulated = votes("env", f"PYTHONPATH={packages}", *PYTHON)
    native = votes(sys.executable)
    assert len(emulated) == len(native) > 0
    for ours, theirs in zip(emulated, native, strict=True):
        assert ours == pytest.approx(theirs, abs=0.01)
