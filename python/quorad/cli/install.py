"""`quorad install`: set a machine up to run a service unattended."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from quorad.acquisition import collisions
from quorad.console.output import plain
from quorad.errors import InputError
from quorad.mqtt.broker import Broker
from quorad.service import activation, installing, mosquitto
from quorad.service.broker_options import login_options
from quorad.service.bundles import MAX_BYTES, OPERATOR, PIPE, Bundle
from quorad.service.config import defaults_from, parse_setting
from quorad.service.option_types import given_options
from quorad.service.site_plan import SitePlan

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


@click.group(invoke_without_command=True, no_args_is_help=True)
@click.option(
    "--bundle",
    "file",
    type=click.Path(dir_okay=False, allow_dash=True),
    help="Install and check a bundle; - is standard input.",
)
@root_option
@click.pass_context
def command(context: click.Context, file: str | None, root: Path) -> None:
    """Set up a site, or one of its services. A config that exists keeps your settings.

    \b
    Examples:
      sudo quorad install --bundle left.bundle
      sudo quorad install edge left
    """
    if context.invoked_subcommand and given_options():
        raise InputError(f"give the options after {context.invoked_subcommand}, and --bundle alone")
    if file:
        with click.open_file(file, "rb") as opened:
            content = opened.read(MAX_BYTES)
        _install_bundle(Bundle.decode(content, "the input" if file == "-" else file), root)
    elif not context.invoked_subcommand:
        raise InputError("give --bundle FILE, or a command such as site")


@command.command("site")
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="site")
@click.option(
    "--hub",
    metavar="NAME[:PORT]",
    help="What the others call the machine that will run the broker.",
)
@click.option(
    "--radar",
    "radars",
    type=(str, str, float),
    multiple=True,
    metavar="NAME SOURCE HZ",
    help="Add or change a radar: its --source or pipe:COMMAND, and its carrier.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME.KEY=VALUE",
    help="A setting of a radar, or of fusion. An empty VALUE removes it.",
)
@click.option("--revoke", "revoked", multiple=True, metavar="NAME", help="Lock a radar out.")
@site_option
@login_options
def whole_site(
    folder: Path,
    hub: str | None,
    radars: Sequence[tuple[str, str, float]],
    settings: Sequence[str],
    revoked: Sequence[str],
    site: str,
    broker: Broker,
) -> None:
    """Make a site's secrets in FOLDER, and a bundle for each machine. Run it again to change them.

    With --hub the site gets a broker of its own; with --broker it joins one.

    \b
    Examples:
      quorad install site --hub hub.local --radar left usrp:addr=192.168.10.2 5.76e9
      sudo quorad install site --revoke left
    """
    plan = _plan_in(folder, hub, site, broker)
    for name in revoked:
        plan.revoke(name, stays=any(name == added for added, _, _ in radars))
    for name, source, carrier in radars:
        plan.add(name, source, carrier)
    for setting in settings:
        plan.set(*parse_setting(setting))
    _check_plan(plan)
    bundles = plan.save(folder)
    for path in bundles:
        click.echo(plain(f"wrote {path}"))
    installed = THIS_MACHINE / "etc/quorad/broker.key"
    if plan.key and os.access(installed, os.R_OK) and installed.read_text() == plan.key:
        _install_bundle(next(iter(bundles.values())), THIS_MACHINE)
    elif revoked:
        until = "hub.bundle is installed again" if plan.key else "you change the broker's password"
        click.echo(plain(f"{', '.join(revoked)} can still log in, until {until}."))
    for name, own in plan.radars.items():
        if days := own.get("keep-motions"):
            click.echo(
                plain(f"{name} keeps the signal of each motion on its disk for {days} days.")
            )
    click.echo("The bundles hold secrets. On each machine: sudo quorad install --bundle FILE")


def _plan_in(folder: Path, hub: str | None, site: str, broker: Broker) -> SitePlan:
    """Load the folder's site, or start a new one; refuse options that contradict it."""
    given = given_options() - {"folder", "radar", "set", "revoke"}
    if plan := SitePlan.load(folder):
        url = str(Broker.parse(f"mqtts://{hub}") if hub else broker)
        if (given & {"hub", "broker"} and url != plan.shared["broker"]) or (
            "site" in given and site != plan.shared["site"]
        ):
            raise InputError(
                f"{folder} holds a site with another broker or name; give a new folder"
            )
        if "broker" in given and not plan.key:  # its login may have changed
            new = SitePlan.joining(str(plan.shared["site"]), broker)
            return replace(
                plan, shared=new.shared, passwords=new.passwords, certificate=new.certificate
            )
    if logins := given - {"hub", "site"}:
        if hub or plan or "broker" not in logins:
            raise InputError(f"--{min(logins)} is only for a site that joins a --broker")
        if unfit := logins & {"cert-file", "key-file", "client-id"}:
            raise InputError(f"--{min(unfit)} differs on each machine; give it with --set")
        return SitePlan.joining(site, broker)
    if not (plan or hub):
        raise InputError(f"{folder} holds no site; give --hub NAME to make one, or --broker URL")
    return plan or SitePlan.with_own_broker(site, str(hub))


