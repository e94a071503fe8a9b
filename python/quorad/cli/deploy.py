"""`quorad deploy`: change the model of the whole site through the broker."""

import time
from pathlib import Path
from typing import Any

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.tables import percent
from quorad.errors import InputError
from quorad.model import load_model
from quorad.mqtt.broker import Broker
from quorad.protocol.deploys import read_private_key
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.service.option_types import FILE
from quorad.service.options import signing_key_option
from quorad.tools.capture.options import patience_option
from quorad.tools.deploying import Deployer


@click.command()
@click.argument("path", metavar="[MODEL]", type=FILE, required=False)
@click.option("--rollback", is_flag=True, help="Go back to the model that ran before this one.")
@click.option("--list", "listing", is_flag=True, help="Show the models that the site keeps.")
@signing_key_option
@patience_option
@json_option
@broker_options
def command(
    path: Path | None,
    rollback: bool,
    listing: bool,
    signing_key: Path | None,
    patience: float,
    as_json: bool,
    broker: Broker,
    topics: Topics,
) -> None:
    """Send each service what it needs of MODEL, check that all can load it, and switch together.

    \b
    Examples:
      quorad deploy site.quorad --signing-key deploy.key
      quorad deploy --rollback --config operator.toml
    """
    if bool(path) + rollback + listing != 1:
        raise InputError("give one of MODEL, --rollback and --list")
    if listing:
        with Deployer(broker, topics, patience) as deployer:
            _list(deployer.shelf(), as_json)
        return
    if signing_key is None:
        raise InputError("give --signing-key FILE, the private half of the services' --deploy-key")
    key, model = read_private_key(signing_key), load_model(path) if path else None
    with Deployer(broker, topics, patience) as deployer:
        deployed = deployer.deploy(model, key) if model else deployer.roll_back(key)
    if as_json:
        print_json(deployed._asdict())
    else:
        click.echo("\n".join(map(plain, deployed.lines())))


def _list(shelf: dict[str, Any], as_json: bool) -> None:
    for entry in reversed(shelf["entries"]):
        about, running = entry["about"], entry["id"] == shelf["current"]
        if as_json:
            print_json({"model": entry["id"], "running": running, "since": entry["since"], **about})
            continue
        date = time.strftime("%Y-%m-%d %H:%M", time.localtime(entry["since"]))
        score = (
            "not scored"
            if about["accuracy"] is None
            else f"{percent(about['accuracy'])} of {about['takes']} takes"
        )
        cells = "*" if running else " ", entry["id"], date, score, ", ".join(about["classes"])
        click.echo(plain("  ".join(cells)))
