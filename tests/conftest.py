import fcntl
import os

import pytest

from quorad.datasets import load_dataset
from quorad.simulation import Room, takes, write_takes
from quorad.training import train

pytest_plugins = ["brokers", "browser", "learning_site", "live_site", "n210.fixtures"]


def _made_once(path, make):
    """For all of pytest's workers."""
    with path.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            make(path)
    return path


@pytest.fixture(scope="session")
def room_dataset(tmp_path_factory):
    """What `quorad simulate` writes by default: 6 gestures, 6 people, 5 repeats, 3 radars."""
    base, room = tmp_path_factory.getbasetemp(), Room.spread_out()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "room"
    folder.mkdir(exist_ok=True)
    return _made_once(folder / "takes", lambda path: write_takes(path, room, takes(room)))


@pytest.fixture(scope="session")
def room_model(room_dataset):
    return _made_once(
        room_dataset.with_name("room.quorad"),
        lambda path: train(load_dataset(room_dataset)).save(path),
    )
