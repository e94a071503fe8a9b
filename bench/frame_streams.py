"""Real streams of frames, trained on and scored: `python -m bench.frame_streams FOLDER`."""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from numpy.typing import NDArray

from quorad.console.tables import percent
from quorad.datasets.rows import EMPTY
from quorad.datasets.sheet import write_sheet
from quorad.limits import UNKNOWN

SOLI_RATE = 40.0  # frames a second; the files state none
RESTS = (1.0, 2.0)  # seconds between Soli's gestures


class Stream(NamedTuple):
    frames: NDArray[Any]  # [radar, frame, (kind,) bin]
    motions: Sequence[tuple[str, int, int]]  # with none, it is background
    person: str


def write_streams(folder: Path, streams: Iterable[Stream], rate: float) -> Path:
    folder.mkdir()
    rows: list[list[object]] = []
    for number, (frames, motions, person) in enumerate(streams):
        for radar, own in enumerate(frames):
            np.save(folder / (name := f"s{number}-{radar}.npy"), own)
            spans = [(label, start / rate, stop / rate) for label, start, stop in motions]
            for take, (label, *times) in enumerate(spans or [(EMPTY, "", "")]):
                rows.append([name, label, f"radar{radar}", f"t{number}-{take}", person, *times])
    columns = "file", "label", "radar", "take", "person", "start", "stop"
    write_sheet(folder / "labels.csv", columns, rows)
    return folder


def quorad(*arguments: object) -> Any:
    command = [sys.executable, "-m", "quorad", *map(str, arguments), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise click.ClickException(done.stderr)
    return json.loads(done.stdout)


def tried(training: Iterable[Stream], rate: float, *tests: Sequence[Stream]) -> list[Any]:
    """What `evaluate` says of each test that is not empty, with a model of `training`."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, model = Path(scratch), Path(scratch, "model.quorad")
        takes = write_streams(folder / "takes", training, rate)
        quorad("train", takes, "-o", model, "--kind", "maps", "--rate", rate)
        return [
            quorad("evaluate", model, write_streams(folder / f"test{number}", test, rate))
            if test
            else None
            for number, test in enumerate(tests)
        ]


def right(scores: Sequence[Any]) -> str:
    streams = [score["stream"] for score in scores]
    motions = [stream["motions"] for stream in streams]
    shares = [stream["right"] for stream in streams]
    cut = np.average([score["accuracy"] for score in scores], weights=motions)
    return (
        f"{percent(np.average(shares, weights=motions))} of {sum(motions)} got one right decision "
        f"(parts {percent(min(shares))} to {percent(max(shares))}); ready-cut {percent(cut)}"
    )


def parrad_fifths(data: Path) -> tuple[list[Stream], float]:
    arrays = dict(np.load(data / "parrad-2radar/parrad-2radar.npz"))
    fifths = []
    for fifth in range(5):
        own = arrays["day"] == fifth
        labels, starts, stops = (arrays[key][own] for key in ("label", "start", "stop"))
        names, first = arrays["class_names"][labels].tolist(), starts[0]
        motions = list(zip(names, starts - first, stops - first, strict=True))
        fifths.append(Stream(arrays["stream"][:, first : stops[-1]], motions, ""))
    return fifths, float(arrays["frame_rate"])


def parrad(data: Path) -> Iterator[str]:
    fifths, rate = parrad_fifths(data)
    scores = [tried([s for s in fifths if s is not out], rate, [out])[0] for out in fifths]
    falls = Counter[str]()
    for score in scores:
        own = score["stream"]["classes"].get("fall", {})
        falls.update({key: own.get(key, 0) for key in ("motions", "found", "false")})
    yield right(scores)
    yield f"{falls['found']} of {falls['motions']} falls found, {falls['false']} false"


def soli_streams(data: Path) -> list[Stream]:
    arrays, rng = dict(np.load(data / "soli/soli-range-doppler.npz")), np.random.default_rng(0)
    summed = np.stack([arrays["rd"].sum(axis, dtype=np.float32) for axis in (2, 3)], 2)
    takes = np.split(summed, np.cumsum(arrays["frames"])[:-1])
    streams = []
    for person in np.unique(arrays["person"]):
        parts, motions, now = [], [], 0
        for row in rng.permutation(np.flatnonzero(arrays["person"] == person)):
            rest = round(rng.uniform(*RESTS) * SOLI_RATE)
            parts += [np.zeros((rest, *summed.shape[1:]), np.float32), takes[row]]
            label = str(arrays["class_names"][arrays["label"][row]])
            motions.append((label, now + rest, now := now + rest + len(takes[row])))
        streams.append(Stream(np.concatenate(parts).swapaxes(0, 1), motions, str(person)))
    return streams


def soli(data: Path) -> Iterator[str]:
    streams = soli_streams(data)
    yield right([tried([s for s in streams if s is not o], SOLI_RATE, [o])[0] for o in streams])


def mhomeges_streams(data: Path) -> tuple[list[Stream], float]:
    arrays, streams = dict(np.load(data / "mhomeges/mhomeges.npz")), []
    for number, (first, end) in enumerate(pairwise(arrays["recording_start"])):
        own = arrays["recording"] == number
        names = arrays["class_names"][arrays["label"][own]].tolist()
        spans = zip(names, arrays["start"][own] - first, arrays["stop"][own] - first, strict=True)
        motions = [span for span in spans if span[0] != UNKNOWN]
        streams.append(
            Stream(arrays["stream"][None, first:end], motions, str(arrays["person"][own][0]))
        )
    return streams, float(arrays["frame_rate"])


def mhomeges(data: Path) -> Iterator[str]:
    streams, rate = mhomeges_streams(data)
    for with_background in (True, False):
        gestures, everyday = [], []
        for person in dict.fromkeys(stream.person for stream in streams):
            others = [s for s in streams if s.person != person and (s.motions or with_background)]
            own = [stream for stream in streams if stream.person == person]
            tests = [s for s in own if s.motions], [s for s in own if not s.motions]
            on_gestures, on_everyday = tried(others, rate, *tests)
            gestures += [on_gestures] if on_gestures else []
            everyday += [on_everyday["stream"]] if on_everyday else []
        false, hours = (sum(own[key] for own in everyday) for key in ("false_alarms", "hours"))
        yield (
            f"{'with' if with_background else 'without'} background: {right(gestures)}; "
            f"{false} false labels in {hours:.2f} hours, {false / hours:.1f} an hour"
        )


SETS = {"parrad": parrad, "soli": soli, "mhomeges": mhomeges}


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("names", nargs=-1, type=click.Choice(list(SETS)))
def main(folder: Path, names: Sequence[str]) -> None:
    """Leaves out each person, or each fifth of the session, in turn. All figures are real."""
    for name in names or SETS:
        for line in SETS[name](folder):
            click.echo(f"{name}: {line}")


if __name__ == "__main__":
    main()
