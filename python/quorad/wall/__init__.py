"""Activity recognition through a wall; see docs/range-radars.md."""
