"""`quorad classify`: find and name the motions in continuous recordings."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from quorad.console.output import json_option, plain, print_json
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.listening import decide_recordings
from quorad.model import Model, load_model
from quorad.recordings import ReadOptions, open_recording
from quorad.service.options import read_options


@click.command()
@click.argument("model_path", metavar="MODEL", type=click.Path(path_type=Path))
@click.argument("arguments", metavar="RADAR=FILE...", nargs=-1, required=True)
@read_options
@json_option
def command(
    model_path: Path, arguments: Sequence[str], reading: ReadOptions, as_json: bool
) -> None:
    """Find and name the motions in continuous recordings, with no broker.

    The recordings must begin at the same moment. A model with one radar needs only FILE.

    \b
    Examples:
      quorad classify room.quorad long.wav
      quorad classify room.quorad left=left.sigmf-meta right=right.sigmf-meta
    """
    model = load_model(model_path)
    files = _files_by_radar(model, arguments)
    reading = replace(reading, trained=model.acquisitions)
    recordings = {
        name: open_recording(file, reading.for_file(Path(file), name))
        for name, file in files.items()
    }
    width = max(len(plain(label)) for label in (*model.classes, UNKNOWN))
    found = False
    for decision in decide_recordings(model, recordings):
        found = True
        if as_json:
            print_json(decision.fields())
        else:
            label, radars = plain(decision.label), plain(", ".join(decision.radars))
            click.echo(
                f"{decision.time:9.2f} s  {label:{width}}  {decision.confidence:.2f}  {radars}"
            )
    if not found:
        click.echo("No motion found. `quorad inspect FILE --plot` shows the signal.", err=True)


def _files_by_radar(model: Model, arguments: Sequence[str]) -> dict[str, str]:
    """Map each radar to its file, and check that at least one of them votes."""
    files: dict[str, str] = {}
    for argument in arguments:
        name, file = _split(model, argument)
        if name in files:
            raise InputError(f"{name} is given both {files[name]} and {file}; give it one file")
        files[name] = file
    without_bits = [name for name in files if name not in model.voters]
    if len(without_bits) == len(files):
        raise InputError(
            f"the model gives {', '.join(without_bits)} no bits; "
            f"give a recording of a radar that votes: {', '.join(model.voters)}"
        )
    if without_bits:
        click.echo(
            plain(f"Passing over {', '.join(without_bits)}: no bits in this model."), err=True
        )
    return files


def _split(model: Model, argument: str) -> tuple[str, str]:
    """Split RADAR=FILE. Either name may hold '=', so the files that exist settle where."""
    readings = [
        (name, argument.removeprefix(f"{name}="))
        for name in model.radars
        if argument.startswith(f"{name}=")
    ]
    # Such as left=a.wav, for a model whose only radar is not called left.
    misnamed = not Path(argument).exists() and Path(argument.partition("=")[2]).is_file()
    if len(model.radars) == 1 and not misnamed:
        readings.append((next(iter(model.radars)), argument))
    if not readings:
        raise InputError(
            f"{argument}: write RADAR=FILE, where RADAR is one of {', '.join(model.radars)}"
        )
    name, file = next((r for r in readings if Path(r[1]).is_file()), readings[0])
    if not file:
        raise InputError(f"{argument}: the file is missing; write {name}=FILE")
    if Path(file).is_dir():
        raise InputError(
            f"{file} is a folder; name a recording, or score a data set with `quorad evaluate`"
        )
    return name, file
