"""A stepped-frequency radar that watches a person through a wall; see docs/simulator.md."""

from quorad.wall.simulation.activities import ACTIVITIES
from quorad.wall.simulation.takes import simulate, simulate_clip

__all__ = ["ACTIVITIES", "simulate", "simulate_clip"]
