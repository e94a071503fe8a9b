"""`quorad scope`: each radar's live spectrogram and levels."""

import itertools
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import click

from quorad.console.output import json_option, plain, print_json
from quorad.datasets.naming import numbered_radar
from quorad.mqtt.broker import Broker
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.service.lifecycle import interrupt_on_signals, until_stopped
from quorad.service.option_types import Amount, Seconds
from quorad.service.options import model_option
from quorad.tools.capture.options import patience_option, radars_option
from quorad_edge.local import Sources, captures_from, local_options

LIVE_INTERVAL = 0.25  # seconds between readings on a terminal
LOG_INTERVAL = 1.0


@click.command(context_settings={"show_default": True})
@model_option(False, "Report carriers and gains that differ from this model's training.")
@click.option("--seconds", type=Seconds(2, 60), default=8.0, help="The time shown and measured.")
@click.option("--span", type=Amount(), metavar="HZ", show_default="4 m/s", help="Doppler shown.")
@click.option("--count", type=click.IntRange(1), help="Stop after this many readings.")
@radars_option
@patience_option
@json_option
@broker_options
@local_options
def command(
    model_path: Path | None,
    seconds: float,
    span: float | None,
    count: int | None,
    radars: list[str],
    patience: float,
    as_json: bool,
    broker: Broker,
    topics: Topics,
    sources: Sources,
) -> None:
    """Show each radar's live spectrogram, leakage, headroom and motion SNR.

    Give --source, or run the agents with --captures; they need no model. Ctrl-C ends it.

    \b
    Examples:
      quorad scope --source sound:USB
      quorad scope --broker mqtt://hub
      quorad scope --model room.quorad --count 1 --json
    """
    from rich.console import Console
    from rich.live import Live

    from quorad.model import load_model
    from quorad.tools.capture.client import CaptureClient
    from quorad.tools.capture.screen import draw, summary
    from quorad.tools.capture.watch import Watch, warnings

    model = load_model(model_path) if model_path else None
    console = Console()
    interrupt_on_signals()
    with until_stopped(), ExitStack() as stack:
        known = model.radars if model else [numbered_radar(0)]
        exchange, local_radars = stack.enter_context(
            captures_from(sources, known, broker, topics, model_path)
        )
        client = stack.enter_context(CaptureClient(exchange, topics, patience))
        watch = Watch(client, radars or local_radars, seconds)
        live = None
        if sys.stdout.isatty() and console.is_interactive and not as_json:
            live = stack.enter_context(Live(console=console, auto_refresh=False))
        due = time.monotonic()
        for _ in range(count) if count else itertools.count():
            time.sleep(max(due - time.monotonic(), 0))
            due = time.monotonic() + (LIVE_INTERVAL if live else LOG_INTERVAL)
            readings = watch.read()
            found = warnings(readings, model)
            if live:
                live.update(draw(console, readings, found, span), refresh=True)
            elif as_json:
                fields = {name: reading.fields() for name, reading in readings.items()}
                print_json({"radars": fields, "warnings": found})
            else:
                for name, reading in readings.items():
                    click.echo("  ".join(summary(name, reading)))
                for warning in found:
                    click.echo(f"Warning: {plain(warning)}")
