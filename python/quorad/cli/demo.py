"""`quorad demo`: train, then run a whole site on motions that training never saw."""

from __future__ import annotations

import importlib.util
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from quorad.cli.train import train_options
from quorad.console.output import json_option, plain
from quorad.console.progress import working
from quorad.datasets import load_dataset
from quorad.errors import InputError, RunError
from quorad.files import refuse_to_overwrite
from quorad.model import Model
from quorad.recordings import ReadOptions
from quorad.service.lifecycle import interrupt_on_signals
from quorad.service.option_types import Amount
from quorad.service.options import read_options

if TYPE_CHECKING:
    from quorad.training import TrainSettings

PLAYING_SECONDS = 15.0
MODEL, TEST = "model.quorad", "test"


@click.command()
@click.argument("dataset", required=False, type=click.Path(path_type=Path))
@click.option("--wall", is_flag=True, help="Simulate two range radars that look through walls.")
@click.option(
    "--speed",
    type=Amount(),
    help="Times real time, or takes a second; 0 is flat out.  [default: to last about 15 s]",
)
@click.option(
    "--keep",
    metavar="DIR",
    type=click.Path(file_okay=False, path_type=Path),
    help="Keep the model and the test motions here.",
)
@train_options
@read_options
@json_option
def command(
    dataset: Path | None,
    wall: bool,
    speed: float | None,
    keep: Path | None,
    settings: TrainSettings,
    reading: ReadOptions,
    as_json: bool,
) -> None:
    """Train, then run a broker, agents and fusion on unseen motions.

    With no DATASET, it simulates a room. With one, it holds out a person and plays their takes.

    \b
    Examples:
      quorad demo
      quorad demo --wall
      quorad demo takes.npz --bits 12 --keep result
    """
    if importlib.util.find_spec("amqtt") is None:
        raise RunError("the demo needs amqtt; install quorad[workstation]")
    from quorad.tools.demo.processes import Processes
    from quorad.tools.demo.scoreboard import Scoreboard
    from quorad.tools.demo.shows import held_out_show, simulated_show, wall_show
    from quorad.tools.demo.stage import Stage
    from quorad.training import train

    def say(text: str) -> None:
        click.echo(plain(text), err=as_json)

    if wall and dataset:
        raise InputError("--wall simulates its own scene; leave out DATASET, or --wall")
    if wall and settings.paper:
        raise InputError("the paper's method cannot find motions in frames; leave out --method")
    if keep:
        refuse_to_overwrite(keep / MODEL, keep / TEST, keep / f"{TEST}.npz")
    interrupt_on_signals()
    with Processes() as processes:
        folder = keep or processes.folder
        if dataset:
            show = held_out_show(load_dataset(dataset, reading), folder / TEST)
        elif wall:
            say("Simulating a room behind walls, with two range radars.")
            show = wall_show(processes.folder / "takes", folder / TEST)
        else:
            say("Simulating a room with three radars.")
            show = simulated_show(processes.folder / "takes", folder / TEST)
        say(
            f"Training on {len(show.training.takes)} takes of {len(show.training.classes)} classes."
        )
        with working("Training"):
            model = train(show.training, settings)
        model.save(folder / MODEL)
        say(_describe_bits(model))
        if speed is None:
            speed = show.seconds / PLAYING_SECONDS

        scoreboard = Scoreboard(show.truths, model.classes, model.tolerance, as_json)
        stage = Stage(processes, scoreboard.add)
        url = stage.start_broker()
        say(f"Starting the fusion service and the agents, on a broker at {url}.")
        with stage.fusion(url, folder / MODEL) as page:
            say(f"Watch it live at {page} (--speed 1 gives you longer).")
            say(f"Playing {show.description}.")
            scoreboard.begin()
            stage.play({name: show.sources[name] for name in model.voters}, speed)
        summary = scoreboard.finish()
        if not as_json:
            say("")
        say(summary)
        say(f"The radars sent {stage.votes:,} votes, {stage.vote_bytes:,} bytes of payload in all.")
        if keep:
            again = ["quorad", "evaluate", str(keep / MODEL), str(show.test)]
            say(f"Kept the model and the test motions. To score them: {shlex.join(again)}")


def _describe_bits(model: Model) -> str:
    shares = (f"{name} {radar.bits or 'none (silent)'}" for name, radar in model.radars.items())
    return f"Bits in a vote: {', '.join(shares)}."
