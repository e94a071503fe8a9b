"""Options that several commands share."""

from pathlib import Path

import click

from quorad.errors import InputError
from quorad.listening.controls import Controls
from quorad.protocol.statuses import HEARTBEAT, LONGEST_HEARTBEAT
from quorad.recordings import ReadOptions
from quorad.recordings.options import AXES, KINDS, RANGE_KINDS, TABLES
from quorad.service.option_types import FILE, Amount, Decorator, Seconds, option_group, stacked


def model_option(required: bool = True, help: str = "The site's model file.") -> Decorator:
    return click.option("--model", "model_path", type=FILE, required=required, help=help)


def check_state(state: Path | None, **needing: object) -> None:
    """Make the --state folder; without one, refuse any option in `needing` that is set."""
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


_SWAP = click.option("--swap-iq/--no-swap-iq", default=None, help="Exchange I and Q.")
_VARIABLE = click.option("--variable", metavar="NAME", help="Which array of a .mat, .h5 or .npz.")
_OF_RANGE_RADARS = (
    click.option("--sweep-rate", type=float, metavar="HZ", help="Sweeps or chirps a second."),
    click.option("--band", type=(float, float), metavar="HZ HZ", help="First and last frequency."),
    click.option("--range-step", type=float, metavar="M", help="Metres between a profile's bins."),
    click.option("--axes", metavar="A,B...", help=f"The array's axes, from {', '.join(AXES)}."),
    click.option("--antenna", type=int, metavar="N", help="Only this antenna, from 1."),
    click.option("--max-range", type=float, metavar="M", help="Where the range axis ends."),
    click.option("--max-doppler", type=float, metavar="HZ", help="Where the Doppler axis ends."),
)
read_options = option_group(
    "reading",
    ReadOptions.parse,
    click.option(
        "--rate", type=float, metavar="HZ", help="Samples or frames a second, if the file has none."
    ),
    click.option("--format", metavar="TYPE", help="Type of raw samples: cf32_le, ci16_le, cu8..."),
    _SWAP,
    _VARIABLE,
    click.option("--channels", metavar="N[,M]", help="Which channel, or which I and Q, from 1."),
    click.option(
        "--table",
        type=click.Choice(TABLES),
        help="In text, a line is a sample, is a channel, or runs on into the next.",
    ),
    click.option(
        "--kind",
        type=click.Choice(KINDS),
        metavar="KIND",
        help=f"One of {', '.join(KINDS)}.  [default: what the file or model says, else samples]",
    ),
    click.option("--shape", metavar="[N,]M", help="Kinds or antennas, and values, in a raw row."),
    *_OF_RANGE_RADARS,
)
range_options = option_group(
    "reading",
    ReadOptions.parse,
    click.option(
        "--kind",
        type=click.Choice(RANGE_KINDS),
        help="Frequency sweeps, range profiles, an impulse radar's RF samples, or FMCW chirps.",
    ),
    _SWAP,
    _VARIABLE,
    *_OF_RANGE_RADARS,
)
