"""`quorad listen`: agents and fusion in one process, with no broker."""

import logging
import time
from pathlib import Path

import click

from quorad.console.output import json_option, plain, print_json
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.listening.controls import Controls
from quorad.listening.gathering import Decision
from quorad.model import load_model
from quorad.protocol.topics import Topics
from quorad.service.lifecycle import log_to_stderr, until_stopped
from quorad.service.options import control_options
from quorad.site.history import DAY
from quorad_edge.local import LocalAgents, Sources, local_options
from quorad_fusion.cli import page_options, serving
from quorad_fusion.service import Options, Service


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(dir_okay=False, path_type=Path))
@page_options
@control_options
@json_option
@local_options
def command(
    model_path: Path,
    http: str | None,
    http_name: str | None,
    controls: Controls,
    as_json: bool,
    sources: Sources,
) -> None:
    """Name the motions that radars on this machine see, live, with no broker.

    It runs until Ctrl-C, or until every source has ended.

    \b
    Examples:
      quorad listen room.quorad --source sound:USB
      quorad listen room.quorad --source left=sound:hw:1 --source right=sound:hw:2 --http 8080
    """
    if not sources.addresses:
        raise InputError("give --source, such as sound:default")
    model, topics = load_model(model_path), Topics("default")
    width = max(len(plain(label)) for label in (*model.classes, UNKNOWN))

    def show(decision: Decision) -> None:
        if as_json:
            print_json(decision.fields())
            return
        live = abs(decision.time - time.time()) < DAY  # a replay's time counts from its start
        when = time.strftime("%H:%M:%S", time.localtime(decision.time))
        label, radars = plain(decision.label), plain(", ".join(decision.radars))
        click.echo(
            f"{when if live else f'{decision.time:9.2f} s'}  {label:{width}}  "
            f"{decision.confidence:.2f}  {radars}"
        )

    for name in sources.by_radar(model.voters):
        if name not in model.voters:
            raise InputError(f"{name} has no vote in the model; give {', '.join(model.voters)}")
    log_to_stderr(logging.INFO)
    with until_stopped():
        agents = LocalAgents(sources, model.voters, topics, model_path, previews=bool(http))
        service = Service(Options(model_path, agents.bus, topics, controls), show)
        with serving(service, http, http_name), agents:
            service.run(until=agents.have_ended)
