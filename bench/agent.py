"""What an agent costs on an emulated N210 at 200 kS/s, UHD's threads included. Needs root."""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import cycle
from pathlib import Path

import click
import psutil

from quorad import simulation
from quorad.datasets import load_dataset
from quorad.training import train

sys.path.append(str(Path(__file__).parents[1] / "tests/support"))

from brokers import Mosquitto, Observer, wait_until
from n210 import Emulator, private_network

CORE_TARGET = 2.0  # per cent
MEMORY_TARGET = 40.0  # MB
MOTION_EVERY = 4.0  # seconds


def private_megabytes(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) * 1024 / 1e6


def cpu_seconds(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return float(times.user + times.system)


def trained_model(folder: Path) -> Path:
    room = simulation.Room.spread_out()
    simulation.write_takes(folder / "takes", room, simulation.takes(room))
    train(load_dataset(folder / "takes")).save(folder / "room.quorad")
    return folder / "room.quorad"


@click.command(context_settings={"ignore_unknown_options": True})
@click.option("--seconds", type=click.FloatRange(MOTION_EVERY), default=40.0, show_default=True)
@click.option("--model", type=click.Path(path_type=Path), help="Of quorad simulate's room.")
@click.argument("agent_options", nargs=-1)
def main(seconds: float, model: Path | None, agent_options: tuple[str, ...]) -> None:
    """Measures a real agent, with a gesture every 4 s. AGENT_OPTIONS go to it: --captures."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model = model or trained_model(folder)
        stack.enter_context(private_network())
        emulator = stack.enter_context(Emulator(1))
        broker = Mosquitto(folder)
        stack.callback(broker.close)
        broker.start()
        observer = Observer(broker.url)
        stack.callback(observer.link.close)

        options = "--model", model, "--broker", broker.url, *emulator.radios[0].arguments
        command = [sys.executable, "-m", "quorad_edge", *map(str, options), *agent_options]
        as_deployed = {k: v for k, v in os.environ.items() if not k.endswith("_NUM_THREADS")}
        agent = stack.enter_context(subprocess.Popen(command, env=as_deployed))
        stack.callback(agent.terminate)
        wait_until(lambda: observer.latest("/status").get("fault") == "", "the radio")

        began, used, memory, played = time.monotonic(), cpu_seconds(agent.pid), 0.0, 0
        labels = cycle(simulation.GESTURES)
        while time.monotonic() - began < seconds:
            emulator.play(next(labels))
            played += 1
            time.sleep(MOTION_EVERY)
            memory = max(memory, private_megabytes(agent.pid))
        share = 100 * (cpu_seconds(agent.pid) - used) / (time.monotonic() - began)
        votes = len(observer.payloads("/vote"))

    click.echo(f"Emulated N210 at 200 kS/s: {played} gestures, {votes} votes")
    for what, value, target in (
        ("% of a core", share, CORE_TARGET),
        ("MB of private memory (RssAnon)", memory, MEMORY_TARGET),
    ):
        missed = ": missed" if value > target else ""
        click.echo(f"{value:6.2f} {what}, at most {target:g}{missed}")


if __name__ == "__main__":
    main()
