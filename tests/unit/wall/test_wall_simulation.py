from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner

from places import DATA, real
from quorad.acquisition import LIGHT_SPEED
from quorad.cli.wall.simulate import command
from quorad.errors import InputError
from quorad.simulation.scatterers import Scatterers, echo, swept_echo
from quorad.wall.simulation import ACTIVITIES, radar, simulate, simulate_clip, skeleton
from quorad.wall.simulation.activities import SCRIPTS
from quorad.wall.simulation.actor import Actor
from quorad.wall.simulation.bvh import read_bvh
from quorad.wall.simulation.person import Subject, people_of
from quorad.wall.simulation.room import HALF_WIDTH, WalledRoom
from quorad.wall.simulation.scene import WallScene

MOCAP = DATA / "mocap/bvh"
BINS = 8192
RANGES = np.arange(BINS) * LIGHT_SPEED / (2 * BINS * np.diff(radar.FREQUENCIES)[0])
INDEX = 6**0.5
FACE = (INDEX - 1) / (INDEX + 1)
HEAD = 1


def profile(sweep):
    window = np.hanning(len(sweep))
    return np.abs(np.fft.ifft(sweep * window, BINS, norm="forward")) / window.sum()


def point(x, y=0.0, wall=0.12, multipath=False):
    path = np.array(np.broadcast_arrays(np.atleast_1d(x), y, radar.ANTENNA[2]))
    room = WalledRoom.random(np.random.default_rng(0), wall)
    return room.echo(Scatterers(path[None], np.ones((1, 1))), multipath)


def acted(activity, height=1.8, seed=0):
    rng = np.random.default_rng(seed)
    actor = Actor(Subject.random(height, rng), rng)
    SCRIPTS[activity](actor)
    return actor.points()


@pytest.mark.parametrize("count", [1, 7, 100])
def test_a_sweep_is_the_rooms_echo_at_each_frequency(count):
    ranges, amplitudes = np.random.default_rng(0).uniform(1, 4, (2, 5, 9))
    frequencies = np.linspace(0.5e9, 2.5e9, count)
    expected = np.transpose([echo(ranges, amplitudes, frequency) for frequency in frequencies])
    np.testing.assert_allclose(swept_echo(ranges, amplitudes, frequencies), expected, atol=1e-4)


@pytest.mark.parametrize(("distance", "wall"), [(1.0, 0.12), (2.5, 0.2), (4.0, 0.3)])
def test_the_wall_delays_and_weakens_an_echo_on_both_crossings(distance, wall):
    sweep = point(distance, wall=wall)[0]
    seen = profile(sweep)
    assert RANGES[seen.argmax()] == pytest.approx(distance + wall * (INDEX - 1), abs=0.005)
    decibels = 1636 * 0.0462 * 1.5**0.7822 / INDEX * wall  # ITU-R P.2040, for concrete
    crossing = (1 - FACE**2) * 10 ** (-decibels / 20)
    assert np.abs(sweep[45:55]).mean() == pytest.approx(
        crossing**2 / distance**2, rel=0.1
    )  # inner bounces


def test_the_floor_and_the_walls_add_later_echoes():
    ghosts = profile((point(2.0, multipath=True) - point(2.0))[0])
    delay = 0.12 * (INDEX - 1)
    for mirrored in (np.hypot(2, 3), np.hypot(2, 3.8), 2 * 4.6 - 2):
        near = np.abs(RANGES - delay - (2 + mirrored) / 2) < 0.05
        assert ghosts[near].max() > 0.15 * profile(point(2.0)[0]).max()
    assert ghosts[RANGES < 2.5].max() < 0.01 * ghosts.max()


def test_a_person_keeps_their_own_way_of_moving():
    def distance(person, seed):
        actor = Actor(person, np.random.default_rng(seed))
        actor.set_off()
        return np.linalg.norm(actor.points()[skeleton.HIP, :2, -1])

    people = people_of([1.8], 12, 0).values()
    walked = np.log([[distance(person, seed) for seed in range(4)] for person in people])
    assert walked.mean(1).std() > 3 * walked.std(1).mean()


@pytest.mark.parametrize("seed", range(3))
def test_a_scene_has_every_activity_stays_in_the_room_and_never_jumps(seed):
    rng = np.random.default_rng(seed)
    scene = WallScene.random(Subject.random(1.8, rng), 200, rng)
    assert {motion.label for motion in scene.script} == set(SCRIPTS)
    assert all(one.stop < other.start for one, other in pairwise(scene.script))
    assert np.abs(scene.points[skeleton.HIP, :2]).max() < HALF_WIDTH
    velocities = np.diff(scene.points) * radar.SWEEP_RATE
    assert np.abs(np.diff(velocities)).max() < 1.5
    speeds = np.linalg.norm(velocities, axis=1).max(0)
    for _, start, stop in scene.script:
        speeds[round(start * radar.SWEEP_RATE) : round(stop * radar.SWEEP_RATE)] = 0
    assert speeds.max() < 0.1


