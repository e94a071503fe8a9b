"""The `quorad` command. Each module here is a subcommand, and names it `command`."""

import importlib
import pkgutil
from typing import Any

import click

from quorad.console.output import run


class LazyGroup(click.Group):
    """Imports a subcommand only when it is asked for, so that each starts quickly."""

    def __init__(self, *arguments: Any, package: str, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._package = package

    def list_commands(self, ctx: click.Context) -> list[str]:
        folders = importlib.import_module(self._package).__path__
        return sorted(module.name for module in pkgutil.iter_modules(folders))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{self._package}.{cmd_name}").command
        return command


@click.group(
    cls=LazyGroup,
    package=__name__,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="quorad")
def quorad() -> None:
    """Motion recognition by a quorum of small radars.

    \b
    Examples:
      quorad demo
      quorad train takes/ -o room.quorad
      quorad classify room.quorad long.wav
    """


def main() -> None:
    run(quorad)
