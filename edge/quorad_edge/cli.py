"""The `quorad-edge` command."""

from typing import Any

import click

from quorad.recordings import ReadOptions
from quorad.service.broker_options import broker_options
from quorad.service.config import PathOrAddress
from quorad.service.lifecycle import run_service, until_stopped
from quorad.service.option_types import Amount, given_options
from quorad.service.options import heartbeat_option, model_option, read_options, state_options
from quorad_edge.job import WAIT, AgentJob
from quorad_edge.sources import ADDRESS, aborts, open_source
from quorad_edge.sources.settings import RadioSettings, radio_options, speed_option
from quorad_edge.sources.stream import SourceOptions


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@model_option(required=False, help="The site's model file; read again on SIGHUP.")
@click.option("--radar", "name", metavar="NAME", required=True, help="This radar, in the model.")
@click.option(
    "--source",
    type=PathOrAddress(ADDRESS),
    required=True,
    help="usrp:ARGS, soapy:ARGS, sound:DEVICE, serial:PORT, a recording, a data set, or - for "
    "standard input.",
)
@speed_option
@click.option(
    "--wait",
    type=Amount(),
    metavar="SECONDS",
    default=WAIT,
    show_default=True,
    help="How long a recording waits for the fusion service and the other radars.",
)
@click.option("--captures", is_flag=True, help="Serve quorad record and scope; needs no model.")
@click.option("--capture-rate", type=Amount(), metavar="HZ", help="The rate of those captures.")
@click.option("--previews", is_flag=True, help="Send a 3 kB picture of each motion, for the page.")
@click.option("--check", is_flag=True, help="Test model, source and broker, and say what to fix.")
@heartbeat_option
@state_options
@click.option(
    "--keep-motions",
    type=Amount(),
    metavar="DAYS",
    help="Keep each motion's samples under --state, for the operator to fetch.",
)
@radio_options
@broker_options
@read_options
@click.version_option(package_name="quorad")
def command(
    source: str, speed: float | None, radio: RadioSettings, reading: ReadOptions, **others: Any
) -> None:
    """Find the motions in one radar's signal and vote on each.

    \b
    Examples:
      quorad-edge --model room.quorad --radar left --source left.sigmf-meta
      quorad-edge --radar left --source usrp:addr=192.168.10.2 --carrier 5.74e9 --captures
      my-vna | quorad-edge --model wall.quorad --radar wall --source -
    """
    job = AgentJob(**others)
    aborts.respond(restart=not job.check)
    with until_stopped():
        options = SourceOptions(reading, radio, speed, given_options(), job.trained)
        job.run(open_source(source, options), speed)


def main() -> None:
    run_service(command)
