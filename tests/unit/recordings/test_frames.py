"""Streams of frames, and of a range radar's sweeps, from files and pipes."""

import io
import tracemalloc

import numpy as np
import pytest
from scipy.io import savemat

from quorad.acquisition import LIGHT_SPEED
from quorad.datasets import is_dataset
from quorad.errors import InputError
from quorad.recordings import ReadOptions, open_recording
from quorad.recordings.sigmf_writer import SigmfWriter
from quorad.recordings.stream import open_stream

BAND, RATE = (24.0e9, 25.0e9), 1000
CHIRPS = {"kind": "chirps", "sweep_rate": RATE, "band": BAND}
MAPS = {"kind": "maps", "rate": 10}


def chirps(metres=1.5, closing=0.5, seconds=1.0):
    """Make the beat signal of rising chirps, for a target that is at `metres` halfway through."""
    ranges = metres - closing * (np.arange(round(seconds * RATE))[:, None] / RATE - seconds / 2)
    return np.exp(4j * np.pi * np.linspace(*BAND, 64) * ranges / LIGHT_SPEED).astype(np.complex64)


def opened(folder, array, **options):
    np.save(folder / "a.npy", array)
    return open_recording(folder / "a.npy", ReadOptions(**options))


def target(recording):
    """Estimate the target's range and closing speed from the frames."""
    frame, span = recording.read()[recording.samples // 2], recording.acquisition.span
    near, fast = (frame.argmax(1) + 0.5) / 64
    return near * span.reach, (2 * fast - 1) * span.doppler * LIGHT_SPEED / sum(BAND)


@pytest.mark.parametrize("closing", [0.5, -1.2])
@pytest.mark.parametrize(
    ("change", "swap"),
    [
        (lambda x: x, None),
        (np.real, None),
        (np.conj, True),
        (lambda x: x.imag + 1j * x.real, True),
        (lambda x: x.real[:, ::-1], True),
    ],
)
def test_a_chirp_gives_range_and_speed_by_its_convention(tmp_path, closing, change, swap):
    recording = opened(tmp_path, change(chirps(closing=closing)), **CHIRPS, swap_iq=swap)
    assert target(recording) == pytest.approx((1.5, closing), abs=0.13)


def test_antennas_add_their_powers_whatever_their_phases(tmp_path):
    one = opened(tmp_path, chirps(), **CHIRPS).read()
    three, axes = np.stack([chirps(), -2 * chirps(), 2j * chirps()], 1), "time,antenna,bin"
    assert opened(tmp_path, three, **CHIRPS, axes=axes).read() == pytest.approx(3 * one, abs=0.01)
    second = opened(tmp_path, three, **CHIRPS, axes=axes, antenna=2)
    assert second.read() == pytest.approx(2 * one, abs=0.01)


def test_every_source_of_chirps_gives_the_same_frames(tmp_path):
    values = chirps(seconds=3)
    values[1500, 7] = np.nan
    whole = opened(tmp_path, values, **CHIRPS).read()
    assert whole.shape == (48, 2, 64) and 4 < np.isnan(whole[:, 0, 0]).sum() < 13
    np.savez(tmp_path / "a.npz", chirps=values, sweep_rate=RATE, frequencies=np.linspace(*BAND, 64))
    savemat(tmp_path / "a.mat", {"adc": values.T})
    values.tofile(tmp_path / "a.cf32")
    assert not is_dataset(tmp_path / "a.npz")
    raw = ReadOptions(**CHIRPS, shape=(64,), format="cf32_le")
    pipe = io.BufferedReader(io.BytesIO(values.tobytes()))
    pipe.read1 = lambda _: pipe.read(1234)
    for frames in (
        open_recording(tmp_path / "a.npz").read(),
        open_recording(tmp_path / "a.mat", ReadOptions(**CHIRPS, axes="bin,time")).read(),
        np.concatenate(
            [open_recording(tmp_path / "a.cf32", raw).read(n, n + 5) for n in range(0, 48, 5)]
        ),
        np.concatenate(list(open_stream(pipe, raw).arrivals)),
    ):
        np.testing.assert_allclose(frames, whole, atol=1e-3)


def test_a_model_says_how_its_radar_is_read(tmp_path):
    trained = opened(tmp_path, chirps().conj(), **CHIRPS, swap_iq=True, max_range=4)
    like = ReadOptions(trained={"wall": trained.acquisition})
    np.savez(
        tmp_path / "a.npz",
        chirps=chirps().conj(),
        sweep_rate=RATE,
        frequencies=np.linspace(*BAND, 64),
    )
    for frames in (
        open_recording(tmp_path / "a.npy", like).read(),
        open_recording(tmp_path / "a.npz", like).read(),
        np.concatenate(list(open_stream(io.BytesIO(chirps().conj().tobytes()), like).arrivals)),
    ):
        np.testing.assert_array_equal(frames, trained.read())


def test_frames_keep_their_values_and_span_in_sigmf(tmp_path):
    made = opened(tmp_path, chirps(), **CHIRPS)
    with SigmfWriter(tmp_path / "a.sigmf-meta", made.acquisition) as writer:
        writer.write(made.read())
    again = open_recording(tmp_path / "a.sigmf-meta")
    assert again.acquisition == made.acquisition
    np.testing.assert_array_equal(again.read(), made.read())


def test_whole_numbers_are_not_rescaled(tmp_path):
    frames = np.arange(60, dtype=np.uint8).reshape(5, 2, 6)
    np.testing.assert_array_equal(opened(tmp_path, frames, **MAPS).read(), frames)


def test_a_long_file_is_read_in_little_memory(tmp_path):
    np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.complex64, (400_000, 64)).flush()
    recording = open_recording(tmp_path / "a.npy", ReadOptions(**CHIRPS))
    tracemalloc.start()
    frames = sum(map(len, recording.chunks()))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert frames == 6400 and peak < 20e6


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (np.ones((20, 8)), {"kind": "maps"}, "give --rate"),
        (np.ones((20, 8)), {**MAPS, "rate": 48000}, "--rate must be 1 to"),
        (np.ones((8, 5000)), MAPS, "time is the first axis"),
        (np.ones(20), MAPS, "frames are real"),
        (np.ones((20, 8), complex), MAPS, "frames are real"),
        (np.full((20, 8), -60.0), MAPS, "Convert decibels"),
        (np.ones((20, 8)), {**MAPS, "swap_iq": True}, "no use for --swap-iq"),
        (np.ones((20, 8)), {"rate": 10, "band": BAND}, "no use for --band; give --kind"),
        (np.ones((20, 8)), {**CHIRPS, "band": None}, "give --band"),
        (np.ones((20, 8)), {**CHIRPS, "rate": 5}, "--rate and --sweep-rate differ"),
        (np.ones((20, 8)), {**CHIRPS, "antenna": 2}, "from 1 to 1"),
        (np.ones((20, 20, 8)), CHIRPS, "--axes time,antenna,bin"),
        (np.ones((20, 20000)), CHIRPS, "past the limits"),
    ],
)
def test_bad_input_names_the_file_and_the_cause(tmp_path, array, options, cause):
    with pytest.raises(InputError, match=f"a.npy: .*{cause}"):
        opened(tmp_path, array, **options).read()


def test_a_pipe_needs_the_shape_of_a_row_and_whole_rows():
    with pytest.raises(InputError, match="give --shape"):
        open_stream(io.BytesIO(), ReadOptions(**MAPS))
    with pytest.raises(InputError, match="4 bytes into a row of 32"):
        list(open_stream(io.BytesIO(bytes(68)), ReadOptions(**MAPS, shape=(8,))).arrivals)
