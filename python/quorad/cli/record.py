"""`quorad record`: collect labelled takes from every radar at once."""

import datetime
import sys
import time
from pathlib import Path

import click

from quorad.console.output import json_option
from quorad.datasets.naming import numbered_radar
from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.names import fold
from quorad.protocol.captures import RING_SECONDS
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.service.option_types import Seconds, given_options
from quorad.tools.capture.options import listed, patience_option, radars_option
from quorad_edge.local import Sources, captures_from, local_options


@click.command(context_settings={"show_default": True})
@click.argument("path", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--labels", "--label", metavar="A,B,...", required=True, help="The motions.")
@click.option("--person", metavar="NAME", help="Who moves. Accuracy is judged on people left out.")
@click.option("--day", metavar="TEXT", show_default="today", help="The day, or the sitting.")
@click.option("--repeats", type=click.IntRange(1, 1000), default=10, help="Takes of each motion.")
@click.option("--seconds", type=Seconds(1, 60), default=3.0, help="The length of a take.")
@click.option("--countdown", type=Seconds(0, 60), default=3.0, help="Seconds before each take.")
@click.option(
    "--last",
    type=Seconds(2, RING_SECONDS),
    metavar="SECONDS",
    help="Instead of prompting, add a motion from the time just past.",
)
@click.option("--decision", metavar="ID", help="Instead of prompting, add that decision's motion.")
@click.option("--motion", type=click.IntRange(1), help="With --last: which one; 1 is the latest.")
@click.option(
    "--ask/--no-ask", default=None, show_default="on a terminal", help="Wait for answers."
)
@radars_option
@patience_option
@json_option
@broker_options
@local_options
def command(
    path: Path,
    labels: str,
    person: str | None,
    day: str | None,
    repeats: int,
    seconds: float,
    countdown: float,
    last: float | None,
    decision: str | None,
    motion: int | None,
    ask: bool | None,
    radars: list[str],
    patience: float,
    as_json: bool,
    broker: Broker,
    topics: Topics,
    sources: Sources,
) -> None:
    """Prompt for each motion and collect the take from every radar at once.

    Give --source, or run the agents with --captures. Stop at any time: the same command resumes.
    The site publishes no decision while it prompts.

    \b
    Examples:
      quorad record takes --labels push,wave --person p1 --source sound:USB
      quorad record takes --labels push,pull,wave --person p1
      quorad record takes --last 30 --label push --person p1
      quorad record takes --decision 9e1b07c4-3 --label push
    """
    called = time.monotonic()
    from quorad.tools.capture.client import CaptureClient
    from quorad.tools.capture.folder import TakeFolder, check_cell, check_class
    from quorad.tools.capture.kept import fetch_motion, label_motion
    from quorad.tools.capture.recorder import Dialogue, Recorder
    from quorad.tools.hub import Hub

    classes = list({fold(label): label for label in listed(labels)}.values())
    for label in classes or [""]:
        check_class(label)
    if (last or decision) and len(classes) > 1:
        raise InputError("--last and --decision add one motion; give one --label")
    others = given_options() & {"last", "day", "repeats", "seconds", "countdown"}
    if decision and others:
        raise InputError(f"--decision names the motion; leave out --{min(others)}")
    if motion and not last:
        raise InputError("--motion chooses among the motions of --last; give --last SECONDS")
    day = day or datetime.date.today().isoformat()
    check_cell("day", day)
    if ask is None:
        ask = sys.stdin.isatty() and not as_json
    dialogue = Dialogue(as_json, ask)
    with (
        TakeFolder(path) as folder,
        captures_from(sources, folder.radars() or [numbered_radar(0)], broker, topics) as (
            exchange,
            local_radars,
        ),
        CaptureClient(exchange, topics, patience) as client,
    ):
        if decision:
            check_cell("person", person or "")
            with Hub(broker, topics, patience) as hub:
                record, online = hub.decision(decision), hub.online()
            client.connect()
            fetched = fetch_motion(client, record, online.keys() & (radars or online))
            if fetched.captures:  # with none, label_motion gives the problems as its error
                for name, problem in fetched.problems.items():
                    warning = f"{name} {problem}"
                    dialogue.say("warning", f"Warning: {warning}", warning=warning)
            take, added, _ = label_motion(folder, record, fetched, classes[0], person or "")
            text = f"Saved as {take}." if added else f"It is already {take}, now {classes[0]}."
            dialogue.say("saved" if added else "relabelled", text, take=take, label=classes[0])
            return
        if person is None:
            person = dialogue.ask("Who moves", None) or ""
        if not person.strip() and any(row["person"] for row in folder.rows):
            raise InputError(f"the takes in {path} say who moved; give --person")
        check_cell("person", person)
        recorder = Recorder(client, folder, dialogue, person, day, patience)
        recorder.find_radars(radars or local_radars)
        if last:
            recorder.add_missed(classes[0], last, motion, called)
        else:
            with client.muting():
                recorder.record(classes, repeats, seconds, countdown)
