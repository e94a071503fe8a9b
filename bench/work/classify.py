"""`quorad classify`, the whole process, on an hour at 200 kS/s that lies in the page cache."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from bench.measure import Row
from bench.recognition import trained_in
from quorad.simulation import GESTURES, Person, Room, Scene

RATE, SECONDS, LOOP = 200_000, 3600, 20


def rows() -> Iterator[Row]:
    scene = Scene.from_labels(Room.spread_out(1, RATE), Person(), GESTURES[:4], duration=LOOP)
    [iq] = scene.render().values()
    with tempfile.TemporaryDirectory() as folder:
        model, recording = Path(folder, "model"), Path(folder, "hour.cf32")
        trained_in(Room.spread_out(1), 0).save(model)
        with recording.open("wb") as file:
            file.writelines([np.asarray(iq).data] * (SECONDS // LOOP))
        command = ["-m", "quorad", "classify", model, recording, "--rate", RATE, "--json"]
        times = []
        for _ in range(3):
            began = time.perf_counter()
            lines = subprocess.check_output([sys.executable, *map(str, command)]).splitlines()
            times.append(time.perf_counter() - began)
    named = sum(json.loads(line)["label"] in GESTURES for line in lines)
    assert named >= 0.7 * len(scene.script) * SECONDS // LOOP
    yield Row("classify: an hour at 200 kS/s, against real time", min(times), SECONDS, 2000)
