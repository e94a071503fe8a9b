"""Live radars for the tests of record and scope: real capture servers on a real broker."""

import json
import subprocess
import sys
import threading
import time
from contextlib import ExitStack

import numpy as np
import pytest

from quorad.acquisition import Acquisition
from quorad.listening import Chunk
from quorad.mqtt.broker import Broker
from quorad.protocol.topics import Topics
from quorad_edge.captures import CaptureServer
from quorad_edge.recent import Recent

RATE = 8000
TOPICS = Topics("default")


class Radar:
    """Leakage and noise in real time, and a chirp during each of `motions` (monotonic starts)."""

    def __init__(self, url, name, motions, past=5, leakage=0.1, echo=0.01, complex=True, **tuning):
        self._motions, self._leakage, self._echo, self._complex = motions, leakage, echo, complex
        self._origin = time.monotonic() - past
        self._stop = threading.Event()
        signal = Acquisition(RATE, complex, **tuning)
        self._recent = Recent(signal, 2000)
        self.server = CaptureServer(self._recent, name, Broker.parse(url), TOPICS)
        self._thread = threading.Thread(target=self._run)

    def __enter__(self):
        self.server.__enter__()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.server.__exit__()

    def _run(self):
        rng, done = np.random.default_rng(0), 0
        while not self._stop.wait(0.02):
            end = int((time.monotonic() - self._origin) * RATE)
            times = self._origin + np.arange(done, end) / RATE
            iq = self._leakage + 1e-4 * (rng.normal(size=(len(times), 2)) @ [1, 1j])
            for start in list(self._motions):
                t = np.clip(times - start, 0, 0.6)
                envelope = self._echo * np.sin(np.pi * t / 0.6) ** 2
                iq += envelope * np.exp(2j * np.pi * (30 * t + 60 * t**2))
            samples = (iq if self._complex else iq.real).astype(np.complex64)
            self._recent.feed(Chunk(samples, self._origin + end / RATE))
            done = end


class Rig(ExitStack):
    def __init__(self, url):
        super().__init__()
        self.url, self.motions = url, []

    def radar(self, name, **options):
        return self.enter_context(Radar(self.url, name, self.motions, **options))

    def run(self, *arguments, on_event=lambda event, process: None, answers="", **options):
        """A command's exit status, JSON lines and standard error."""
        command = [sys.executable, "-m", "quorad", *arguments, "--broker", self.url, "--json"]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        with subprocess.Popen(list(map(str, command)), text=True, **pipes, **options) as process:
            self.callback(process.kill)
            process.stdin.write(answers)
            process.stdin.close()
            events = []
            for line in process.stdout:
                events.append(json.loads(line))
                on_event(events[-1], process)
            errors = process.stderr.read()
        assert "Traceback" not in errors
        return process.returncode, events, errors


@pytest.fixture
def rig(mosquitto):
    with Rig(mosquitto.url) as rig:
        yield rig
