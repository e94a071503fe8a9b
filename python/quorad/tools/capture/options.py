"""The options that the operator's commands share."""

import datetime
import re
import time
from typing import Any, ClassVar

import click

from quorad.names import check_topic_level
from quorad.service.option_types import Decorator, Seconds


def listed(text: str | None) -> list[str]:
    """Split a list at its commas, dropping repeats."""
    return list(dict.fromkeys(name.strip() for name in text.split(","))) if text else []


def _radars(_context: click.Context, _option: click.Parameter, text: str | None) -> list[str]:
    for name in listed(text):
        check_topic_level("radar", name)
    return listed(text)


class Moment(click.FloatRange):
    """An option for a time, as Unix time. It takes a span ago, a local date or Unix time."""

    name = "when"
    _UNITS: ClassVar = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86_400, "w": 604_800}

    def convert(
        self, value: Any, param: click.Parameter | None, ctx: click.Context | None
    ) -> float:
        text = str(value).strip()
        span = re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([a-z]+)", text.lower())
        if span and span[2] in self._UNITS:
            return max(time.time() - float(span[1]) * self._UNITS[span[2]], 0)
        if re.fullmatch(r"(0|\d{9,11})(\.\d+)?", text):
            return float(text)
        try:
            return max(datetime.datetime.fromisoformat(text).timestamp(), 0)
        except (ValueError, OverflowError):
            self.fail(
                f"{text!r}: write 90s, 30m, 12h, 7d, 2027-01-05 or '2027-01-05 22:00'.", param, ctx
            )


def since_option(default: str | None, help: str) -> Decorator:
    return click.option("--since", type=Moment(), default=default, show_default=True, help=help)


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
