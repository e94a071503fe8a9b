"""The kinds of value that options take, and the one way to group options."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
FILE = click.Path(dir_okay=False, path_type=Path)


def option_group(argument: str, build: Callable[..., object], *options: Decorator) -> Decorator:
    """Gives a command the options as one argument, which `build` makes of their values."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def with_group(*arguments: Any, **values: Any) -> Any:
            own = {name: values.pop(name) for name in names}
            return command(*arguments, **values, **{argument: build(**own)})

        # Click tells an option's name only once it is on a command.
        names = [str(click.command()(option(lambda: None)).params[0].name) for option in options]
        return stacked(*options)(with_group)

    return decorate


def stacked(*decorators: Decorator) -> Decorator:
    """Combine decorators into one, as if they were written above a function in this order."""
    return lambda command: functools.reduce(lambda done, d: d(done), reversed(decorators), command)


def given_options() -> frozenset[str]:
    """Name the running command's options that the user set, on its line or in its config."""
    context = click.get_current_context()
    return frozenset(
        option.opts[0].removeprefix("--")
        for option in context.command.params
        if context.get_parameter_source(str(option.name)) != ParameterSource.DEFAULT
        and context.params.get(str(option.name)) is not False
    )


class Amount(click.FloatRange):
    """A finite number, zero or more."""

    name = "number"

    def __init__(self) -> None:
        super().__init__(min=0)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not math.isfinite(number):
            self.fail(f"{value} is not a finite number.", param, ctx)
        return number


class Seconds(Amount):
    """A finite number from `least` to `most`."""

    def __init__(self, least: float, most: float) -> None:
        super().__init__()
        self.min, self.max = least, most
