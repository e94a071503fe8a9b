"""The options that say where the broker is, and how to log in."""

import os
import stat
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.names import check_topic_level
from quorad.protocol.topics import Topics
from quorad.service.config import CONFIG, config_option
from quorad.service.option_types import FILE, option_group, stacked
from quorad.service.systemd import credential

MAX_PASSWORD = 4096  # characters


def _site_topics(site: str) -> Topics:
    check_topic_level("site", site)
    return Topics(site)


def _parse_broker(ctx: click.Context, _option: click.Parameter, url: str) -> Broker:
    broker = Broker.parse(url)
    if not broker.password:
        return broker
    if ctx.get_parameter_source("broker") == ParameterSource.COMMANDLINE:
        raise InputError(
            "--broker holds a password, which the process list shows to every user;"
            " put it in a file and give that as --password-file"
        )
    if (config := ctx.meta[CONFIG]).stat().st_mode & stat.S_IROTH:
        raise InputError(
            f"{config} holds a password, and every user can read it;"
            " move the password to a password-file, or run chmod o-r on the config"
        )
    return broker


def read_password(path: Path) -> str:
    if not os.path.exists(path):  # noqa: PTH110 (Path's may raise, and so show the name)
        # The name is left out: it may be the password itself, typed in the wrong place.
        raise InputError("password-file must name a file that holds the password, and names none")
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
    client_id: str | None,
    allow_plain_password: bool,
) -> Broker:
    user = user or broker.user
    password = broker.password
    if path := password_file or (None if password else credential("password")):
        password = read_password(path)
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
        client_id=client_id,
    )
    if broker.exposes_password and not allow_plain_password:
        raise InputError(
            f"the password would go to {broker} unencrypted; use mqtts://, or on a network that"
            " you trust, give --allow-plain-password"
        )
    if ca_file or cert_file:
        broker.tls_context()  # a bad file should stop the command before it starts anything
    return broker


login_options = option_group(
    "broker",
    _with_login,
    click.option(
        "--broker",
        metavar="URL",
        default="mqtt://localhost",
        show_default=True,
        callback=_parse_broker,
        help="mqtt://host[:port], or mqtts:// for TLS.",
    ),
    click.option("--user", metavar="NAME", help="Who to log in to the broker as."),
    click.option(
        "--password-file", type=FILE, help="A file whose first line is the user's password."
    ),
    click.option(
        "--ca-file",
        type=FILE,
        help="The authority behind the broker's certificate.  [default: the system's]",
    ),
    click.option("--cert-file", type=FILE, help="A client certificate, in PEM."),
    click.option(
        "--key-file", type=FILE, help="The client certificate's key, unless that file holds it."
    ),
    click.option(
        "--client-id",
        metavar="ID",
        help="For a broker whose rules name clients.  [default: random]",
    ),
    click.option(
        "--allow-plain-password",
        is_flag=True,
        help="Let a password go to another host without TLS.",
    ),
)
_site_option = click.option(
    "--site",
    "topics",
    metavar="NAME",
    default="default",
    show_default=True,
    callback=lambda _ctx, _option, site: _site_topics(site),
    help="The site's name in the topics.",
)
# Hands a command `broker` and `topics`.
broker_options = stacked(login_options, _site_option, config_option)
