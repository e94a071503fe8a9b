import fcntl
import os
import signal
import subprocess
import sys
import termios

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


RELOADING = """
import time
from quorad.service import lifecycle
lifecycle.interrupt_on_signals(reloads=True)
with lifecycle.until_stopped():
    print("ready", flush=True)
    while not lifecycle.take_reload_request():
        time.sleep(0.01)
    print("reloaded", flush=True)
    time.sleep(60)
"""


def test_sighup_reloads_until_it_means_that_the_terminal_has_closed():
    master, slave = os.openpty()
    command = [sys.executable, "-c", RELOADING]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: _control(slave), close_fds=True
    ) as process:
        os.close(slave)
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(signal.SIGHUP)
        assert process.stdout.readline() == b"reloaded\n"
        os.close(master)
        assert process.wait(30) == 0


def _control(terminal):
    os.setsid()
    fcntl.ioctl(terminal, termios.TIOCSCTTY, 0)
