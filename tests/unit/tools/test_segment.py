import json
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.signal import resample

import oracles
from quorad.cli.segment import command
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.simulation import Person, Room, Scene


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(*arguments, rate=2000):
    line = ["--json", "--rate", str(rate), *arguments]
    output = CliRunner().invoke(command, line, catch_exceptions=False).stdout
    return [(event["start"], event["stop"]) for event in map(json.loads, output.splitlines())]


@pytest.mark.parametrize(
    ("rate", "seconds", "bursts"),
    [
        (2000, 3000, [(409, 409.5), (1711, 1711.6), (2950, 2951)]),
        (2000, 90, [(20, 65)]),
        (2000, 3, [(1.5, 2.2)]),
        (2000, 0.002, []),
        (2000, 60, []),
        (250_000, 12, [(6, 7)]),
    ],
    ids=["few and brief", "long motion", "short", "four samples", "empty", "fast"],
)
def test_motions_are_found(rate, seconds, bursts):
    oracles.stream(rate, seconds, bursts).tofile("a.cf32")
    np.testing.assert_allclose(run("a.cf32", rate=rate), bursts, atol=0.2)


@pytest.mark.parametrize("channels", [1, 2])
def test_a_sound_card_behind_a_low_pass_amplifier(channels):
    """Most of its band holds nothing but the rounding to 16 bits."""
    labels = ["push", "swipe", "clap"] * 7
    scene = Scene.from_labels(Room.spread_out(1), Person(), labels, pause=(1.5, 3), seed=99)
    [iq] = scene.render().values()
    iq = resample(60 * (iq - iq.mean()), 12 * len(iq))
    soundfile.write("a.wav", np.c_[iq.real, iq.imag][:, :channels], 24_000, "PCM_16")
    middles = [(motion.start + motion.stop) / 2 for motion in scene.script]
    found = [np.mean(span) for span in run("a.wav", rate=24_000)]
    np.testing.assert_allclose(found, middles, atol=0.4)


def test_nan_is_a_gap():
    samples = oracles.stream(2000, 30, [(5, 6), (20, 21)])
    samples[20_000:21_000] = np.nan
    samples.tofile("a.cf32")
    np.testing.assert_allclose(run("a.cf32"), [(5, 6), (20, 21)], atol=0.2)


def test_zeros_before_the_input_came_on_are_no_floor():
    samples = oracles.stream(2000, 30, [(15, 16), (20, 21)])
    samples[:20_500] = 0
    samples.tofile("a.cf32")
    np.testing.assert_allclose(run("a.cf32"), [(15, 16), (20, 21)], atol=0.2)


def test_a_draft_is_a_data_set_once_it_has_labels():
    oracles.stream(2000, 30, [(5, 6), (12, 13), (20, 21)]).tofile("=1+1.cf32")
    oracles.stream(2000, 18, [(5.5, 6.5)]).tofile("$w_$.cf32")
    arguments = "east==1+1.cf32", "west=$w_$.cf32", "-o", "."
    np.testing.assert_allclose(run(*arguments), [(5, 6.5), (12, 13), (20, 21)], atol=0.2)
    draft = Path("labels.csv").read_text()
    assert '\n"./=1+1.cf32",1,' in draft and Path("labels.png").stat().st_size
    with pytest.raises(InputError, match="line 2"):
        load_dataset(".")
    rows = [line.split(",") for line in draft.splitlines()]
    for row in rows[1:]:
        row[2] = "push" if row[1] == "1" else "pull"
    filled = "\n".join(map(",".join, rows))
    Path("labels.csv").write_text(filled)
    takes = load_dataset(".").takes
    assert [list(take.clips) for take in takes] == [["east", "west"]] * 2 + [["east"]]
    with pytest.raises(InputError, match="already exists"):
        run(*arguments)
    assert Path("labels.csv").read_text() == filled


@pytest.mark.parametrize(
    ("step", "left"),
    [
        ("quorad.cli.segment._print", []),
        ("quorad.files.sync", []),
        ("quorad.datasets.sheet.format_rows", ["labels.png"]),
    ],
    ids=["finding", "writing the picture", "writing the labels"],
)
def test_an_interruption_leaves_nothing_to_train_on_or_in_the_way(monkeypatch, step, left):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    oracles.stream(2000, 18, [(5, 6), (12, 13)]).tofile("a.cf32")
    arguments = ["--rate", "2000", "a.cf32", "-o", "room"]
    with monkeypatch.context() as patch:
        patch.setattr(step, interrupt)
        assert "Aborted" in CliRunner().invoke(command, arguments).stderr
    assert [path.name for path in Path().glob("room/*")] == left
    with pytest.raises(InputError, match=r"no takes|no such file"):
        load_dataset("room")
    assert CliRunner().invoke(command, arguments).exit_code == 0
    assert len(Path("room/labels.csv").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("a.cf32 east=b.cf32", "every file"),
        ("a.cf32 ./a.cf32", "twice"),
        ("e=a.cf32 e=b.cf32 w=c.cf32", "e has 2"),
        ("@sum=a.cf32", "spreadsheet"),
    ],
)
def test_bad_arguments(arguments, cause):
    with pytest.raises(InputError, match=cause):
        run(*arguments.split())
