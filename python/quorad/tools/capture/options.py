"""The options that `record` and `scope` share."""

import click

from quorad.names import check_topic_level
from quorad.service.options import Seconds


def listed(text: str | None) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in text.split(","))) if text else []


def _radars(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    for name in listed(text):
        check_topic_level("radar", name)
    return listed(text)


radars_option = click.option(
    "--radars", metavar="A,B,...", callback=_radars, help="Only these.  [default: all that answer]"
)
patience_option = click.option(
    "--patience",
    type=Seconds(1, 600),
    metavar="SECONDS",
    default=10.0,
    show_default=True,
    help="How long a silent broker or radar is waited for.",
)
