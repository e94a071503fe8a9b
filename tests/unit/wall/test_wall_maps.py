import numpy as np
import pytest
from click.testing import CliRunner
from PyEMD import EMD
from scipy.constants import speed_of_light as C
from scipy.io import savemat

from oracles import range_maps
from places import DATA, real
from quorad.cli.wall.maps import command
from quorad.core.emd import first_modes
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.ranging.maps import RangeTake
from quorad.ranging.sweeps import Sweeps
from quorad.recordings import ReadOptions
from quorad.recordings.named_arrays import open_arrays
from quorad.recordings.range_arrays import open_takes
from quorad.wall.corners import find_corners, point_cloud
from quorad.wall.maps import process, stages
from quorad.wall.reading import read_maps
from quorad.wall.simulation import simulate

UWB = DATA / "uwb"
FREQUENCIES = np.linspace(0.5e9, 2.5e9, 101)
SWEEPS = {"kind": "sweeps", "sweep_rate": 128, "band": (0.5e9, 2.5e9)}


def point(middle=3.5, speed=1.0, noise=0.05):
    """A point that passes `middle` at 2 s, coming closer, behind an echo 40 dB stronger."""
    ranges = middle - speed * (np.arange(512)[:, None] / 128 - 2)
    values = np.exp(-4j * np.pi * FREQUENCIES * ranges / C)
    values += 100 * np.exp(-4j * np.pi * FREQUENCIES * 0.5 / C)
    values += noise * np.random.default_rng(0).normal(size=(512, 202)).view(complex)
    return Sweeps(values.astype(np.complex64), FREQUENCIES, 128.0)


def track(picture):
    return (picture.argmax(axis=1) + 0.5) / picture.shape[1]


