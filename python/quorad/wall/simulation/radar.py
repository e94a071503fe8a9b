"""The simulated stepped-frequency radar, and the length of a take."""

import numpy as np

FREQUENCIES = np.linspace(0.5e9, 2.5e9, 100)
SWEEP_RATE = 128.0
TAKE_SECONDS = 4.0
TIMES = np.arange(round(TAKE_SECONDS * SWEEP_RATE), dtype=np.float32) / SWEEP_RATE
ANTENNA = (0.0, 0.0, 1.5)
