"""`quorad.Decimator` against GNU Radio's frequency-translating filter, from Debian."""

import subprocess
import timeit
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np

import quorad
from bench.measure import Row, check

RATE, FACTOR, SHIFT = 200_000, 200, 30_000
SAMPLES, CHUNK = 20_000_000, 100_000


def rows() -> Iterator[Row]:
    script = Path(__file__).parents[1] / "gnuradio_peer.py"
    command = ["/usr/bin/python3", "-P", script, SAMPLES, RATE, FACTOR, SHIFT]
    peer = subprocess.run([*map(str, command)], capture_output=True, text=True)
    if peer.returncode:
        click.echo("The decimator's peer needs Debian's gnuradio; leaving it out.", err=True)
        return
    tone = np.exp(2j * np.pi * SHIFT / RATE * np.arange(CHUNK)).astype(np.complex64)
    decimator = quorad.Decimator(RATE, FACTOR, SHIFT)
    check(np.abs(decimator(tone)[10:]), np.ones(CHUNK // FACTOR - 10))
    ours = min(timeit.repeat(lambda: decimator(tone), number=SAMPLES // CHUNK, repeat=15))
    yield Row("Mix and decimate by 200: 20 M samples", ours, float(peer.stdout), 8)
