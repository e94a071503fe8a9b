"""`quorad wall`: each module here is a subcommand."""

import click

from quorad.cli import LazyGroup


@click.group(cls=LazyGroup, package=__name__)
def command() -> None:
    """Recognise activities through a wall.

    \b
    Example:
      quorad wall simulate sweeps.npz
      quorad wall train sweeps.npz -o wall.quorad
    """
