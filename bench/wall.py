"""Simulated scenes behind walls of several thicknesses, and what an agent on sweeps costs."""

import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np

from bench.agent import cpu_seconds, private_megabytes
from quorad.console.tables import percent, print_table
from quorad.datasets import load_dataset
from quorad.evaluation.scores import score_sessions
from quorad.tools.demo.shows import WALL_HEIGHTS, WALL_TRAINING
from quorad.training import train
from quorad.wall.simulation.person import people_of
from quorad.wall.simulation.radar import SWEEP_RATE
from quorad.wall.simulation.scene import write_scenes

from brokers import Mosquitto, Observer, wait_until  # isort: skip (bench.agent sets the path)

WALLS = (0.12, 0.2, 0.3)  # m
NEW_HEIGHTS = (1.62, 1.7, 1.78, 1.86)
FALL = "walking_to_falling"
CORE_TARGET = 5.0  # per cent


def scores(folder: Path, wall: float) -> list[object]:
    write_scenes(folder / "takes", people_of(WALL_HEIGHTS, 1, 0), WALL_TRAINING, wall, 0)
    write_scenes(folder / "new", people_of(NEW_HEIGHTS, 1, 1), WALL_TRAINING, wall, 1)
    model = train(load_dataset(folder / "takes"))
    model.save(folder / "wall.quorad")
    stream = score_sessions(model, load_dataset(folder / "new"))
    assert stream
    falls = stream["classes"][FALL]
    return [
        f"{100 * wall:g} cm",
        "windows" if model.stride else "motions",
        stream["motions"],
        percent(stream["right"]),
        f"{falls['found']} of {falls['motions']}",
        falls["false"],
    ]


def agent_load(folder: Path, seconds: float) -> str:
    """Sweeps go down a pipe one at a time, in real time, as a radar's own program sends them."""
    sweeps = np.load(min((folder / "new").glob("*-radar0.npz")))["sweeps"]
    with ExitStack() as stack:
        broker = Mosquitto(folder)
        stack.callback(broker.close)
        broker.start()
        observer = Observer(broker.url)
        stack.callback(observer.link.close)
        options = f"--model={folder / 'wall.quorad'}", f"--broker={broker.url}", "--radar=radar0"
        command = [sys.executable, "-m", "quorad_edge", *options, "--source=-"]
        agent = stack.enter_context(subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0))
        assert agent.stdin
        wait_until(lambda: observer.latest("/status"), "the agent")
        began, used = time.monotonic(), cpu_seconds(agent.pid)
        for number, sweep in enumerate(sweeps[: round(seconds * SWEEP_RATE)]):
            time.sleep(max(began + number / SWEEP_RATE - time.monotonic(), 0))
            agent.stdin.write(sweep.tobytes())
        share = 100 * (cpu_seconds(agent.pid) - used) / (time.monotonic() - began)
        memory, votes = private_megabytes(agent.pid), len(observer.payloads("/vote"))
    missed = ": missed" if share > CORE_TARGET else ""
    return (
        f"{votes} votes; {memory:.0f} MB; {share:.2f}% of a core, at most {CORE_TARGET:g}{missed}"
    )


@click.command()
@click.argument("walls", nargs=-1, type=float)
@click.option("--seconds", type=click.FloatRange(10, WALL_TRAINING), default=40.0)
def main(walls: tuple[float, ...], seconds: float) -> None:
    """Trains on five people and scores four others, in other rooms with a wall as thick."""
    rows, load = [], ""
    for wall in walls or WALLS:
        with tempfile.TemporaryDirectory() as folder:
            rows.append(scores(Path(folder), wall))
            load = load or agent_load(Path(folder), seconds)
    print_table(["wall", "votes on", "activities", "one right decision", "falls", "false"], rows)
    click.echo(f"An agent on a pipe of simulated sweeps: {load}")


if __name__ == "__main__":
    main()
