import pytest

from quorad.datasets import load_dataset
from quorad.simulation import Room, takes, write_takes
from quorad.training import train

pytest_plugins = ["brokers", "live_site", "n210.fixtures"]


@pytest.fixture(scope="session")
def room_dataset(tmp_path_factory):
    """What `quorad simulate` writes by default: 6 gestures, 6 people, 5 repeats, 3 radars."""
    folder = tmp_path_factory.mktemp("room") / "takes"
    room = Room.spread_out()
    write_takes(folder, room, takes(room))
    return folder


@pytest.fixture(scope="session")
def room_model(room_dataset):
    path = room_dataset.with_name("room.quorad")
    train(load_dataset(room_dataset)).save(path)
    return path
