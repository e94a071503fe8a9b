import csv
import itertools

import numpy as np
import pytest
import sigmf
from click.testing import CliRunner

from quorad.acquisition import Acquisition
from quorad.cli.simulate import command
from quorad.errors import InputError
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.simulation import (
    GESTURES,
    MOTIONS,
    Disturbances,
    GainStep,
    Person,
    Radar,
    Room,
    Scene,
    takes,
)
from quorad.simulation.actors import Stander
from quorad.simulation.company import COMPANY
from quorad.simulation.motions import draw_seconds, perform
from quorad.simulation.scatterers import Scatterers

ROOM = Room.spread_out()
HAND = 3e-4  # the documented output for a hand at 1.5 m


def db(power):
    return 10 * np.log10(power)


def spectra(iq, window=200):
    """Power [frame, bin] in 0.1 s Hann windows, scaled so that a unit tone gives 1."""
    taper = np.hanning(window + 1)[:-1]
    frames = np.lib.stride_tricks.sliding_window_view(iq.astype(complex), window)[:: window // 4]
    return np.abs(np.fft.fft(frames * taper) / taper.sum()) ** 2


def point(start, velocity, times):
    path = np.array(start, float)[:, None] + np.outer(velocity, times)
    return Scatterers(path[None], np.array([[0.01]]))


def simulate(*arguments):
    return CliRunner().invoke(command, [str(a) for a in arguments], catch_exceptions=False)


def label_rows(folder):
    with (folder / "labels.csv").open(newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("carrier", [2.4e9, 5.75e9, 5.85e9, 24e9])
@pytest.mark.parametrize("aspect", [0, 60, 90, 180])
def test_doppler_follows_speed_carrier_and_aspect(carrier, aspect):
    angle = np.radians(aspect)
    room = Room([Radar("a", (2 * np.cos(angle), 2 * np.sin(angle), 0), carrier)])
    before, after = room.echoes(point((0, 0, 0), (1.5, 0, 0), np.array([-1e-4, 1e-4])))[0]
    doppler = np.angle(after / before) / (2 * np.pi * 2e-4)
    assert doppler == pytest.approx(2 * 1.5 * np.cos(angle) * carrier / 299_792_458, abs=0.01)


def test_amplitude_follows_the_radar_equation_and_the_loss():
    room = Room([Radar("a", (0, 0, 0), 5.8e9), Radar("b", (0, 0, 0), 5.8e9, loss_db=20)])
    ranges = np.array([1.0, 2.0, 5.0])
    strong, weak = np.abs(room.echoes(point((0, 0, 0), (1, 0, 0), ranges)))
    np.testing.assert_allclose(strong, 0.1 / ranges**2, rtol=1e-5)
    np.testing.assert_allclose(weak, strong / 10, rtol=1e-5)


def test_a_push_approaches_and_then_recedes():
    scene = Scene(Room.side_by_side(1), Person(), [("push", 0, 1.2)], 1.2)
    power = spectra(scene.echoes(np.arange(2400) / 2000)[0])
    towards, away = power[:, 4:20].sum(axis=1), power[:, -19:-3].sum(axis=1)
    half = len(power) // 2
    assert towards[:half].sum() > 10 * away[:half].sum()
    assert away[half:].sum() > 10 * towards[half:].sum()


@pytest.mark.parametrize("label", [label for label in MOTIONS if label != "passer_by"])
def test_motions_start_and_end_at_rest_and_keep_to_human_speeds(label):
    rng = np.random.default_rng(0)
    u = np.linspace(0, 1, 1001)
    for _ in range(30):
        person = Person.random(rng)
        seconds = draw_seconds(label, person, rng)
        pose = perform(label, person, rng, u, seconds)
        np.testing.assert_allclose(pose[:, [0, 1, -2, -1]], 0, atol=1e-4)
        paths = Stander(person, rng)(u * seconds, pose).paths
        speeds = np.linalg.norm(np.diff(paths), axis=1) / (seconds / 1000)
        assert 0.1 < speeds.max() < 8


def test_a_stream_of_every_motion_has_no_clicks():
    scene = Scene.from_labels(ROOM, Person(), MOTIONS, 0.2)
    for echo in scene.echoes(np.arange(scene.samples) / ROOM.rate):
        assert db(spectra(echo)[:, 50:150].max() / np.mean(np.abs(echo) ** 2)) < -65


def test_nothing_moves_outside_the_scripted_limits():
    times = np.arange(8000) / 2000
    for label in ("clap", "passer_by"):
        moving = Scene(ROOM, Person(), [(label, 1, 3)], 4).echoes(times)
        changed = times[np.any(moving != Scene(ROOM, Person(), [], 4).echoes(times), axis=0)]
        assert 1 <= changed[0] < 1.05
        assert 2.95 < changed[-1] <= 3


@pytest.mark.parametrize("rate", [500, 2000, 44100])
def test_chunk_size_does_not_change_the_signal(rate):
    room = Room.spread_out(2, rate)
    script = [("clap", 0.2, 1.4), ("passer_by", 0.5, 2.5)]
    scene = Scene(room, Person(), script, 2.6, fan_start=0.3, gain_steps=[GainStep(1.0, 3)])
    for name, whole in scene.render().items():
        pieces = np.concatenate([chunk[name] for chunk in scene.chunks(333)])
        assert pieces.dtype == np.complex64
        np.testing.assert_allclose(pieces, whole, rtol=0, atol=HAND / 1000)


@pytest.mark.parametrize("rate", [2000, 200_000])
def test_interpolated_echoes_match_exact_ones(rate):
    room = Room.spread_out(1, rate)
    scene = Scene(room, Person(), [("push", 0, 1)], 1)
    rendered = scene.render()["radar1"] - Scene(room, None, [], 1).render()["radar1"]
    exact = scene.echoes(np.arange(0, rate, 7) / rate)[0] * HAND * 1.5**2 / 0.005**0.5
    assert np.abs(rendered[::7] - exact).max() < HAND / 50


@pytest.mark.parametrize("rate", [2000, 20_000])
def test_background_levels_do_not_depend_on_the_rate(rate):
    for iq in Scene(Room.spread_out(3, rate, mains=60), None, [], 20).render().values():
        power = db(spectra(iq, rate // 10).mean(axis=0) / HAND**2)
        assert 39.5 < power[0] < 60.5
        assert power[50:90].mean() == pytest.approx(-33, abs=0.3)
        assert -20.5 < power[6] < -7.5
        assert power[12] > power[9] + 5


def test_a_gain_step_scales_one_radar_from_its_time_on():
    plain = Scene(ROOM, None, [], 1).render()
    stepped = Scene(ROOM, None, [], 1, gain_steps=[GainStep(0.5, -20, "radar2")]).render()
    np.testing.assert_array_equal(stepped["radar1"], plain["radar1"])
    np.testing.assert_allclose(
        stepped["radar2"] / plain["radar2"], [1] * 1000 + [0.1] * 1000, rtol=1e-5
    )


def test_a_fan_spins_up_to_its_blade_rate():
    fan = Scene(ROOM, None, [], 21, fan_start=2).render()["radar3"]
    fan -= Scene(ROOM, None, [], 21).render()["radar3"]
    assert fan[:3900].std() < HAND / 1000
    power = spectra(fan[-2000:], 2000)[0]
    strongest = abs(np.fft.fftfreq(2000, 1 / 2000)[5 + power[5:-5].argmax()])
    harmonic = strongest / (3 * 17.3)
    assert harmonic > 0.5
    assert harmonic == pytest.approx(round(harmonic), abs=0.05)


def test_seeds_repeat_and_other_seeds_give_other_people():
    first, again, other = (list(takes(ROOM, ["push"], 2, 2, seed)) for seed in (1, 1, 2))
    for one, two in zip(first, again, strict=True):
        np.testing.assert_array_equal(one.iq["radar3"], two.iq["radar3"])
    assert len({take.person for take in first + other}) == 4
    assert len({len(take.iq["radar1"]) for take in first}) == 4


def test_from_labels_keeps_pauses_lengths_and_duration():
    labels = itertools.cycle(["clap", ("wave", 7)])
    scene = Scene.from_labels(ROOM, Person(), labels, 0.5, lead=3, duration=30)
    assert scene.script[0].start == 3
    assert scene.script[1].stop - scene.script[1].start == pytest.approx(7)
    assert 22 < scene.script[-1].stop <= 29.5
    for first, second in itertools.pairwise(scene.script):
        assert second.start - first.stop == pytest.approx(0.5)


@pytest.mark.parametrize(
    ("person", "script", "cause"),
    [
        (None, [("clap", 0, 1)], "needs a person"),
        (Person(), [("clap", 0, 1), ("push", 0.5, 2)], "overlaps"),
        (Person(), [("clap", 2, 4)], "keep it in"),
        (Person(), [("jump", 0, 1)], "no motion is called"),
    ],
)
def test_impossible_scripts_are_refused(person, script, cause):
    with pytest.raises(InputError, match=cause):
        Scene(ROOM, person, script, 3)


def test_the_command_writes_valid_sigmf_takes(tmp_path):
    options = ["--people", 2, "--repeats", 1, "--radars", 2, "--rate", 1000, "--seed", 4]
    assert simulate(tmp_path, "--gestures", "clap, scratch_head", *options).exit_code == 0
    rows = label_rows(tmp_path)
    room = Room.spread_out(2, 1000)
    expected = itertools.product(takes(room, ["clap", "scratch_head"], 2, 1, 4), room.radars)
    assert len({row["take"] for row in rows}) == 4
    for row, (take, radar) in zip(rows, expected, strict=True):
        assert row["label"] == ("clap" if take.label == "clap" else "unknown")
        assert (row["radar"], row["person"]) == (radar.name, take.person)
        recording = sigmf.fromfile(tmp_path / row["file"])
        recording.validate()
        assert recording.get_global_field("core:sample_rate") == 1000
        assert recording.get_captures()[0]["core:frequency"] == radar.carrier
        np.testing.assert_array_equal(recording.read_samples(), take.iq[radar.name])


def test_the_command_writes_a_long_scene_of_a_new_person(tmp_path):
    simulate(tmp_path, "--continuous", 40, "--layout", "side-by-side")
    rows = label_rows(tmp_path)
    assert {row["label"] for row in rows} == set(GESTURES)
    assert {row["file"] for row in rows} == {f"{name}.sigmf-meta" for name in ROOM.names}
    assert all(5 <= float(row["start"]) < float(row["stop"]) < 40 for row in rows)
    assert rows[0]["person"] not in {take.person for take in takes(ROOM, ["push"], 6, 1)}
    assert len(sigmf.fromfile(tmp_path / rows[0]["file"])) == 80_000


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--gestures", "clap,jump"], "no motion is called 'jump'"),
        (["--rate", "nan"], "positive number"),
        (["--continuous", "nan"], "positive number"),
        (["--rate", "1e15"], "GB is free"),
        (["--continuous", 20, "--people", 2], "leave out --people"),
    ],
)
def test_the_command_refuses_bad_options_before_writing(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        simulate(tmp_path / "new", *options)
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("existing", ["a.sigmf-meta", "a.sigmf-data"])
def test_nothing_is_overwritten(tmp_path, existing):
    (tmp_path / existing).write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        simulate(tmp_path)
    with pytest.raises(InputError, match="already exists"):
        SigmfWriter(tmp_path / "a.sigmf-meta", Acquisition(1000))
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "untidy",
    [{"clicks": 2}, {"carrier_offset": 5}, *({"company": [name]} for name in COMPANY)],
    ids=str,
)
def test_a_disturbance_changes_the_signal_alike_in_any_chunks(untidy):
    room = Room.spread_out(1)
    scene = Scene(room, None, [], 12, disturbances=Disturbances(**untidy))
    whole, tidy = scene.render()["radar1"], Scene(room, None, [], 12).render()["radar1"]
    parts = np.concatenate([chunk["radar1"] for chunk in scene.chunks(3001)])
    np.testing.assert_allclose(parts, whole, atol=2e-6)
    assert np.abs(whole - tidy).max() > 5e-5


def test_a_person_who_turns_away_reverses_the_doppler_of_a_push():
    def first_turn(facing):
        scene = Scene(Room.spread_out(1), Person(facing=facing), [("push", 0, 1)], 1)
        steps = np.diff(scene.echoes(np.arange(0.1, 0.4, 0.001))[0])
        return np.angle(np.vdot(steps[:-1], steps[1:]))

    assert first_turn(180) < 0 < first_turn(0)
