"""Small streams of frames, in which each class is a blob with a course of its own."""

import numpy as np

from bench.frame_streams import Stream

RATE, BINS = 20.0, 24
COURSES = {"rise": (5, 18), "sink": (18, 5), "high": (19, 19)}


def stream(seed, count=12, pauses=(1.0, 2.0), seconds=1.0, noise=0.02, radars=1):
    rng = np.random.default_rng(seed)
    parts, motions, now = [np.zeros((round(3 * RATE), BINS))], [], round(3 * RATE)
    for number in range(count):
        label = list(COURSES)[number % 3]
        frames = round(seconds * RATE * rng.uniform(0.85, 1.15))
        course = np.linspace(*np.add(COURSES[label], rng.normal(0, 0.7, 2)), frames)
        rest = np.zeros((round(rng.uniform(*pauses) * RATE), BINS))
        parts += [np.exp(-np.square(np.arange(BINS) - course[:, None]) / 3), rest]
        motions.append((label, now, now + frames))
        now += frames + len(rest)
    clean = np.concatenate(parts)
    frames = np.abs(clean + noise * rng.standard_normal((radars, *clean.shape)))
    return Stream(frames.astype(np.float32), motions, f"p{seed}")
