"""These checks fetch packages, so `make test` leaves them to targets of their own."""

import platform
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from installs import install
from places import ROOT

pytest_plugins = ["brokers"]


@pytest.fixture(scope="session")
def wheel():
    """The one that `make wheel` built last."""
    return max(ROOT.glob(f"dist/*{platform.machine()}.whl"), key=lambda path: path.stat().st_mtime)


@pytest.fixture(scope="session")
def workstation(wheel):
    """The programs of a full install. It lies under /opt, since a service cannot see /tmp."""
    with tempfile.TemporaryDirectory(prefix="quorad-test-", dir="/opt") as name:
        Path(name).chmod(0o755)
        yield install(Path(name), f"{wheel}[workstation]")


@pytest.fixture(scope="session")
def room(tmp_path_factory):
    """A small model of one radar, its takes, and a long recording, all made by the checkout."""
    folder = tmp_path_factory.mktemp("room")
    for line in (
        "simulate takes --radars 1 --gestures clap,push --people 3",
        "simulate stream --radars 1 --gestures clap,push --continuous 20",
        "train takes -o room.quorad",
    ):
        subprocess.run([sys.executable, "-m", "quorad", *line.split()], cwd=folder, check=True)
    return folder
