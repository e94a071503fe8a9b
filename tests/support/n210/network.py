"""A network with nothing but loopback, since the N210's ports are fixed."""

import ctypes
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

CLONE_NEWNET = 0x40000000
_libc = ctypes.CDLL(None, use_errno=True)


def _check(result):
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@contextmanager
def private_network():
    """Holds this thread, and the sockets, threads and processes that it starts. Needs root."""
    ip = shutil.which("ip", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin") or "ip"
    with Path("/proc/thread-self/ns/net").open("rb") as home:
        _check(_libc.setns(home.fileno(), CLONE_NEWNET))  # leave only if there is a way back
        _check(_libc.unshare(CLONE_NEWNET))
        try:
            # UHD 4.3 resolves nothing while 127.0.0.1 is the only address.
            script = b"link set lo up\naddr add 127.0.0.2/8 dev lo\n"
            subprocess.run([ip, "-batch", "-"], input=script, check=True)
            yield
        finally:
            _check(_libc.setns(home.fileno(), CLONE_NEWNET))
