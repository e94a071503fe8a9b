"""The `quorad` command."""

import click

from quorad.commands import LazyGroup
from quorad.terminal import run


@click.group(
    cls=LazyGroup,
    package="quorad.commands",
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
