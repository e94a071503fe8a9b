"""The `quorad-fusion` command."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import click

from quorad.console.output import json_option, print_json
from quorad.errors import InputError
from quorad.listening.gathering import Decision
from quorad.service.broker_options import broker_options
from quorad.service.lifecycle import run_service, until_stopped
from quorad.service.option_types import Amount, stacked
from quorad.service.options import control_options, heartbeat_option, model_option, state_options
from quorad_fusion.service import HISTORY_DAYS, MOTION_MINUTES, Options, Service

log = logging.getLogger(__name__)

page_options = stacked(
    click.option(
        "--http",
        metavar="[HOST:]PORT",
        help="Serve the live page, /metrics and /healthz; on loopback unless a host is given.",
    ),
    click.option("--http-name", metavar="NAME", help="Another host name that the page answers to."),
)


@contextmanager
def serving(service: Service, http: str | None, http_name: str | None) -> Iterator[None]:
    """Serves the service's page meanwhile, if `http` asks for it."""
    if not http:
        if http_name:
            raise InputError("--http-name names the page, so it needs --http")
        yield
        return
    from quorad_fusion.web.server import Web

    with Web(http, service.share_overview().snapshot, service.health, http_name) as web:
        log.info("page at %s", web.url)
        yield


@click.command(context_settings={"help_option_names": ["-h", "--help"]})
@model_option(required=False, help="The site's model file; read again on SIGHUP.")
@broker_options
@page_options
@heartbeat_option
@state_options
@click.option(
    "--history-days",
    type=Amount(),
    default=HISTORY_DAYS,
    show_default=True,
    help="How long --state keeps decisions; 0 keeps none.",
)
@click.option(
    "--motion-minutes",
    type=Amount(),
    default=MOTION_MINUTES,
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

    with until_stopped():
        service = Service(Options(**options), show)
        with serving(service, http, http_name):
            service.run()


def main() -> None:
    run_service(command)
