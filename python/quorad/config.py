"""`--config FILE`: a TOML file whose keys are the command's own options."""

import difflib
import tomllib
from pathlib import Path
from typing import Any

import click

from quorad.errors import InputError

MAX_CONFIG_BYTES = 1 << 20


def _load_defaults(ctx: click.Context, config: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    options = {
        option.opts[0].removeprefix("--"): option
        for option in ctx.command.params
        if option is not config and option.expose_value
    }
    defaults = {}
    for key, value in _read(path).items():
        if key not in options:
            close = difflib.get_close_matches(key, options, n=1)
            hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(options)}"
            raise InputError(f"{path}: there is no setting {key}; {hint}")
        defaults[str(options[key].name)] = _convert(path, key, value, options[key], ctx)
    ctx.default_map = defaults


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: over {MAX_CONFIG_BYTES} bytes, too large for a config file")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None


def _convert(path: Path, key: str, value: Any, option: click.Parameter, ctx: click.Context) -> str:
    """The value as it would be typed, checked here so that an error names the file."""
    if not isinstance(value, str | int | float):
        raise InputError(f"{path}: {key} must be one string, number or boolean")
    text = str(value)
    names_a_file = text != "-" and not text.startswith("usrp:")
    if isinstance(option.type, click.Path) and names_a_file:
        text = str(path.parent / text)
    try:
        option.type.convert(text, option, ctx)
    except (click.BadParameter, ValueError) as error:
        raise InputError(f"{path}: {key}: {error}") from None
    return text


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_load_defaults,
    help="A TOML file with any of these options; the command line overrides it.",
)
