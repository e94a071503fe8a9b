"""`quorad segment`: find the motions in long recordings, and draft a labels.csv."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from quorad.console.output import json_option, plain, print_json
from quorad.console.pictures import drawn_by, rendered
from quorad.console.progress import working
from quorad.datasets.labels_csv import LABELS_FILE
from quorad.datasets.sheet import write_sheet
from quorad.errors import InputError
from quorad.files import refuse_to_overwrite, write_atomically
from quorad.names import check_topic_level, fold
from quorad.recordings import ReadOptions, Recording, open_recording
from quorad.service.options import read_options

if TYPE_CHECKING:
    from quorad.tools.inspection.drafts import Draft


@click.command()
@click.argument("arguments", metavar="[RADAR=]FILE...", nargs=-1, required=True)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    help="Draft this .csv, or labels.csv in this folder, with a numbered plot beside it.",
)
@click.option(
    "--threshold", type=click.FloatRange(1, 100), metavar="DB", help="Least echo over the floor."
)
@click.option(
    "--split", type=click.FloatRange(0.05, 10), metavar="S", help="Pause that ends a motion."
)
@click.option("--shortest", type=click.FloatRange(0.05, 10), metavar="S", help="Shortest motion.")
@read_options
@json_option
def command(
    arguments: Sequence[str],
    output: Path | None,
    reading: ReadOptions,
    as_json: bool,
    **tuning: float | None,
) -> None:
    """Find the motions in long recordings, with no model.

    With -o, drafts a labels.csv: fill in its labels, then train. Files given as RADAR=FILE
    must begin at the same moment, and share their takes.

    \b
    Examples:
      quorad segment road.wav
      quorad segment east=room/east.wav west=room/west.wav -o room
    """
    given = {name: value for name, value in tuning.items() if value is not None}
    if any(map(math.isnan, given.values())):
        raise InputError("--threshold, --split and --shortest must be numbers")
    if output and output.suffix.lower() != ".csv":
        if output.is_file():
            raise InputError(f"-o {output}: name a new .csv file, or a folder")
        output /= LABELS_FILE
    if output:
        refuse_to_overwrite(output)
    sessions = [_open(files, reading) for files in _sessions(arguments)]
    from quorad.tools.inspection.drafts import find_drafts

    drafts, found = [], find_drafts(sessions, given)
    for number in range(1, len(sessions) + 1):
        with working(f"Finding the motions: {number} of {len(sessions)}"):
            draft = next(found)
        _print(draft, as_json)
        drafts.append(draft)
    if output and any(draft.motions for draft in drafts):
        _write(drafts, output, reading)


def _sessions(arguments: Sequence[str]) -> list[dict[str, Path]]:
    """Group the files into sessions: each radar's first with the others' first, and so on."""
    from quorad.tools.capture.folder import check_cell

    by_radar: dict[str, list[Path]] = {}
    seen: set[Path] = set()
    for argument in arguments:
        radar, file = "", argument
        if "=" in argument and not Path(argument).is_file():
            radar, file = argument.split("=", 1)
            check_topic_level("radar", radar)
            check_cell("radar", radar)
        key = Path(file.replace(".sigmf-data", ".sigmf-meta")).resolve()
        if key in seen:
            raise InputError(f"{file} is given twice; name each recording once")
        seen.add(key)
        radar = next((name for name in by_radar if fold(name) == fold(radar)), radar)
        by_radar.setdefault(radar, []).append(Path(file))
    if "" in by_radar and len(by_radar) > 1:
        raise InputError(f"{by_radar[''][0]}: write RADAR=FILE for every file, or for none")
    if len(set(map(len, by_radar.values()))) > 1:
        counts = ", ".join(f"{radar} has {len(files)}" for radar, files in by_radar.items())
        raise InputError(f"each radar needs as many files as the others; {counts}")
    together = zip(*by_radar.values(), strict=True)
    return [dict(zip(by_radar, files, strict=True)) for files in together]


def _open(files: Mapping[str, Path], reading: ReadOptions) -> dict[str, Recording]:
    recordings = {
        radar: open_recording(path, reading.for_file(path, radar)) for radar, path in files.items()
    }
    for recording in recordings.values():
        recording.check_readable()
    return recordings


def _print(draft: Draft, as_json: bool) -> None:
    files = {radar: str(each.recording.path) for radar, each in draft.segmenters.items()}
    names = plain(", ".join(files.values()))
    if not draft.motions:
        click.echo(f"{names}: no motion found; a lower --threshold finds fainter ones.", err=True)
    elif not as_json:
        click.echo(names)
    source = {"file": files[""]} if "" in files else {"files": files}
    for take, (start, stop, peak) in draft.motions.items():
        if as_json:
            times = {"start": round(start, 3), "stop": round(stop, 3)}
            print_json({"take": take, **source, **times, "peak": round(peak, 1)})
        else:
            click.echo(f"{take:5}  {start:9.2f} to {stop:9.2f} s  {peak:3.0f} dB")


def _write(drafts: Sequence[Draft], output: Path, reading: ReadOptions) -> None:
    """Write the numbered pictures, and then the labels.csv."""
    from quorad.tools.inspection import draft_plot as plot
    from quorad.tools.inspection.drafts import draft_rows

    rows, pages = draft_rows(drafts, output.parent, reading.rate), plot.pages(drafts)
    suffixes = [f"-{n}" if n > 1 else "" for n in range(1, len(pages) + 1)]
    pictures = [output.with_name(f"{output.stem}{suffix}.png") for suffix in suffixes]
    refuse_to_overwrite(*pictures, but=drawn_by("quorad segment"))
    output.parent.mkdir(parents=True, exist_ok=True)
    with working("Drawing the takes"):
        for picture, page in zip(pictures, pages, strict=True):
            write_atomically(picture, [rendered(plot.draw(page), picture, "quorad segment")])
    # Last, since it is what would stop the next run.
    write_sheet(output, rows[0], (row.values() for row in rows))
    shown = ", ".join(map(str, pictures))
    advice = f"Drafted {output}; {shown} shows each take. Fill in the labels, then train"
    if reading != ReadOptions(rate=reading.rate):
        advice += " with the same options for reading"
    click.echo(plain(f"{advice}."), err=True)
