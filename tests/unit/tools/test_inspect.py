import json
import os
import subprocess
import sys

import numpy as np
import pytest
from click.testing import CliRunner

from places import DATA, real
from quorad import load_model
from quorad.cli.inspect import command
from quorad.errors import InputError

EXPECTED = DATA / "formats" / "expected.json"
ENTRIES = json.loads(EXPECTED.read_text()) if "QUORAD_DATA" in os.environ else {}
REFUSED = {
    "microdoppler_features_v73.mat": "--variable|--rate",
}
TIME = np.arange(40_000) / 4000
NOISE = np.random.default_rng(0).normal(0, 0.01, len(TIME))
ECHO = 0.2 * np.sin(2 * np.pi * (300 * TIME + 20 * TIME**2)) + NOISE


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False).stdout


def facts(*arguments):
    return json.loads(run(*arguments, "--json"))


def saved(folder, values):
    np.save(folder / "a.npy", values)
    return folder / "a.npy", "--rate", 4000


@pytest.mark.parametrize("name", ENTRIES)
def test_real_files_give_their_true_values(name):
    entry, path = ENTRIES[name], EXPECTED.with_name(name)
    if name in REFUSED:
        with pytest.raises(InputError, match=REFUSED[name]):
            facts(path)
        return
    options = ["--format", entry["datatype"]] if entry["format"] == "raw" else []
    if "not in the file" in entry["sample_rate_from"] or entry["format"] == "raw":
        with pytest.raises(InputError, match="--rate"):
            facts(path, *options)
        options += ["--rate", entry["sample_rate_hz"]]
    found = facts(path, *options)
    assert found["rate"] == pytest.approx(entry["sample_rate_hz"])
    assert found["samples"] == entry["sample_count"]
    assert (found["channels"], found["complex"]) == (entry["channels"], entry["complex"])
    first = np.array(
        [row[0] if entry["complex"] else [row[0], 0] for row in entry["first_samples"]]
    )
    if "16" in entry["datatype"]:
        first = first / 32768
    elif entry["datatype"] == "cu8":
        first = first / 128 - 1
    np.testing.assert_allclose(found["first"], first, rtol=1e-6)


@real
def test_half_of_a_pair_of_text_files_is_one_real_channel():
    path = DATA / "cw-gait/original/220110_1_0_1_RE.txt"
    found = facts(path, "--rate", 600)
    assert (found["samples"], found["complex"], found["first"][0]) == (1920, False, [2077, 0])


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (ECHO, set()),
        (NOISE, set()),
        (np.round(100 * NOISE), set()),
        (np.sin(2 * np.pi * 333.3 * TIME), set()),
        (ECHO + 5 * (TIME == 3), set()),
        (2048 + 1e4 * np.clip(ECHO, -0.18, 0.18), {"clipped"}),
        (np.maximum(ECHO, 0) + NOISE[::-1], {"rectified"}),
        (ECHO + 0.01 * np.sin(2 * np.pi * 120 * TIME), {"hum"}),
        (np.where(TIME < 1, np.nan, ECHO), {"not_finite"}),
        (0 * TIME, {"constant"}),
    ],
)
def test_faults(tmp_path, values, expected):
    faults = facts(*saved(tmp_path, values))["faults"]
    assert {name for name, found in faults.items() if found} - {"checked", "peak"} == expected
    assert "hum" not in expected or faults["hum"]["mains"] == 60


def test_every_channel_is_checked(tmp_path):
    arguments = saved(tmp_path, [ECHO, NOISE, np.clip(ECHO, -0.15, 0.15)])
    clipped = [channel["faults"]["clipped"] > 0 for channel in facts(*arguments)["by_channel"]]
    assert clipped == [False, False, True]
    assert "Channel 3" in run(*arguments)


@pytest.mark.parametrize("values", [ECHO[:3], np.nan * ECHO, ECHO * 1j], ids=["3", "NaN", "I/Q"])
def test_any_recording_is_drawn(tmp_path, monkeypatch, values):
    monkeypatch.chdir(tmp_path)
    run(*saved(tmp_path, values), "--plot")
    assert (tmp_path / "a.npy.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_never_replaces_a_recording(tmp_path):
    with pytest.raises(InputError, match="must end in"):
        run(*saved(tmp_path, ECHO), "--plot", tmp_path / "a.npy")


def test_model_and_data_set(room_model, room_dataset):
    model, found = load_model(room_model), facts(room_model)
    assert (found["id"], found["classes"]) == (model.id, list(model.classes))
    assert found["bits"] == {name: radar.bits for name, radar in model.radars.items()}
    assert model.id in run(room_model)
    assert facts(room_dataset)["labels"] == dict.fromkeys(model.classes, 30)


def test_the_plain_install_is_enough(tmp_path, room_model):
    ECHO.astype(np.complex64).tofile(tmp_path / "a.cf32")
    block = ["scipy", "sklearn", "matplotlib", "soundfile", "sigmf", "h5py"]
    code = (
        f"import sys; sys.modules.update(dict.fromkeys({block})); import quorad.cli as c; c.main()"
    )
    for arguments in ([room_model], [tmp_path / "a.cf32", "--rate", "4000"]):
        subprocess.run([sys.executable, "-c", code, "inspect", *arguments], check=True)


@real
def test_interference_is_not_taken_for_rectification():
    paths = [*sorted(DATA.glob("cw-vehicles/*.wav")), DATA / "formats/hb100_hand_test.mat"]
    assert [facts(path)["faults"]["rectified"] for path in paths] == [False] * 8 + [True]


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_plot_replaces_only_an_earlier_plot(tmp_path, suffix):
    picture = tmp_path / f"photo{suffix}"
    picture.write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        run(*saved(tmp_path, ECHO[:3]), "--plot", picture)
    assert picture.read_text() == "mine"
    picture.unlink()
    for _ in range(2):
        run(*saved(tmp_path, ECHO[:3]), "--plot", picture)


def test_a_warning_is_printed_once(tmp_path):
    lines = [f"{value:.4f}" for value in ECHO[:1000]]
    lines[500] = "#?!"
    (tmp_path / "a.csv").write_text("\n".join(lines))
    line = [sys.executable, "-m", "quorad", "inspect", tmp_path / "a.csv", "--rate", "4000"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert done.stderr.count("1 of 1000 samples are damaged") == 1
    assert "damaged" not in done.stdout
