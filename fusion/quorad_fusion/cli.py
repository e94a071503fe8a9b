"""The `quorad-fusion` command."""

import logging
from contextlib import ExitStack
from typing import Any

import click

from quorad.console.output import json_option, print_json
from quorad.errors import InputError
from quorad.listening.gathering import Decision
from quorad.service.broker_options import broker_options
from quorad.service.lifecycle import run_service, until_stopped
from quorad.service.option_types import Amount
from quorad.service.options import control_options, heartbeat_option, model_option, state_options
from quorad_fusion.service import Options, Service

log = logging.getLogger(__name__)


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@model_option(required=False, help="The site's model file; read again on SIGHUP.")
@broker_options
@click.option(
    "--http",
    metavar="[HOST:]PORT",
    help="Serve the live page, /metrics and /healthz; on loopback unless a host is given.",
)
@click.option("--http-name", metavar="NAME", help="Another host name that the page answers to.")
@heartbeat_option
@state_options
@click.option(
    "--history-days",
    type=Amount(),
    default=30.0,
    show_default=True,
    help="How long --state keeps decisions; 0 keeps none.",
)
@click.option(
    "--motion-minutes",
    type=Amount(),
    default=5.0,
    show_default=True,
    help="How long the status shows a motion.",
)
@control_options
@click.option("--home-assistant", is_flag=True, help="Announce gestures and radars by discovery.")
@json_option
@click.version_option(package_name="quorad")
def command(http: str | None, http_name: str | None, as_json: bool, **options: Any) -> None:
    """Gather the radars' votes and publish one decision for each motion.

    \b
    Example:
      quorad-fusion --model room.quorad --broker mqtt://hub.local --http 8080
    """

    def show(decision: Decision) -> None:
        if as_json:
            print_json(decision.fields())
        else:
            radars = ", ".join(decision.radars)
            log.info("%s (%.2f) from %s", decision.label, decision.confidence, radars)

    if http_name and not http:
        raise InputError("--http-name names the page, so it needs --http")
    with until_stopped(), ExitStack() as stack:
        service = Service(Options(**options), show)
        if http:
            from quorad_fusion.web.server import Web

            web = stack.enter_context(
                Web(http, service.share_overview().snapshot, service.health, http_name)
            )
            log.info("page at %s", web.url)
        service.run()


def main() -> None:
    run_service(command)