def test_a_slanted_ray_takes_the_quickest_path():
    in_wall = np.linspace(0, 0.2, 2001)
    fermat = (np.hypot(3 - 0.12, 2 - in_wall) + INDEX * np.hypot(0.12, in_wall)).min()
    assert RANGES[profile(point(3.0, 2.0)[0]).argmax()] == pytest.approx(fermat, abs=0.003)


@pytest.mark.parametrize("speed", [0.5, -0.7])
@pytest.mark.parametrize("step", [0, 50, 99])
def test_doppler_is_twice_the_closing_speed_over_the_wavelength(speed, step):
    spectrum = np.abs(np.fft.fft(point(3.5 - speed * radar.TIMES)[:, step], BINS))
    doppler = np.fft.fftfreq(BINS, 1 / radar.SWEEP_RATE)[spectrum.argmax()]
    assert doppler == pytest.approx(2 * speed * radar.FREQUENCIES[step] / LIGHT_SPEED, abs=0.02)


def test_an_empty_room_shows_both_faces_of_the_wall_and_nothing_that_moves():
    values = simulate("empty", 1.8, np.random.default_rng(0), 0.12).values
    seen = profile(values.mean(axis=0))
    assert RANGES[seen.argmax()] == pytest.approx(0.5, abs=0.005)
    assert seen.max() == pytest.approx(FACE * np.pi**0.5 / 0.5, rel=0.03)
    assert RANGES[(seen * (RANGES > 0.7)).argmax()] == pytest.approx(0.5 + 0.12 * INDEX, abs=0.01)
    assert 0.004 < values.std(axis=0).mean() < 0.016


@pytest.mark.parametrize("activity", ACTIVITIES[1:])
def test_bodies_keep_their_bones_stay_on_the_floor_and_move_smoothly(activity):
    for seed in range(10):
        points = acted(activity, 1.6, seed)
        shins = points[[6, 11]] - points[[7, 12]]  # knees less ankles
        np.testing.assert_allclose(np.linalg.norm(shins, axis=1), 0.44 * 1.6 / 1.8, atol=1e-4)
        np.testing.assert_allclose(points[:, 2].min(axis=0), 0.07, atol=0.025)
        velocities = np.diff(points) * radar.SWEEP_RATE
        assert 0.3 < np.linalg.norm(velocities, axis=1).max() < 10
        assert np.abs(np.diff(velocities)).max() < 1.2


@pytest.mark.parametrize(
    ("activity", "first", "last"),
    [
        ("sitting_down", 1.67, 1.24),
        ("standing_up", 1.24, 1.67),
        ("sitting_to_walking", 1.24, 1.67),
        ("walking_to_sitting", 1.67, 1.24),
        ("falling_to_walking", 0.2, 1.67),
        ("walking_to_falling", 1.67, 0.2),
    ],
)
def test_a_change_of_posture_fits_in_the_take(activity, first, last):
    for seed in range(20):
        assert acted(activity, seed=seed)[HEAD, 2, [0, -1]] == pytest.approx([first, last], abs=0.2)


def test_takes_repeat_with_their_seed_alone():
    first, again, other = (simulate("walking", 1.7, np.random.default_rng(s)) for s in (1, 1, 2))
    assert (first.values.shape, first.values.dtype) == ((512, 100), np.complex64)
    assert np.array_equal(first.values, again.values)
    assert not np.allclose(first.values, other.values, atol=0.1)


