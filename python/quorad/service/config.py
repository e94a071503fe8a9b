"""`--config FILE`: a TOML file whose keys are the command's own options."""

import difflib
import io
import re
import tomllib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from quorad.errors import InputError
from quorad.names import fold

MAX_CONFIG_BYTES = 1 << 20
_LONGEST_LINE = 500
# Keys that a command may ignore, as one file serves all of the operator's.
_OPERATOR_KEYS = ("signing-key",)
CONFIG = "quorad.config"  # the file's path, in the context's meta


# Likely causes of a line that is not TOML. The line is never shown: it may hold a password.
_SYNTAX_HINTS = {
    "[\u201c\u201d\u201e\u2018\u2019]": 'write straight quotes ("), not curly ones',
    r"\\": "write paths with /, not backslashes",
    "[\u00a0\u200b\u202f\ufeff]": "it holds an invisible character; type it again",
    r"=\s*[+-]?\d+,\d": "write numbers with a decimal point and no commas",
    r"^\s*[\w-]+ +[\w-]+.*=": "join a key's words with -",
    r"=\s*(True|TRUE|False|FALSE)\b": "write true and false in lower case",
    r"=\s*[A-Za-z/]": "put text in quotes",
}


class PathOrAddress(click.Path):
    """An option that is a path, unless it matches `address`; a config resolves only paths."""

    def __init__(self, address: re.Pattern[str]) -> None:
        super().__init__(readable=False)
        self.address = address


def _load_defaults(ctx: click.Context, _option: click.Parameter, path: Path | None) -> None:
    if path is None:
        return
    text = _read(path)
    ctx.default_map = _values(
        ctx, _parse(path, text), path.parent, lambda key: f"{path}{_line_of(key, text)}"
    )
    ctx.meta[CONFIG] = path


def defaults_from(
    command: click.Command, settings: Mapping[str, Any], owner: str
) -> dict[str, Any]:
    """Check settings as if a config held them, and return the command's `default_map`."""
    return _values(click.Context(command), settings, Path(), lambda _: owner)


def parse_setting(text: str) -> tuple[str, str, Any]:
    """Split NAME.KEY=VALUE. The value is read as TOML if it can be, and else as text."""
    place, equals, value = text.partition("=")
    name, _, key = place.strip().rpartition(".")
    if not (equals and name and key):
        raise InputError(f"--set {place}: write NAME.KEY=VALUE, as in left.rx-gain=20")
    with suppress(ValueError):
        parsed = tomllib.loads(f"value = {value}")["value"]
        if isinstance(parsed, str | int | float | list):
            return name, key, parsed
    return name, key, value.strip()


def _values(
    ctx: click.Context, settings: Mapping[str, Any], folder: Path, place_of: Callable[[str], str]
) -> dict[str, Any]:
    """Check settings against the command's options, and key them by its parameters' names.

    Paths start from `folder`. `place_of` says where a key was written, for an error.
    """
    options = {o.opts[0].removeprefix("--"): o for o in ctx.command.params if o.expose_value}
    values: dict[str, Any] = {}
    for written, value in settings.items():
        key = re.sub("[ _]", "-", fold(written))
        if key in _OPERATOR_KEYS and key not in options:
            continue
        try:
            if key not in options:
                raise InputError(f"there is no such setting; {_hint(key, list(options))}")
            name = str(options[key].name)
            if name in values:
                raise InputError(f"{key} is set twice")
            parts = value if isinstance(value, list) and options[key].nargs > 1 else [value]
            if len(parts) != options[key].nargs:
                raise InputError(f"must be a list of {options[key].nargs} values, in brackets")
            typed = [_as_typed(part, options[key], folder) for part in parts]
            values[name] = typed if len(typed) > 1 else typed[0]
            options[key].type.convert(values[name], options[key], ctx)
            if options[key].multiple:
                values[name] = [values[name]]
        except (click.BadParameter, ValueError) as error:
            raise InputError(f"{place_of(written)}: {written}: {error}") from None
    return values


def _hint(key: str, known: list[str]) -> str:
    if key.startswith(("pass", "pw")):
        return "put the password in a private file, and give that file's name as password-file"
    close = difflib.get_close_matches(key, known, n=1)
    return f"did you mean {close[0]}?" if close else f"there are {', '.join(known)}"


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
        hints = [f"; {hint}" for slip, hint in _SYNTAX_HINTS.items() if re.search(slip, line)]
        raise InputError(f"{path}: not valid TOML: {error}{''.join(hints[:1])}") from None


def _line_of(key: str, text: str) -> str:
    """Return " line N" for the line that sets this key, or "" if none is found."""
    sets_it = re.compile(rf"""[\s\["']*{re.escape(key)}["']?\s*[=.\]]""")
    lines = enumerate(text.split("\n"), 1)
    return next((f" line {number}" for number, line in lines if sets_it.match(line)), "")


def _as_typed(value: Any, option: click.Parameter, folder: Path) -> str:
    """Turn a TOML value into the text that would stand on the command line."""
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
