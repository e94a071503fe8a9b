"""`quorad history`: what the site decided, and when its radars were out."""

import functools
import time
from itertools import islice

import click

from quorad.console.output import json_option, plain, print_json
from quorad.errors import InputError, RunError
from quorad.mqtt.broker import Broker
from quorad.protocol.queries import Ask
from quorad.protocol.topics import Topics
from quorad.service.broker_options import broker_options
from quorad.tools.capture.options import patience_option, since_option
from quorad.tools.hub import Hub

_UNPRINTABLE = bytes({*range(256)} - {*range(32, 127), 10})  # fusion writes JSON in plain ASCII


@click.command()
@since_option(None, "Such as 12h, 7d or '2027-01-05 22:00'.")
@click.option("--label", default="", help="Only decisions with this label.")
@click.option("--outages", is_flag=True, help="List the times when a radar could not vote.")
@click.option("--erase", is_flag=True, help="Erase all history, and every radar's kept motions.")
@patience_option
@json_option
@broker_options
def command(
    since: float | None,
    label: str,
    outages: bool,
    erase: bool,
    patience: float,
    as_json: bool,
    broker: Broker,
    topics: Topics,
) -> None:
    """List the decisions that the fusion service has stored, the oldest first.

    \b
    Examples:
      quorad history --since 12h
      quorad history --label unknown --json
    """
    if (erase and (since is not None or label or outages)) or (outages and label):
        raise InputError("--erase takes no filter, and --outages no --label")
    with Hub(broker, topics, patience) as hub:
        if erase:
            _erase(hub, broker, as_json)
        elif outages:
            _list_outages(hub, since or 0, as_json)
        elif as_json:
            for page in hub.pages(Ask.DECISIONS, since=since or 0, label=label):
                click.echo(page.translate(None, _UNPRINTABLE), nl=False)
        else:
            _list_decisions(hub, since or 0, label)


def _when(moment: float) -> str:
    """Format Unix time as local time. Minutes are cached, since a listing can be long."""
    return f"{_minute(moment // 60)}:{int(moment % 60):02}"


@functools.lru_cache(1)
def _minute(number: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(60 * number))


def _list_decisions(hub: Hub, since: float, label: str) -> None:
    lines = (
        plain(f"{_when(r['at'])}  {r['id']:14}  {r['label']:14} {r['confidence']:.2f}  ")
        + plain(", ".join(r["radars"]))
        for r in hub.records(since=since, label=label, brief=True)
    )
    listed = False
    while batch := list(islice(lines, 1000)):
        click.echo("\n".join(batch))
        listed = True
    if not listed:
        click.echo("No such decision is stored.", err=True)


def _list_outages(hub: Hub, since: float, as_json: bool) -> None:
    for outage in hub.records(Ask.OUTAGES, since=since):
        if as_json:
            print_json(outage)
        else:
            stop = _when(outage["stop"]) if outage["stop"] else "now"
            period = f"{_when(outage['start'])} to {stop:19}"
            click.echo(plain(f"{period}  {outage['radar']}: {outage['state']}"))


def _erase(hub: Hub, broker: Broker, as_json: bool) -> None:
    """Erase the history and each radar's kept motions; raise afterwards for any that remain."""
    from quorad.tools.capture.client import CaptureClient, Unavailable

    def done(what: str) -> None:
        if as_json:
            print_json({"erased": what})
        else:
            click.echo(plain(f"Erased {what}."))

    failures = []
    try:
        list(hub.pages(Ask.ERASE))
        done("the history")
    except RunError as error:
        failures.append(str(error))
    online = hub.online()
    with CaptureClient(broker, hub.topics, hub.patience) as client:
        for name in sorted(name for name, status in hub.statuses.items() if status.keeps):
            try:
                if name not in online:
                    raise Unavailable("is offline")
                client.connect()
                client.erase_kept(name)
                done(f"the motions of {name}")
            except Unavailable as trouble:
                failures.append(f"{name} {trouble}, so it still has its motions")
    if failures:
        raise RunError("; ".join(failures))
