import subprocess
import sys

BLOCKED = """
import signal, sys, threading
from quorad.service.lifecycle import interrupt_on_signals, until_stopped
interrupt_on_signals()
threading.Timer(0.5, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGTERM)).start()
with until_stopped():
    sys.stdin.read()
"""


def test_a_signal_that_misses_a_blocked_read_still_stops_the_service():
    with subprocess.Popen([sys.executable, "-c", BLOCKED], stdin=subprocess.PIPE) as process:
        assert process.wait(30) == 0
