"""`quorad monitor`: what each radar believes, what was decided and what it cost."""

import queue
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import click
from rich.console import Console
from rich.live import Live

from quorad.console.output import json_option, print_json
from quorad.model import load_model
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.topics import Message, Topics
from quorad.service.broker_options import broker_options
from quorad.service.lifecycle import interrupt_on_signals, until_stopped
from quorad.service.options import model_option
from quorad.site.overview import Overview
from quorad.tools.monitor.events import Events
from quorad.tools.monitor.following import ModelFollower
from quorad.tools.monitor.screen import draw

INTERVAL = 0.25  # seconds between looks at the site
MAX_INBOX = 10_000  # messages; beyond it the network thread waits


@click.command()
@model_option(False, "Decode the votes with this model, until fusion gives its own.")
@json_option
@broker_options
def command(model_path: Path | None, as_json: bool, broker: Broker, topics: Topics) -> None:
    """Watch a site: each radar's health and last vote, the decisions and the link's cost.

    It changes nothing. Into a pipe, it prints one JSON event a line. Ctrl-C ends it.

    \b
    Examples:
      quorad monitor --model room.quorad --broker mqtt://hub
      quorad monitor | jq 'select(.event == "radar")'
    """
    model = load_model(model_path) if model_path else None
    overview, follower = Overview(topics, model), ModelFollower(broker, topics, model)
    events = Events(overview, topics, time.monotonic())
    inbox = queue.Queue[Message](MAX_INBOX)
    wanted = (topics.decision, topics.fusion_status, topics.every_radar)
    # Quiet, because the view itself shows any trouble with the broker.
    link = Link(broker, dict.fromkeys(wanted, 0), inbox.put, quiet=True)
    console = Console()
    interrupt_on_signals()
    with until_stopped(), ExitStack() as stack:
        live = None
        if sys.stdout.isatty() and console.is_interactive and not as_json:
            live = stack.enter_context(Live(console=console, screen=True, auto_refresh=False))
        link.open()
        stack.callback(link.close, patience=0)
        due = time.monotonic() + INTERVAL
        while True:
            message = None
            with suppress(queue.Empty):
                message = inbox.get(timeout=max(due - time.monotonic(), 0))
            # Behind a slow reader, time is that of the backlog, or radars would seem silent.
            now = message.arrived if message else time.monotonic()
            if message:
                overview.receive(message)
                for event in () if live else events.of_message(message):
                    print_json(event)
            if now < due:
                continue
            if model := follower.poll(overview.running_model(now)):
                overview.use(model)
            if live:
                live.update(draw(console, overview.snapshot(now), link.trouble), refresh=True)
            else:
                for event in events.of_changes(link.trouble, now):
                    print_json(event)
            due = time.monotonic() + INTERVAL
