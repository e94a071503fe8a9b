"""A million stored decisions: how soon a day's are listed, and the page is served."""

import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import ExitStack, closing
from pathlib import Path

import click
import numpy as np

from bench.latency import start_mosquitto
from bench.recognition import trained_in
from quorad.listening.gathering import Decision
from quorad.model import Model
from quorad.simulation import Room
from quorad.site.descriptions import record_of
from quorad.site.history import DAY, History
from quorad_fusion.archive import FILE

DAYS = 29.5


def fill(state: Path, model: Model, count: int) -> None:
    """Spread evenly over the last month, each with three radars' votes."""
    rng, now, names = np.random.default_rng(0), time.time(), model.voters[:3]
    kinds = []
    for _ in range(1000):
        ballots = {
            name: rng.multinomial(5, rng.dirichlet([0.1] * len(model.classes))) / 5
            for name in names
        }
        places = dict.fromkeys(names, ("5f0c21aa", 86400.25))
        kinds.append(
            record_of(model, Decision(*model.fuse(ballots), now, ballots, places=places), now)
        )
    state.mkdir()
    with closing(History(state / FILE, 30)) as history:
        for numbers in np.array_split(np.arange(count), 100):
            times = (now - DAYS * DAY * (1 - numbers / count)).round(3).tolist()
            history.add(
                [
                    kinds[n % 1000] | {"id": f"9e1b07c4-{n}", "at": at, "time": at}
                    for n, at in zip(numbers.tolist(), times, strict=True)
                ]
            )


@click.command()
@click.option("--decisions", default=1_000_000)
def main(decisions: int) -> None:
    """Through Mosquitto on loopback."""
    model = trained_in(Room.spread_out(), 0)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model.save(folder / "model")
        fill(folder / "state", model, decisions)
        broker = f"--broker={start_mosquitto(stack, folder)}"
        options = f"--model={folder}/model", f"--state={folder}/state", "--http=0", broker
        command = [sys.executable, "-m", "quorad_fusion", *options]
        fusion = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(fusion.kill)
        assert fusion.stderr
        url = fusion.stderr.readline().split()[-1]
        time.sleep(3)

        def listed(*arguments: str) -> str:
            command = [sys.executable, "-m", "quorad", "history", broker, *arguments]
            return f"{subprocess.check_output(command).count(10):,} lines"

        for name, work in {
            "quorad history --since 1d --json": lambda: listed("--since=1d", "--json"),
            "quorad history --since 1d": lambda: listed("--since=1d"),
            "quorad history --help, for its start": lambda: listed("--help"),
            "The page": lambda: f"{len(urllib.request.urlopen(url).read()):,} bytes",
        }.items():
            times = []
            for _ in range(5):
                time.sleep(1.1)  # past every cache
                began, size = time.perf_counter(), work()  # type: ignore[no-untyped-call]
                times.append(time.perf_counter() - began)
            click.echo(f"{name}: {size}; median {np.median(times):.2f} s, worst {max(times):.2f} s")
        click.echo(f"The file has {(folder / 'state' / FILE).stat().st_size / 1e6:.0f} MB")


if __name__ == "__main__":
    main()
