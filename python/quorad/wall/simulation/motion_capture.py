"""Recorded movement, cut and stretched to a take."""

from typing import NamedTuple

import numpy as np

from quorad.core.native import Reals
from quorad.wall.simulation.radar import SWEEP_RATE, TAKE_SECONDS, TIMES
from quorad.wall.simulation.skeleton import HIP, SHOULDERS, STANDARD_HEIGHT, turned

SMOOTHING = 0.015  # s; the jitter of markers would show as Doppler
SETTLING = 0.1  # s; a short clip eases into and out of its held first and last pose


class MotionCapture(NamedTuple):
    points: Reals  # [point, xyz, frame] of a person of the standard height, z up
    rate: float  # frames a second

    def take(self, height: float, rng: np.random.Generator) -> Reals:
        """A random stretch as [point, xyz, time], starting at the origin and facing +x."""
        from scipy.interpolate import CubicSpline
        from scipy.ndimage import gaussian_filter1d

        size = height / STANDARD_HEIGHT
        pace = rng.uniform(0.9, 1.1) / size**0.5
        last = self.points.shape[2] - 1
        spare = last - TAKE_SECONDS * pace * self.rate
        frames = rng.random() * spare + TIMES.astype(float) * pace * self.rate
        if spare < 0:
            frames = gaussian_filter1d(frames.clip(0, last), SETTLING * SWEEP_RATE, mode="nearest")
        used = np.arange(max(int(frames[0]) - 2, 0), min(int(frames[-1]) + 3, last) + 1)
        points = CubicSpline(used, self.points[..., used], axis=2)(frames)
        points = gaussian_filter1d(points, SMOOTHING * SWEEP_RATE, mode="nearest")
        points[:, :2] -= points[HIP, :2, :1].copy()
        left, right = points[SHOULDERS, :, 0]
        x, y, _ = left - right
        return turned((size * points).astype(np.float32), np.degrees(np.arctan2(x, y)))
