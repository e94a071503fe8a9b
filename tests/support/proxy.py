"""A bad link on loopback: a TCP proxy that delays, jitters and stalls, but keeps the order."""

import math
import queue
import random
import socket
import threading
import time
from contextlib import suppress


class Proxy:
    """`up` and `down` are seconds towards the broker and back. `stall` is (every, for)."""

    def __init__(self, port, up=0.0, down=0.0, jitter=0.0, stall=(math.inf, 0)):
        self.lost = set()  # the ways in which nothing arrives
        self._target, self._delays, self._jitter, self._stall = (
            port,
            {"up": up, "down": down},
            jitter,
            stall,
        )
        self._rng, self._began = random.Random(0), time.monotonic()
        self._server = socket.create_server(("127.0.0.1", 0))
        self.url = f"mqtt://127.0.0.1:{self._server.getsockname()[1]}"
        _in_background(self._accept)

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        while True:
            ends = self._server.accept()[0], socket.create_connection(("127.0.0.1", self._target))
            for source, sink, (way, delay) in zip(
                ends, ends[::-1], self._delays.items(), strict=True
            ):
                sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                line = queue.SimpleQueue()
                _in_background(self._take, source, line, delay)
                _in_background(self._give, line, sink, way)

    def _take(self, source, line, delay):
        data = True
        while data:
            data = b""
            with suppress(OSError):
                data = source.recv(1 << 16)
            now, (every, length) = time.monotonic(), self._stall
            left = every - (now - self._began) % every
            stall = left if left < length else 0
            line.put((now + stall + delay + self._rng.uniform(0, self._jitter), data))

    def _give(self, line, sink, way):
        with sink:
            while True:
                due, data = line.get()
                time.sleep(max(due - time.monotonic(), 0))
                if not data:
                    return sink.shutdown(socket.SHUT_RDWR)
                if way not in self.lost:
                    sink.sendall(data)


def _in_background(work, *arguments):
    def run():
        with suppress(OSError):
            work(*arguments)

    threading.Thread(target=run, daemon=True).start()
