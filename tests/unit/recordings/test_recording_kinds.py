"""Rarer containers: Wave64, FLAC with a wrong length, packed SigMF, MATLAB structs and v7.3."""

import gc
import shutil
import struct

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile

from quorad.errors import InputError
from quorad.recordings import open_recording, packed
from test_recordings import COUNTS, IQ, chunk, read, write_sigmf, write_wav


@pytest.mark.parametrize("stated", [1, 4096, 5000, 19_999])
def test_understated_flac_is_refused(tmp_path, stated):
    path = tmp_path / "a.flac"
    soundfile.write(path, np.tile(COUNTS, (20, 1)), 8000)
    assert len(read(path)) == 20_000
    content = path.read_bytes()
    path.write_bytes(content[:22] + stated.to_bytes(4) + content[26:])
    with pytest.raises(InputError, match="understates"):
        open_recording(path)


def test_w64(tmp_path):
    path = tmp_path / "a.w64"
    soundfile.write(path, COUNTS, 8000)
    np.testing.assert_array_equal(read(path), IQ)
    content = path.read_bytes()
    for damaged, cause in ((content[:-400], "cut short"), (content + bytes(COUNTS), "understates")):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match=cause):
            open_recording(path)


def test_auxi_states_the_carrier(tmp_path):
    auxi = chunk(b"auxi", struct.pack("<H30xI32x", 2024, 2_400_000_000))
    recording = open_recording(write_wav(tmp_path, auxi, chunk(b"data", COUNTS.tobytes())))
    assert recording.acquisition.carrier == 2.4e9
    np.testing.assert_array_equal(recording.read(), IQ)


def test_upper_case_sigmf_with_complex_channels(tmp_path):
    write_sigmf(tmp_path, COUNTS.tobytes(), num_channels=2)
    for path in list(tmp_path.iterdir()):
        path.rename(path.with_name(path.name.upper()))
    np.testing.assert_array_equal(read(tmp_path / "A.SIGMF-DATA", channels=(2,)), IQ[1::2])


@pytest.mark.parametrize(("kind", "suffix"), [("gztar", "gz"), ("xztar", "xz"), ("zip", "zip")])
def test_compressed_sigmf(tmp_path, monkeypatch, kind, suffix):
    (tmp_path / "a").mkdir()
    write_sigmf(tmp_path / "a", COUNTS.tobytes())
    path = tmp_path / f"a.sigmf.{suffix}"
    shutil.move(shutil.make_archive(tmp_path / "b", kind, tmp_path, "a"), path)
    recording = open_recording(path)
    gc.collect()
    np.testing.assert_array_equal(recording.read(), IQ)
    with monkeypatch.context() as patch, pytest.raises(InputError, match="limit"):
        patch.setattr(packed, "MAX_UNPACKED_BYTES", 1000)
        open_recording(path)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match="cut short"):
        open_recording(path)


def test_matlab_struct(tmp_path):
    scipy.io.savemat(tmp_path / "a.mat", {"run": {"iq": IQ, "note": "x", "set": {"Ts_ms": 4}}})
    recording = open_recording(tmp_path / "a.mat")
    assert recording.rate == 250
    np.testing.assert_array_equal(recording.read(), IQ)


def test_matlab_v73(tmp_path):
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file["run/iq"] = COUNTS.view([("real", "<i2"), ("imag", "<i2")]).T
        file["fs"], file["note"] = [[250.0]], np.array([[104], [105]], "u2")
        for name, kind in (("run/iq", "int16"), ("fs", "double"), ("note", "char")):
            file[name].attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3".ljust(124) + b"\0\2IM")
    recording = open_recording(path)
    assert recording.rate == 250
    np.testing.assert_array_equal(recording.read(), IQ)
