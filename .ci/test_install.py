"""What a user gets from pip and from `cmake --install`, used outside the checkout."""

import json
import re
import subprocess
import tomllib
import zipfile
from urllib.request import urlopen

import click
import numpy as np
import pytest
import soundfile

from brokers import wait_until
from installs import install, run
from places import ROOT
from quorad.cli import quorad


@pytest.fixture(scope="module")
def plain(wheel, tmp_path_factory):
    return install(tmp_path_factory.mktemp("plain"), wheel)


def test_the_wheel_holds_the_packages_files_and_no_others(wheel):
    tracked = run("git", "ls-files", "python/quorad", "edge", "fusion").splitlines()
    files = [entry.filename for entry in zipfile.ZipFile(wheel).infolist() if not entry.is_dir()]
    packed = {name for name in files if ".dist-info/" not in name}
    assert packed == {"quorad/_core.abi3.so", *(name.partition("/")[2] for name in tracked)}


def test_the_wheel_is_for_any_linux_with_glibc_2_28(wheel):
    assert int(re.search(r"-cp311-abi3-manylinux_2_(\d+)_", wheel.name)[1]) <= 28


def test_the_wheel_runs_the_demo_in_an_empty_folder(workstation, tmp_path):
    output = run(workstation / "quorad", "demo", "--speed", "0", cwd=tmp_path)
    assert re.search(r"The radars sent [1-9]", output)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("package", ["scipy", "sklearn", "matplotlib"])
def test_the_plain_install_is_light(plain, package):
    assert "No module named" in run(plain / "python", "-c", f"import {package}", status=1)


def command_lines(command, *words):
    yield words
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_lines(command.get_command(context, name), *words, name)


def test_every_command_has_help_in_the_plain_install(plain, tmp_path):
    for program, *words in [("quorad-edge",), ("quorad-fusion",), *command_lines(quorad, "quorad")]:
        assert "Usage:" in run(plain / program, *words, "--help", cwd=tmp_path)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("inspect room.quorad", "clap, push"),
        ("inspect takes", "clap (15)"),
        ("inspect stream/radar1.sigmf-meta", "2000"),
        ("classify room.quorad stream/radar1.sigmf-meta", "push"),
        ("export room.quorad --radar radar1 -o board", "quorad_model.c"),
        ("install edge left --root system", "quorad-edge@"),
        ("install fusion --root system", "quorad-fusion.service"),
        ("install broker --root system", "quorad.conf"),
    ],
)
def test_the_light_commands_work_in_the_plain_install(plain, room, line, expected):
    assert expected in run(plain / "quorad", *line.split(), cwd=room)


@pytest.mark.parametrize(
    "line",
    [
        "demo",
        "train takes -o new.quorad",
        "segment stream/radar1.sigmf-meta",
        "inspect room.quorad --plot",
        "inspect hall.wav",
        "classify room.quorad hall.wav",
        "reproduce gestures --quick",
        "reproduce mnist mnist.npz",
        "reproduce through-wall --quick",
        "wall maps sweeps.npz -o maps.npz",
        "wall train sweeps.npz -o new.quorad",
        "wall evaluate room.quorad sweeps.npz",
        "wall classify room.quorad sweeps.npz",
    ],
)
def test_workstation_commands_name_the_extra(plain, room, line):
    soundfile.write(room / "hall.wav", np.zeros(8000), 8000)
    done = subprocess.run([plain / "quorad", *line.split()], cwd=room, capture_output=True)
    assert done.returncode in (1, 2)
    assert b"install quorad[workstation]" in done.stderr
    assert b"Traceback" not in done.stderr


@pytest.fixture
def start(plain, room, mosquitto):
    """Starts a program of the plain install, and gives the file that takes its output."""
    processes = []

    def start(program, *words):
        log = room / f"{program}.log"
        command = [plain / program, *words, "--model", "room.quorad", "--broker", mosquitto.url]
        with log.open("w") as output:
            processes.append(subprocess.Popen(command, cwd=room, stdout=output, stderr=output))
        return log

    yield start
    for process in processes:
        process.kill()
        process.wait()


def test_the_plain_install_runs_a_site(start, mosquitto, observe):
    observer = observe(mosquitto.url)
    monitor, fusion = start("quorad", "monitor"), start("quorad-fusion", "--http", "0")
    page = wait_until(lambda: re.search(r"page at (\S+)", fusion.read_text()), "the page")[1]
    wait_until(lambda: '"event"' in monitor.read_text(), "the monitor")
    source = ("--source", "stream/radar1.sigmf-meta", "--speed", "0", "--wait", "60")
    start("quorad-edge", "--radar", "radar1", "--previews", *source)
    decision = wait_until(lambda: observer.latest("/decision"), "a decision")
    shown = f'"label": {json.dumps(decision["label"])}'
    wait_until(lambda: shown in monitor.read_text(), "the monitor to show it")
    for path, expected in {"": decision["label"], "metrics": "quorad_"}.items():
        with urlopen(f"{page.rstrip('/')}/{path}") as reply:
            assert expected in reply.read().decode()


def test_the_oldest_versions_allowed_train_and_run_a_site(wheel, room, tmp_path):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    ranges = project["dependencies"] + project["optional-dependencies"]["workstation"]
    programs = install(tmp_path / "oldest", wheel, *(line.replace(">=", "==") for line in ranges))
    for line in (
        f"train {room}/takes -o room.quorad --report report.html",
        f"train {room}/takes -o paper.quorad --method paper --hop 16",
        f"segment {room}/stream/radar1.sigmf-meta -o draft",
        "wall simulate sweeps.npz --takes 3",
        "wall train sweeps.npz -o wall.quorad",
    ):
        run(programs / "quorad", *line.split(), cwd=tmp_path)
    output = run(programs / "quorad", "demo", "--speed", "0", cwd=tmp_path)
    right, motions = map(int, re.search(r"(\d+) of (\d+) named correctly", output).groups())
    assert right > 0.8 * motions


def test_a_c_program_finds_and_links_the_installed_core(tmp_path):
    build, prefix, example = ROOT / "build/library", tmp_path / "prefix", tmp_path / "example"
    run("cmake", "-B", build, "-DQUORAD_TESTS=OFF")
    run("cmake", "--build", build, "--parallel", "2")
    run("cmake", "--install", build, "--prefix", prefix)
    run("cmake", "-S", "core/example", "-B", example, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", example)
    assert run(example / "doppler") == "-40 Hz\n"
