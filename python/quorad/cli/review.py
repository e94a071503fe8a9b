"""`quorad review`: look through decisions, correct them, train, compare and deploy."""

import secrets
from pathlib import Path

import click

from quorad.mqtt.broker import Broker
from quorad.protocol.deploys import read_private_key
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.service.lifecycle import interrupt_on_signals, until_stopped
from quorad.service.options import signing_key_option
from quorad.tools.capture.options import patience_option, since_option
from quorad.tools.deploying import Deployer


@click.command()
@click.argument(
    "path", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@since_option("7d", "How far back to look.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="On this machine only.  [default: a free one]",
)
@signing_key_option
@patience_option
@broker_options
def command(
    path: Path,
    since: float,
    port: int,
    signing_key: Path | None,
    patience: float,
    broker: Broker,
    topics: Topics,
) -> None:
    """Serve a page on which to correct the site's decisions into DIR, its takes. Ctrl-C ends it.

    \b
    Example:
      quorad review takes --config operator.toml
    """
    from waitress import create_server

    from quorad.tools.capture.client import CaptureClient
    from quorad.tools.review.app import make_app
    from quorad.tools.review.session import Review

    key = read_private_key(signing_key) if signing_key else None
    interrupt_on_signals()
    with (
        until_stopped(),
        Deployer(broker, topics, patience) as hub,
        CaptureClient(broker, topics, patience) as client,
    ):
        token = secrets.token_urlsafe(24)
        client.connect()
        app = make_app(Review(path, hub, client, since, key), token)
        server = create_server(app, host="127.0.0.1", port=port, threads=8)
        click.echo(f"Open http://127.0.0.1:{server.effective_port}/{token}/")
        server.run()
