"""Options that several commands share, and the one way to group them."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from quorad.errors import InputError
from quorad.listening.controls import Controls
from quorad.protocol.statuses import HEARTBEAT, LONGEST_HEARTBEAT
from quorad.ranging.options import AXES, KINDS, RangeOptions
from quorad.recordings import ReadOptions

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
    """As if written above a function in this order."""
    return lambda command: functools.reduce(lambda done, d: d(done), reversed(decorators), command)


def given_options() -> frozenset[str]:
    """Those of the running command that the user set, on its line or in its config."""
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
    def __init__(self, least: float, most: float) -> None:
        super().__init__()
        self.min, self.max = least, most


def model_option(required: bool = True, help: str = "The site's model file.") -> Decorator:
    return click.option("--model", "model_path", type=FILE, required=required, help=help)


def check_state(state: Path | None, **needing: object) -> None:
    """Makes the folder, or refuses the options that are set and need it."""
    if state:
        state.mkdir(0o700, parents=True, exist_ok=True)
    elif unfit := [name for name, value in needing.items() if value]:
        raise InputError(
            f"--{unfit[0].replace('_', '-')} needs --state DIR, a folder to keep things in"
        )


control_options = option_group(
    "controls",
    Controls,
    click.option(
        "--min-confidence",
        type=Seconds(0, 1),
        metavar="SHARE",
        default=0.0,
        help="Below it, a decision is unknown.",
    ),
    click.option(
        "--cooldown",
        type=Amount(),
        metavar="SECONDS",
        default=0.0,
        help="Before the same class may fire again.",
    ),
)
state_options = stacked(
    click.option(
        "--state",
        type=click.Path(file_okay=False, path_type=Path),
        metavar="DIR",
        help="Where it keeps history, motions and models. The units set it.",
    ),
    click.option(
        "--deploy-key",
        type=FILE,
        help="Take the deploys that this Ed25519 public key's owner signs.",
    ),
)
signing_key_option = click.option(
    "--signing-key", type=FILE, help="The private half of the services' --deploy-key."
)
heartbeat_option = click.option(
    "--heartbeat",
    type=Seconds(1, LONGEST_HEARTBEAT),
    metavar="SECONDS",
    default=HEARTBEAT,
    show_default=True,
    help="The longest silence between statuses.",
)


read_options = option_group(
    "reading",
    ReadOptions.parse,
    click.option("--rate", type=float, metavar="HZ", help="Sample rate, if the file has none."),
    click.option("--format", metavar="TYPE", help="Type of raw samples: cf32_le, ci16_le, cu8..."),
    click.option("--swap-iq/--no-swap-iq", default=None, help="Exchange I and Q."),
    click.option("--variable", metavar="NAME", help="Which variable of a MATLAB file to read."),
    click.option("--channels", metavar="N[,M]", help="Which channel, or which I and Q, from 1."),
)


range_options = option_group(
    "reading",
    RangeOptions,
    click.option(
        "--kind",
        type=click.Choice(KINDS),
        help="Frequency sweeps, range profiles, or an impulse radar's real RF samples.",
    ),
    click.option("--sweep-rate", type=float, metavar="HZ", help="Sweeps or profiles a second."),
    click.option("--band", type=(float, float), metavar="HZ HZ", help="First and last frequency."),
    click.option("--range-step", type=float, metavar="M", help="Metres between a profile's bins."),
    click.option("--variable", metavar="NAME", help="Which array of an .npz or .mat to read."),
    click.option("--axes", metavar="A,B...", help=f"The array's axes, from {', '.join(AXES)}."),
    click.option("--antenna", type=int, metavar="N", help="Which antenna to read, from 1."),
    click.option("--max-range", type=float, metavar="M", help="Where the range axis ends."),
    click.option("--max-doppler", type=float, metavar="HZ", help="Where the Doppler axis ends."),
)
