"""What the agent and the fusion service share: options, logging and stopping."""

import functools
import logging
import math
import signal
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from quorad.console.output import plain, run
from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.names import check_topic_level
from quorad.protocol.statuses import Topics
from quorad.service.config import config_option
from quorad.service.systemd import credential

FILE = click.Path(dir_okay=False, path_type=Path)
MAX_PASSWORD = 4096  # characters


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


def _parse_broker(ctx: click.Context, _option: click.Parameter, url: str) -> Broker:
    broker = Broker.parse(url)
    if broker.password and ctx.get_parameter_source("broker") == ParameterSource.COMMANDLINE:
        raise InputError(
            "--broker holds a password, which the process list shows to every user;"
            " put it in a file and give that as --password-file"
        )
    return broker


def _read_password(path: Path) -> str:
    with path.open(encoding="utf-8-sig") as file:
        try:
            password = file.readline(MAX_PASSWORD + 1).removesuffix("\n")
        except UnicodeError:
            raise InputError(f"{path}: the password is not UTF-8 text") from None
    if len(password) > MAX_PASSWORD:
        raise InputError(f"{path}: over {MAX_PASSWORD} characters, too long for a password")
    return password


def _with_login(
    broker: Broker,
    user: str | None,
    password_file: Path | None,
    ca_file: Path | None,
    cert_file: Path | None,
    key_file: Path | None,
) -> Broker:
    user = user or broker.user
    password = broker.password
    if path := password_file or (None if password else credential("password")):
        password = _read_password(path)
        if not password:
            raise InputError(f"{path}: the first line is empty; write the password there")
        if not user:
            raise InputError(f"{path} holds a password, but for whom? Give --user")
    if (ca_file or cert_file) and broker.scheme != "mqtts":
        raise InputError(f"certificates need TLS, but the broker is {broker}; write mqtts://")
    if key_file and not cert_file:
        raise InputError("--key-file needs --cert-file, the certificate that belongs to it")
    broker = replace(
        broker,
        user=user,
        password=password,
        ca_file=ca_file,
        cert_file=cert_file,
        key_file=key_file or (credential("key") if cert_file else None),
    )
    if ca_file or cert_file:
        broker.tls_context()  # a bad file should stop the command before it starts anything
    return broker


def broker_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --config, --site, --broker and the login; hands the command `broker` and `topics`."""
    files = {
        "password_file": "A file whose first line is the user's password.",
        "ca_file": "The authority behind the broker's certificate.  [default: the system's]",
        "cert_file": "A client certificate, in PEM.",
        "key_file": "The client certificate's key, unless that file holds it.",
    }

    @functools.wraps(command)
    def with_broker(*arguments: Any, broker: Broker, user: str | None, **values: Any) -> Any:
        paths = {name: values.pop(name) for name in files}
        return command(*arguments, broker=_with_login(broker, user, **paths), **values)

    options = [
        click.option(
            "--broker",
            metavar="URL",
            default="mqtt://localhost",
            show_default=True,
            callback=_parse_broker,
            help="mqtt://host[:port], or mqtts:// for TLS.",
        ),
        click.option("--user", metavar="NAME", help="Who to log in to the broker as."),
        *(
            click.option(f"--{name.replace('_', '-')}", type=FILE, help=text)
            for name, text in files.items()
        ),
        click.option(
            "--site",
            "topics",
            metavar="NAME",
            default="default",
            show_default=True,
            callback=lambda _ctx, _option, site: _site_topics(site),
            help="The site's name in the topics.",
        ),
        config_option,
    ]
    decorated: Callable[..., Any] = with_broker
    for option in reversed(options):
        decorated = option(decorated)
    return decorated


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
