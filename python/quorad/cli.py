"""The `quorad` command."""

import importlib
import pkgutil

import click

from quorad import commands
from quorad.terminal import run


class LazyGroup(click.Group):
    """Imports a subcommand only when it is asked for, so that each starts quickly."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"quorad.commands.{cmd_name}").command
        return command


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="quorad")
def quorad() -> None:
    """Motion recognition by a quorum of small radars.

    Start with: quorad demo
    """


def main() -> None:
    run(quorad)
