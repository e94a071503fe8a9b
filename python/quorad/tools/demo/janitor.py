"""A process that cleans up after the demo, however that ends, even by SIGKILL.

It makes a temporary folder and prints its path. When its standard input closes, it removes the
folder and kills its process group, which the demo's other children have joined.
"""

import os
import signal
import sys
import tempfile

if __name__ == "__main__":
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    try:
        with tempfile.TemporaryDirectory(prefix="quorad-demo-") as folder:
            print(folder, flush=True)
            sys.stdin.read()
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)
