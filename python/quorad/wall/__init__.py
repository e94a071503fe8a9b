"""Activity recognition through a wall; see docs/wall.md."""
