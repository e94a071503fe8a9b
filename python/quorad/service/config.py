"""`--config FILE`: a TOML file whose keys are the command's own options."""

import difflib
import io
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from quorad.errors import InputError
from quorad.names import fold

MAX_CONFIG_BYTES = 1 << 20
_LONGEST_LINE = 500


# Likely causes of a line that is not TOML. The line is never shown: it may hold a password.
_SLIPS = {
    "[\u201c\u201d\u201e\u2018\u2019]": 'write straight quotes ("), not curly ones',
    r"\\": "write paths with /, not backslashes",
    "[\u00a0\u200b\u202f\ufeff]": "it holds an invisible character; type it again",
    r"=\s*[+-]?\d+,\d": "write numbers with a decimal point and no commas",
    r"^\s*[\w-]+ +[\w-]+.*=": "join a key's words with -",
    r"=\s*(True|TRUE|False|FALSE)\b": "write true and false in lower case",
    r"=\s*[A-Za-z/]": "put text in quotes",
}


class PathOrAddress(click.Path):
    """What begins with one of the patterns is no path, so a config file leaves it as it is."""

    def __init__(self, schemes: Iterable[str]) -> None:
        super().__init__(readable=False)
        self.address = re.compile("|".join(schemes))


def _load_defaults(ctx: click.Context, config: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    options = {
        option.opts[0].removeprefix("--"): option
        for option in ctx.command.params
        if option is not config and option.expose_value
    }
    text = _read(path)
    defaults = {}
    for written, value in _parse(path, text).items():
        key = re.sub("[ _]", "-", fold(written))
        try:
            if key not in options:
                close = difflib.get_close_matches(key, options, n=1)
                hint = f"did you mean {close[0]}?" if close else f"there are {', '.join(options)}"
                raise InputError(f"there is no such setting; {hint}")
            name = str(options[key].name)
            if name in defaults:
                raise InputError(f"{key} is set twice")
            defaults[name] = _as_typed(value, options[key], path.parent)
            options[key].type.convert(defaults[name], options[key], ctx)
        except (click.BadParameter, ValueError) as error:
            raise InputError(f"{path}{_line_of(written, text)}: {written}: {error}") from None
    ctx.default_map = defaults


def _read(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_CONFIG_BYTES + 1)
    if len(content) > MAX_CONFIG_BYTES:
        raise InputError(f"{path}: over {MAX_CONFIG_BYTES} bytes, too large for a config file")
    try:
        return io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path} line {line}: not UTF-8 text; save it as UTF-8") from None


def _parse(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1 if place else -1][:_LONGEST_LINE]
        hints = [f"; {hint}" for slip, hint in _SLIPS.items() if re.search(slip, line)]
        raise InputError(f"{path}: not valid TOML: {error}{''.join(hints[:1])}") from None


def _line_of(key: str, text: str) -> str:
    sets_it = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""")
    lines = enumerate(text.split("\n"), 1)
    return next((f" line {number}" for number, line in lines if sets_it.match(line)), "")


def _as_typed(value: Any, option: click.Parameter, folder: Path) -> str:
    """The value as it would stand on the command line."""
    if not isinstance(value, str | int | float):
        raise InputError("must be one string, number or boolean")
    is_path = isinstance(option.type, click.Path)
    if (is_path or option.type is click.STRING) and isinstance(value, bool | float):
        raise InputError("must be text, in quotes")  # the name 1.10 would become 1.1
    if re.search(r"[\0-\x1f]", str(value)):
        raise InputError("a backslash in quotes made a control character; write paths with /")
    text = str(value).strip()
    if not text:
        raise InputError("is empty; give a value or remove the line")
    if not is_path or (isinstance(option.type, PathOrAddress) and option.type.address.match(text)):
        return text
    if re.match(r"[A-Za-z]:[\\/]|\\\\", text):
        raise InputError(f"is a path on Windows; write it from {folder.absolute()}")
    return str(folder / text.replace("\\", "/"))


config_option = click.option(
    "--config",
    type=click.Path(dir_okay=False, path_type=Path),
    is_eager=True,
    expose_value=False,
    callback=_load_defaults,
    help="A TOML file with any of these options; the command line overrides it.",
)