def _check_plan(plan: SitePlan) -> None:
    """Check the plan by the services' own rules, so a slip shows here and not on each machine."""
    from quorad_edge.cli import command as agent
    from quorad_edge.sources.settings import RadioSettings
    from quorad_fusion.cli import command as fusion

    defaults_from(fusion, plan.fusion, "fusion")
    for name, own in plan.radars.items():
        defaults_from(agent, own, name)
        RadioSettings(
            float(own["carrier"]), cabled_or_licensed=bool(own.get("cabled-or-licensed"))
        ).allowed_carrier()
        of_samples = own.get("kind", "samples") == "samples"  # a model describes its frames
        if of_samples and str(own["source"]).startswith(PIPE) and {"rate", "format"} - own.keys():
            raise InputError(f"a pipe needs --set {name}.rate=HZ and --set {name}.format=TYPE")
    for collision in collisions({name: float(own["carrier"]) for name, own in plan.radars.items()}):
        raise InputError(collision)


def _install_bundle(bundle: Bundle, root: Path) -> None:
    """Write a bundle's files and, if `root` is this machine, start and check its services."""
    here = root == THIS_MACHINE
    if here and bundle.name == OPERATOR:
        root = Path()
    elif here:
        installing.check_reachable()
    _write(bundle.files(root), root)
    if bundle.broker_key:
        mosquitto.update_acl(root / installing.OWN_ACL)
    if here and (bundle.name == OPERATOR or activation.has_systemd()):
        for step in activation.activate(bundle, root):
            click.echo(plain(step))
    else:
        click.echo("Nothing was started or checked: that needs a machine that systemd runs.")


@command.command()
@root_option
def acl(root: Path) -> None:
    """Bring the broker's ACL up to date. Your own rules stay.

    \b
    Example:
      sudo quorad install acl
    """
    units = {installing.OWN_ACL: "quorad-broker", installing.SHARED_ACL: "mosquitto"}
    found = {root / path: unit for path, unit in units.items() if (root / path).exists()}
    if not found:
        raise InputError("no ACL of Quorad's is installed here; run this on the broker's machine")
    for path, unit in found.items():
        added = mosquitto.update_acl(path)
        click.echo(plain(f"added {added} rules to {path}" if added else f"{path} is up to date"))
        if added and root == THIS_MACHINE and activation.has_systemd():
            activation.systemctl("try-reload-or-restart", unit)


@command.command()
@click.argument("name")
@click.option("--pipe", metavar="COMMAND", help="A shell command whose output is the samples.")
@click.option("--serial", is_flag=True, help="Let it open serial ports, for a microcontroller.")
@click.option("--sound", is_flag=True, help="Let it open sound cards, for a Doppler module.")
@site_option
@root_option
def edge(name: str, pipe: str | None, serial: bool, sound: bool, site: str, root: Path) -> None:
    """The agent of the radar NAME. A machine can run several.

    \b
    Example:
      sudo quorad install edge door --sound
    """
    files = installing.edge_files(name, site, pipe, ["serial"] * serial + ["sound"] * sound)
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
    """Give this machine's Mosquitto, if nobody uses it, TLS, passwords and an ACL.

    \b
    Example:
      sudo quorad install broker --site lab
    """
    mosquitto.check_unused(root)
    _write(installing.broker_files(site), root)
    click.echo("Make the certificate and the passwords (docs/services.md), then:")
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
