"""Runs every command that a published figure comes from, and prints what each reports."""

import os
import shlex
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click

ROOT = Path(__file__).parents[1]
SEEDS = range(3)
TESTS = "pytest --quiet --no-header -rP --show-capture=stdout"


def scoring_commands(data: Path) -> Iterator[str]:
    """Those whose figures do not depend on the machine's load, the longest first."""
    folder = shlex.quote(str(data))
    yield f"bench.accuracy {folder}"
    yield f"bench.frame_streams {folder}"
    yield f"quorad reproduce mnist {folder}/mnist/mnist_123.npz"
    yield from (f"bench.recognition stream --seed {seed}" for seed in SEEDS)
    yield "quorad reproduce through-wall"
    yield "quorad reproduce gestures"
    yield "bench.recognition empty"
    noise = f"{folder}/bumblebee-rooms/bumblebee-rooms.npz"
    yield from (f"bench.recognition noise {noise} --seed {seed}" for seed in SEEDS)
    events = [*sorted(data.glob("cw-vehicles/*.wav")), data / "formats/doppler_hand_wave.wav"]
    yield f"bench.recognition events {shlex.join(map(str, events))}"
    yield f"{TESTS} tests/system/test_streams.py -k road"
    yield f"{TESTS} tests/system/test_firmware.py -k 'budgets or small_model'"
    yield f"{TESTS} tests/system/test_systemd.py -k hardened"
    yield "bench.idle --seconds 300"


def timing_commands() -> Iterator[str]:
    """Those that measure time or run in real time, and so need the machine to themselves."""
    yield "bench"
    yield "bench.wall"
    yield "bench.agent"
    yield "bench.latency --motions 20"
    yield "bench.fusion --seconds 20"
    yield "bench.history"
    yield f"{TESTS} tests/system/test_learning.py -k true_labels"


def run(command: str, data: Path, **environment: str) -> bool:
    """Runs a Python module, prints its report in one piece, and tells whether it succeeded."""
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", *shlex.split(command)],
        cwd=ROOT,
        env=os.environ | {"QUORAD_DATA": str(data), "COLUMNS": "160"} | environment,
        capture_output=True,
        text=True,
    )
    report = done.stdout + (f"FAILED\n{done.stderr}" if done.returncode else "")
    click.echo(f"## python -m {command} ({time.monotonic() - started:.0f} s)\n\n{report}")
    return done.returncode == 0


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--only", default="", metavar="TEXT", help="Run only the commands that hold this.")
def main(folder: Path, only: str) -> None:
    """Reruns all published figures. FOLDER holds the real data sets, each in a folder."""
    data = folder.resolve()
    scoring = [command for command in scoring_commands(data) if only in command]
    with ThreadPoolExecutor(os.cpu_count()) as pool:  # a core for each
        passed = list(pool.map(lambda command: run(command, data, OMP_NUM_THREADS="1"), scoring))
    passed += [run(command, data) for command in timing_commands() if only in command]
    if not all(passed):
        raise click.ClickException(f"{passed.count(False)} of {len(passed)} commands failed")


if __name__ == "__main__":
    main()
