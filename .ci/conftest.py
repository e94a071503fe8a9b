"""These checks fetch packages, so `make test` leaves them to targets of their own."""

import subprocess
import sys

import pytest

pytest_plugins = ["brokers"]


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