def run(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("speed", [1.0, -0.7, 1.4])
def test_a_point_has_its_range_and_doppler_in_every_map(speed):
    maps = process(point(speed=speed))
    inner = slice(4, -4)
    ranges = (3.5 - speed * ((np.arange(64) + 0.5) / 16 - 2))[inner]
    reach, doppler, edge = C / (2 * 20e6), 2 * speed * 1.5e9 / C, 2 * 3 * 1.5e9 / C
    assert track(maps.linear[0])[inner] * reach == pytest.approx(ranges, abs=0.08)
    assert (2 * track(maps.linear[1])[inner] - 1) * edge == pytest.approx(doppler, abs=0.7)
    assert track(maps.squared[0])[inner] == pytest.approx((ranges / reach) ** 2, abs=0.025)
    signed_square = np.sign(speed) * (doppler / edge) ** 2
    assert 2 * track(maps.squared[1])[inner] - 1 == pytest.approx(signed_square, abs=0.06)
    times, squares, dopplers = maps.cloud.T
    off_track = np.abs(np.sqrt(squares) * reach - (3.5 - speed * (4 * times - 2)))
    assert np.median(off_track) < 0.1
    assert np.median(2 * dopplers - 1) == pytest.approx(signed_square, abs=0.04)


@pytest.mark.parametrize("gain", [0, 1e-25, 1, 1e12])
def test_shapes_and_limits_hold_at_any_gain(gain):
    take = point()
    maps = process(take._replace(values=take.values * np.float32(gain)))
    assert [each.shape for each in maps] == [(2, 64, 64), (60, 3), (2, 64, 64)]
    assert all(each.dtype == np.float32 and each.min() >= 0 for each in maps)
    assert maps.squared.max() <= 1 and maps.cloud.max() <= 1
    expected = process(take).linear
    assert maps.linear == pytest.approx(gain * expected, abs=gain * 1e-3)


@pytest.mark.parametrize("activity", ["walking", "punching", "sitting_down"])
def test_the_maps_are_close_to_those_that_stored_models_were_trained_on(activity):
    sweeps = simulate(activity, 1.8, np.random.default_rng(0), wall=0.12)
    take = RangeTake.of(sweeps)
    for made in take.maps(take.span()), stages(take).moving:
        old = range_maps(*sweeps, made.shape[1])
        errors = np.linalg.norm(made - old, axis=(1, 2)) / np.linalg.norm(old, axis=(1, 2))
        assert errors.max() < 0.07


def test_emd_smooths_the_background():
    made = stages(RangeTake.of(point(noise=2)))
    before, after = (np.diff(maps[0, :, 105:]).std() for maps in (made.normalised, made.denoised))
    assert after < 0.6 * before


def test_emd_agrees_with_pyemd_away_from_the_ends():
    for signal in np.random.default_rng(1).normal(size=(5, 600)):
        theirs = EMD(FIXE=8).emd(signal, max_imf=1)[0]
        assert first_modes(signal)[100:-100] == pytest.approx(theirs[100:-100], abs=1e-3)


def test_a_rectangle_has_its_four_corners():
    picture = np.zeros((128, 128), np.float32)
    picture[20:70, 40:110] = 1
    expected = np.array([[20, 40], [20, 110], [70, 40], [70, 110]])
    assert find_corners(picture, 4) * 128 == pytest.approx(expected, abs=3)


def test_the_cloud_takes_its_third_coordinate_from_the_other_map():
    squared = np.zeros((2, 128, 128), np.float32)
    squared[0, [30, 90], [10, 50]] = squared[1, [30, 90], [100, 20]] = 1
    half = np.repeat([[30, 10, 100], [90, 50, 20]], 15, axis=0)
    assert point_cloud(squared) * 128 - 0.5 == pytest.approx(np.vstack([half, half]))


def test_every_form_of_a_take_gives_the_same_maps(tmp_path):
    take = point()
    np.save(tmp_path / "a.npy", np.stack([take.values.real, take.values.imag]))
    savemat(tmp_path / "a.mat", {"s21": take.values.T, "label": "walk"})
    np.savez(
        tmp_path / "a.npz",
        sweeps=take.values[:, ::-1],
        frequencies=FREQUENCIES[::-1],
        sweep_rate=128,
    )
    taper = np.hanning(103)[1:-1]
    profiles = np.fft.ifft(take.values * taper / taper.sum(), 216, norm="forward")
    np.save(tmp_path / "p.npy", profiles)
    np.save(tmp_path / "c.npy", take.values.conj())
    for name, options in {
        "a.npy": {**SWEEPS, "axes": "iq,time,bin"},
        "a.mat": {**SWEEPS, "axes": "bin,time"},
        "a.npz": {},
        "c.npy": {**SWEEPS, "kind": "chirps"},
        "p.npy": {"kind": "profiles", "sweep_rate": 128, "max_doppler": 9e9 / C},
    }.items():
        maps = read_maps(tmp_path / name, ReadOptions(**options))
        assert maps.linear[0] == pytest.approx(process(take).linear, abs=1e-4)
        assert maps.class_names == (("walk",) if name == "a.mat" else ())


def test_the_output_reads_back_and_is_a_data_set(tmp_path):
    source, output, plot = tmp_path / "in.npz", tmp_path / "out.npz", tmp_path / "out.png"
    np.savez(
        source,
        sweeps=[point().values, point(speed=-1).values],
        frequencies=FREQUENCIES,
        sweep_rate=128,
        label=[1, 0],
        class_names=["go", "come"],
        person=["a", "b"],
    )
    assert run(source, "-o", output, "--plot", plot).exit_code == 0
    assert plot.read_bytes().startswith(b"\x89PNG")
    for made, saved in zip(read_maps(source)[:-1], read_maps(output)[:-1], strict=True):
        assert np.array_equal(made, saved)
    takes = load_dataset(output).takes
    assert [(take.label, take.person) for take in takes] == [("come", "a"), ("go", "b")]
    with pytest.raises(InputError, match="already exists"):
        run(source, "-o", source)


@pytest.mark.parametrize(
    ("arrays", "options", "cause"),
    [
        ({}, {"kind": None}, "give --kind"),
        ({}, {"sweep_rate": None}, "give --sweep-rate"),
        ({}, {"band": None}, "give --band"),
        ({}, {"axes": "time,take"}, "name each axis"),
        ({"y": [1, 2]}, {}, "give --variable, one of x, y"),
        ({"sweep_rate": 100}, {}, "contradicts"),
        ({"frequencies": np.geomspace(5e8, 25e8, 20)}, {}, "equal steps"),
        ({"x": np.ones((20, 20))}, {}, "must be complex"),
        ({"x": np.ones((3, 20), complex)}, {}, "3 sweeps of 20 bins"),
        ({"x": np.full((20, 20), np.nan, complex)}, {}, "take 0 holds"),
        ({"label": ["a", "b"]}, {}, "must hold 1 values"),
    ],
)
def test_bad_input_names_its_cause(tmp_path, arrays, options, cause):
    np.savez(tmp_path / "a.npz", **{"x": np.ones((20, 20), complex)} | arrays)
    with pytest.raises(InputError, match=f"a.npz.*{cause}"):
        read_maps(tmp_path / "a.npz", ReadOptions(**SWEEPS | options))


@pytest.mark.parametrize("name", ["a.npy", "a.npz", "a.mat"])
@pytest.mark.parametrize("content", [b"", b"not an array" * 20])
def test_a_damaged_file_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match="not a whole"):
        read_maps(tmp_path / name, ReadOptions(**SWEEPS))


@real
@pytest.mark.parametrize("node", [101, 102, 104, 106])
def test_a_real_walker_leaves_a_track(node):
    options = ReadOptions(kind="pulses", sweep_rate=30.5, range_step=0.00915, variable="scn.scn")
    made = stages(open_takes(open_arrays(UWB / f"delft-4node/{node}_P1.mat"), options).take(0))
    ranges = track(made.enhanced[0])[10:90] * made.span.reach
    assert np.ptp(ranges) > 1
    assert np.median(np.abs(np.diff(ranges))) < 0.15


@real
def test_real_limbs_move_where_the_person_stands():
    options = ReadOptions(
        kind="profiles", sweep_rate=25, variable="iq", axes="take,antenna,time,bin,iq", antenna=1
    )
    maps = read_maps(UWB / "sr250-limbs/sr250_limbs.npz", options)
    bins = track(maps.linear[:, 0].mean(axis=1)) * 120
    assert len(bins) == 120
    assert np.mean((bins > 12) & (bins < 21)) > 0.9
