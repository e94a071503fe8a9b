"""What an idle radar and its fusion service put on the wire, by the interface's own counters.

Each case has a network of its own, in which both reach Mosquitto over loopback. Needs root.
"""

import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import click

from bench.latency import start
from bench.live_room import LiveRoom
from bench.recognition import trained_in
from quorad.simulation import Room

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/support"))
import subprocess

from brokers import Mosquitto, SecureSite
from n210 import private_network

SETTLING = 15  # seconds


class Case(NamedTuple):
    name: str
    target: float
    installed: bool = False
    options: tuple[str, ...] = ()


CASES = [
    Case("by default", 60),
    Case("with TLS and captures", 90, installed=True),
    Case("with --heartbeat 300", 15, options=("--heartbeat", "300")),
]


def _bytes_sent() -> int:
    """On loopback, each packet in either direction is sent once."""
    lines = Path("/proc/thread-self/net/dev").read_text().splitlines()
    return next(int(line.split()[9]) for line in lines if line.split()[0] == "lo:")


def _measure(model: Path, case: Case, seconds: float) -> float:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(private_network())
        broker = Mosquitto(folder)
        stack.callback(broker.close)
        hub = SecureSite(broker, folder) if case.installed else None
        (hub or broker).start()

        def service(module: str, user: str, *options: str) -> subprocess.Popen[bytes]:
            login = hub.options(user) if hub else ("--broker", broker.url)
            return start(
                stack,
                sys.executable,
                "-m",
                module,
                "--model",
                model,
                *login,
                *case.options,
                *options,
            )

        room = stack.enter_context(LiveRoom(Room.spread_out(), [], pause=60))
        fusion = service("quorad_fusion", "fusion", f"--state={folder}/fusion")
        keeping = ["--captures", "--keep-motions=7", f"--state={folder}/radar"] * case.installed
        agent = service(
            "quorad_edge",
            "radar1",
            "--radar=radar1",
            *room.source,
            *keeping,
        )
        room.connect("radar1", agent)
        time.sleep(SETTLING)
        before = _bytes_sent()
        time.sleep(seconds)
        assert fusion.poll() is agent.poll() is None
        return (_bytes_sent() - before) / seconds


def bytes_a_second(model: Path, cases: Sequence[Case], seconds: float) -> dict[Case, float]:
    with ThreadPoolExecutor(len(cases)) as pool:
        return dict(zip(cases, pool.map(lambda c: _measure(model, c, seconds), cases), strict=True))


@click.command()
@click.option("--seconds", default=600.0, show_default=True)
def main(seconds: float) -> None:
    """Both ways, with Ethernet's, IP's and TCP's headers, acknowledgements and pings."""
    with tempfile.TemporaryDirectory() as folder:
        trained_in(Room.spread_out(), 0).save(model := Path(folder, "model"))
        for case, measured in bytes_a_second(model, CASES, seconds).items():
            click.echo(f"{measured:5.1f} bytes a second {case.name}; at most {case.target:g}")


if __name__ == "__main__":
    main()