def bvh_text():
    """A T-pose, in centimetres, whose left arm points forwards and which glides at 0.5 m/s."""

    def chain(*joints):
        if not joints:
            return "End Site { OFFSET 0 0 0 }"
        name, offset = joints[0].split(" ", 1)
        return f"JOINT {name} {{ OFFSET {offset} CHANNELS 1 Yrotation\n{chain(*joints[1:])} }}\n"

    body = chain("Head 0 72 0")
    for side, x in (("Left", ""), ("Right", "-")):
        body += chain(f"{side}Arm {x}20 52 0", f"{side}ForeArm {x}30 0 0", f"{side}Hand {x}30 0 0")
        body += chain(f"{side}UpLeg {x}10 0 0", f"{side}Leg 0 -44 0", f"{side}Foot 0 -44 0")
    frames = "".join(f"{frame} 0 -90{' 0' * 11}\n" for frame in range(250))
    return (
        f"HIERARCHY\nROOT Hips {{ OFFSET 0 95 0 CHANNELS 1 Zposition\n{body}}}\n"
        f"MOTION\nFrames: 250\nFrame Time: 0.02\n{frames}"
    )


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_bvh_joints_land_where_geometry_puts_them(tmp_path, encoding, newline):
    path = tmp_path / "glide.bvh"
    path.write_text(bvh_text(), encoding, newline=newline)
    clip = read_bvh(path)
    assert clip.rate == 50
    left_hand = clip.points[5, :, 0] - clip.points[skeleton.HIP, :, 0]
    assert left_hand == pytest.approx([0.6, 0.2, 0.52])
    points = clip.take(1.62, np.random.default_rng(0))
    assert points[HEAD, 2] == pytest.approx(0.9 * 1.67, abs=1e-3)
    assert points[skeleton.HIP, :2, -1] == pytest.approx([4 * 0.5 * 0.9**0.5, 0], abs=0.2)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("MOTION", "", "not a BVH file"),
        ("Frames: 250", "Frames: 260", "260 frames of 14 channels"),
        ("Time: 0.02", "Time: 0", "Frame Time is 0"),
        ("Time: 0.02", "Time: 0.001", "lasts under"),
        ("\n7 0 -90", "\n7 0 nan", "not finite"),
        ("\n7 0 -90", "\n7 0 oops", "oops"),
        ("}\nMOTION", "MOTION", "braces"),
        ("}\nMOTION", "}}\nMOTION", "braces"),
        ("Zposition", "Zscale", "channel"),
        ("LeftFoot", "Paw", "no joint LeftFoot or lFoot"),
        ("-44", "0", "no length"),
    ],
)
def test_a_bad_bvh_file_is_named_with_the_cause(tmp_path, old, new, cause):
    path = tmp_path / "bad.bvh"
    path.write_text(bvh_text().replace(old, new))
    with pytest.raises(InputError, match=f"bad.bvh.*{cause}"):
        read_bvh(path)


@real
@pytest.mark.parametrize("name", ["02_01", "10_03", "Male1_B9_WalkToTurnLeft90"])
def test_real_clips_stand_upright_and_move(name):
    clip = read_bvh(MOCAP / f"{name}.bvh")
    assert 1.4 < np.median(clip.points[HEAD, 2]) < 1.85
    assert (
        simulate_clip(clip, 1.8, np.random.default_rng(0), 0.12).values.std(axis=0).mean() > 0.016
    )


def run(*arguments):
    return CliRunner().invoke(command, [str(a) for a in arguments], catch_exceptions=False)


def test_the_command_writes_labelled_takes_and_never_overwrites(tmp_path):
    path = tmp_path / "sweeps.npz"
    run(path, "--takes", 1, "--height", 1.8, "--height", 1.6)
    with pytest.raises(InputError, match="already exists"):
        run(path)
    with np.load(path) as saved:
        assert saved["sweeps"].shape == (24, 512, 100)
        assert len({take.tobytes() for take in saved["sweeps"]}) == 24
        assert list(saved["label"]) == 2 * list(saved["class_names"]) == 2 * list(ACTIVITIES)
        assert list(saved["person"]) == 12 * ["180cm"] + 12 * ["160cm"]
        assert list(saved["height"][[0, -1]]) == [1.8, 1.6]
        assert (saved["sweep_rate"], *saved["frequencies"][[0, -1]]) == (128, 0.5e9, 2.5e9)
    assert list(tmp_path.iterdir()) == [path]


def test_the_command_acts_out_a_bvh_file(tmp_path):
    (tmp_path / "a.bvh").write_text(bvh_text())
    run(
        tmp_path / "a.npz",
        "--bvh",
        tmp_path / "a.bvh",
        "--label",
        "gliding",
        "--takes",
        2,
        "--wall",
        0.05,
    )
    with np.load(tmp_path / "a.npz") as saved:
        assert list(saved["label"]) == ["gliding", "gliding"]
        moving = np.diff(saved["sweeps"][0], axis=0)
    first, last = (RANGES[profile(sweep).argmax()] for sweep in moving[[30, -30]])
    assert first - last > 0.5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--height", 180], "give metres"),
        (["--height", "nan"], "give metres"),
        (["--continuous", 30, "--takes", 2], "leave out --takes"),
        (["--label", "walking"], "each --bvh"),
        (["--takes", 10**12], "GB is free"),
    ],
)
def test_the_command_refuses_bad_options(tmp_path, options, cause):
    with pytest.raises(InputError, match=cause):
        run(tmp_path / "out.npz", *options)
    assert not list(tmp_path.iterdir())
