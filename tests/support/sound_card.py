"""An ALSA device on which the simulated room plays live, through a PulseAudio of its own."""

import os
import subprocess
import threading
import time
from contextlib import suppress

import numpy as np

from brokers import find_program, wait_until
from n210.live_room import LiveRoom

RATE = 44_100
AMPLIFIER = 10


class SoundCard:
    """A module with one output, on the right side of a card that ALSA calls `USB`."""

    def __init__(self, folder):
        fifo, socket = folder / "line-in", folder / "pulse.socket"
        # PortAudio 19.6 aborts unless some device fails to open, as some do on any real system.
        (folder / "alsa.conf").write_text(
            f'pcm.USB {{ type pulse; server "unix:{socket}"; device "line" }}\n'
            "pcm.absent { type hw; card 31 }"
        )
        self.environment = {"ALSA_CONFIG_PATH": str(folder / "alsa.conf"), "HOME": str(folder)}
        modules = (
            f"module-native-protocol-unix socket={socket} auth-anonymous=1",
            f"module-pipe-source source_name=line file={fifo} format=s16le rate={RATE} channels=2",
        )
        self._server = subprocess.Popen(
            [find_program("pulseaudio"), "-n", "--exit-idle-time=-1", "--use-pid-file=no"]
            + [f"--load={module}" for module in modules],
            env=os.environ | self.environment | {"XDG_RUNTIME_DIR": str(folder)},
            stderr=subprocess.DEVNULL,
        )
        wait_until(lambda: fifo.exists() and socket.exists(), "PulseAudio")
        self.room, self._lock = LiveRoom(), threading.Lock()
        threading.Thread(target=self._feed, args=(fifo,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._server.kill()
        self._server.wait()

    def play(self, label):
        with self._lock:
            return self.room.play(label, 0)

    def _feed(self, fifo):
        rng, size, at = np.random.default_rng(0), RATE // 50, time.monotonic()
        offset = self.room.heard_by(0, at + np.arange(size) / RATE).mean()
        with suppress(BrokenPipeError), fifo.open("wb", buffering=0) as line:
            while True:
                time.sleep(max(at + size / RATE - time.monotonic(), 0))
                with self._lock:
                    heard = self.room.heard_by(0, at + np.arange(size) / RATE) - offset
                sides = rng.normal(0, 0.3, size), 32767 * AMPLIFIER * heard.real
                line.write(np.rint(np.column_stack(sides)).astype("<i2").tobytes())
                at += size / RATE
