"""`quorad inspect`: what a recording, a data set or a model holds."""

from pathlib import Path
from typing import Any

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.pictures import SUFFIXES, drawn_by, rendered
from quorad.datasets import is_dataset, load_dataset
from quorad.errors import InputError
from quorad.files import check_output, write_atomically
from quorad.model import load_model
from quorad.model.container import MODEL_FILE
from quorad.recordings import ReadOptions, open_recording
from quorad.service.options import read_options

_MAKER = "quorad inspect"


@click.command()
@click.argument("path", metavar="FILE", type=click.Path(path_type=Path))
@click.option(
    "--plot",
    is_flag=False,
    flag_value="",
    metavar="[PICTURE]",
    help="Draw it, as .png, .svg or .pdf. By default FILE.png, in the current folder.",
)
@read_options
@json_option
def command(path: Path, plot: str | None, reading: ReadOptions, as_json: bool) -> None:
    """Show what a recording, a data set or a model holds.

    Recordings are checked for clipping, rectification and mains hum.

    \b
    Example:
      quorad inspect hall.cf32 --rate 8000 --plot
    """
    from quorad.tools.inspection import facts, wording

    picture = None if plot is None else Path(plot or f"{path.resolve().name}.png")
    if picture:
        if picture.suffix.lower() not in SUFFIXES:
            raise InputError(f"--plot {picture}: the name must end in {', '.join(SUFFIXES)}")
        check_output(picture, drawn_by(_MAKER))
    subject: Any
    if is_dataset(path, reading):
        subject = load_dataset(path, reading)
        found, show = facts.dataset_facts(subject), wording.print_dataset
    elif path.is_file() and (path.suffix.lower() == ".quorad" or MODEL_FILE.holds(path)):
        subject = load_model(path)
        found, show = facts.model_facts(subject), wording.print_model
    else:
        subject = open_recording(path, reading)
        found, show = facts.recording_facts(subject), wording.print_recording
    if as_json:
        print_json(found)
    else:
        show(found)
    if picture:
        _draw(found["kind"], subject, picture)


def _draw(kind: str, subject: Any, picture: Path) -> None:
    from quorad.tools.inspection.plots import plot_dataset, plot_model, plot_recording

    draw: Any = {"recording": plot_recording, "dataset": plot_dataset, "model": plot_model}[kind]
    write_atomically(picture, [rendered(draw(subject), picture, _MAKER)])
    click.echo(plain(f"Drew {picture}"), err=True)
