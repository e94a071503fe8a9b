"""`quorad install`: set a machine up to run a service unattended."""

from collections.abc import Iterable
from pathlib import Path

import click

from quorad.console.output import plain
from quorad.errors import InputError
from quorad.service import installing

THIS_MACHINE = Path("/")

site_option = click.option(
    "--site", metavar="NAME", default="default", show_default=True, help="The site's name."
)
root_option = click.option(
    "--root",
    type=click.Path(file_okay=False, path_type=Path),
    default=THIS_MACHINE,
    help="Write below this folder instead of /.",
)


@click.group()
def command() -> None:
    """Write a service's systemd unit and config. A config that exists is kept.

    \b
    Example:
      sudo quorad install edge left
    """


@command.command()
@click.argument("name")
@click.option("--pipe", metavar="COMMAND", help="A shell command whose output is the samples.")
@click.option("--serial", is_flag=True, help="Let it open serial ports, for a microcontroller.")
@site_option
@root_option
def edge(name: str, pipe: str | None, serial: bool, site: str, root: Path) -> None:
    """The agent of the radar NAME. A machine can run several.

    \b
    Example:
      sudo quorad install edge door --pipe 'arecord -q -D hw:1 -t raw -f S16_LE -r 8000'
    """
    files = installing.edge_files(name, site, pipe, serial)
    _install_service(files, root, f"quorad-edge@{name}")


@command.command()
@site_option
@root_option
def fusion(site: str, root: Path) -> None:
    """The fusion service.

    \b
    Example:
      sudo quorad install fusion --site lab
    """
    _install_service(installing.fusion_files(site), root, "quorad-fusion")


@command.command()
@site_option
@root_option
def broker(site: str, root: Path) -> None:
    """Mosquitto's config, with TLS, passwords and an ACL.

    \b
    Example:
      sudo quorad install broker --site lab
    """
    _write(installing.broker_files(site), root)
    click.echo("Make the certificate and the passwords (docs/deploying.md, step 3), then:")
    click.echo("  sudo systemctl restart mosquitto")


def _install_service(files: Iterable[installing.File], root: Path, unit: str) -> None:
    if root == THIS_MACHINE:
        installing.check_reachable()
    _write(files, root)
    click.echo("Edit the config and write the broker's password into the .password file, then:")
    click.echo(f"  sudo systemctl daemon-reload && sudo systemctl enable --now {unit}")


def _write(files: Iterable[installing.File], root: Path) -> None:
    for file in files:
        try:
            written = file.write(root)
        except PermissionError as error:
            raise InputError(f"{error.filename}: {error.strerror}; run this with sudo") from None
        click.echo(plain(f"{'wrote' if written else 'kept '} {root / file.path}"))
