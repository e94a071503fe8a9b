"""What the agent and the fusion service share: options, logging and stopping."""

import logging
import math
import signal
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import click

from quorad.config import config_option
from quorad.mqtt import Broker
from quorad.names import check_topic_level
from quorad.protocol import Topics
from quorad.terminal import plain, run

Command = TypeVar("Command", bound=Callable[..., Any])


class Amount(click.FloatRange):
    """A finite number, zero or more."""

    name = "number"

    def __init__(self) -> None:
        super().__init__(min=0)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


def _site_topics(site: str) -> Topics:
    check_topic_level("site", site)
    return Topics(site)


def service_options(command: Command) -> Command:
    """Adds --config, and hands the command `model_path`, `broker` and `topics`."""
    for option in (
        config_option,
        click.option(
            "--site",
            "topics",
            metavar="NAME",
            default="default",
            show_default=True,
            callback=lambda _ctx, _option, site: _site_topics(site),
            help="The site's name in the topics.",
        ),
        click.option(
            "--broker",
            metavar="URL",
            default="mqtt://localhost",
            show_default=True,
            callback=lambda _ctx, _option, url: Broker.parse(url),
            help="mqtt://[user[:password]@]host[:port], or mqtts:// for TLS.",
        ),
        click.option(
            "--model",
            "model_path",
            type=click.Path(dir_okay=False, path_type=Path),
            required=True,
            help="The site's model file.",
        ),
    ):
        command = option(command)
    return command


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return plain(record.message)


def interrupt_on_signals() -> None:
    """Make SIGTERM, like Ctrl-C, raise KeyboardInterrupt, also in a background job."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)


def run_service(command: click.Command) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter())
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    interrupt_on_signals()
    run(command)


def until_stopped() -> suppress:
    """Being told to stop is a service's normal end."""
    return suppress(KeyboardInterrupt)
