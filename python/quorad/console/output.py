"""What every command shares: exit statuses, JSON lines and safe text."""

import json
import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import click

from quorad.errors import InputError, RunError

json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print only JSON, one object a line."
)


def plain(text: object) -> str:
    """Spell out control characters, so that a name cannot steer the terminal."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole)


def print_json(fields: Mapping[str, Any]) -> None:
    click.echo(json.dumps(fields, allow_nan=False))


def run(command: click.Command) -> None:
    """Run a command; exit with 2 for bad input and 1 for other failures, with no traceback."""
    try:
        command()
    except InputError as error:
        _fail(error, 2)
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        _fail(f"{error.filename}: {error.strerror}", 2)
    except (RunError, OSError) as error:
        _fail(error, 1)
    except ModuleNotFoundError as error:
        package = (error.name or "quorad").partition(".")[0]
        if package.startswith("quorad") or package in sys.stdlib_module_names:
            raise
        _fail(f"this needs {package}; install quorad[workstation]", 2)


def _fail(message: object, status: int) -> NoReturn:
    click.echo(f"Error: {plain(message)}", err=True)
    sys.exit(status)
