"""A physical model of a room with people and CW radars in it. See docs/simulator.md."""

from quorad.simulation.background import Disturbances, GainStep
from quorad.simulation.body import Person
from quorad.simulation.datasets import SimulatedTake, takes, write_scene, write_takes
from quorad.simulation.motions import CONTINUING, GESTURES, MOTIONS, UNTRAINED
from quorad.simulation.room import Radar, Room
from quorad.simulation.scene import Scene

__all__ = [
    "CONTINUING",
    "GESTURES",
    "MOTIONS",
    "UNTRAINED",
    "Disturbances",
    "GainStep",
    "Person",
    "Radar",
    "Room",
    "Scene",
    "SimulatedTake",
    "takes",
    "write_scene",
    "write_takes",
]
