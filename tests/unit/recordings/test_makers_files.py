"""What sound cards, MATLAB and SDR programs write."""

import io
import os
import struct
import subprocess
import zlib

import h5py
import numpy as np
import pytest
import scipy.io
import soundfile
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from brokers import find_program
from quorad.acquisition import Acquisition
from quorad.cli import quorad
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.recordings import ReadOptions, open_recording, read_stream
from test_recordings import COUNTS, IQ, chunk, read, write_sigmf, write_wav

WHOLE = np.arange(1000) % 90 + 100


@pytest.mark.parametrize("sides", [(1, 0), (0, 1), (1, 1)])
def test_a_dead_or_identical_side_leaves_one_real_channel(tmp_path, sides):
    soundfile.write(tmp_path / "a.wav", (COUNTS[:, :1] * sides).astype("i2"), 500)
    recording = open_recording(tmp_path / "a.wav")
    assert (recording.complex, recording.acquisition.channels) == (False, None)
    np.testing.assert_array_equal(recording.read(), IQ.real)
    assert recording.read_like(Acquisition(complex=True)).complex


def test_a_silent_take_is_read_like_the_others(tmp_path):
    (tmp_path / "push").mkdir()
    for number, gain in enumerate((0, 1, -1)):
        soundfile.write(tmp_path / f"push/{number}.wav", IQ.real[:, None] * (0, gain), 500)
    assert not any(t.clips["radar0"].acquisition.complex for t in load_dataset(tmp_path).takes)


def as_matlab_stores(variables, narrow):
    """Save a MAT-file in which arrays of class `narrow` are relabelled doubles, as MATLAB has."""
    file = io.BytesIO()
    scipy.io.savemat(file, variables)
    return file.getvalue().replace(struct.pack("<3I", 6, 8, narrow), struct.pack("<3I", 6, 8, 6))


@pytest.mark.parametrize(("stored", "number"), [("u1", 9), ("i2", 10)])
def test_matlab_values_go_by_their_class(tmp_path, stored, number):
    path, values = tmp_path / "a.mat", WHOLE.astype(stored)
    path.write_bytes(as_matlab_stores({"x": values, "run": {"x": values, "iq": IQ}}, number))
    for name, expected in (("x", WHOLE), ("run.x", WHOLE), ("run.iq", IQ)):
        np.testing.assert_array_equal(read(path, rate=1, variable=name), expected)
    scipy.io.savemat(path, {"x": WHOLE.astype("i2")}, do_compression=True)
    np.testing.assert_array_equal(read(path, rate=1), WHOLE / 32768)


@pytest.mark.parametrize("names", [("I", "Q"), ("rawI_data", "rawQ_data"), ("re", "im")])
def test_matlab_i_and_q_beside_times_and_a_string(tmp_path, names):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {names[1]: IQ.imag, names[0]: IQ.real, "t": np.arange(1000) / 500})
    opaque = struct.pack("<4I", 6, 8, 17, 0) + b"\1\0\4\0note\1\0\4\0MCOS"
    with path.open("ab") as file:
        file.write(struct.pack("<II", 14, len(opaque)) + opaque)
    assert open_recording(path).rate == 500
    np.testing.assert_array_equal(read(path), IQ)
    np.testing.assert_array_equal(read(path, variable=",".join(names)), IQ)


def test_a_rate_inside_a_struct_yields_to_the_option(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"x": IQ, "serial": {"rate": 9600}})
    for options, told in (
        ([], "9600 Hz, from its variable serial.rate"),
        (["--rate=500"], "500 Hz, from --rate"),
    ):
        assert told in CliRunner().invoke(quorad, ["inspect", str(path), *options]).stdout


@pytest.mark.parametrize("kind", [np.complex64, [("I", "<i2"), ("Q", "<i2")]])
def test_hdf5(tmp_path, kind):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["run/iq"] = IQ if kind is np.complex64 else COUNTS.view(kind)
        file["run/iq"].attrs.update(sample_rate=500, center_freq=2.4e9, note="x")
    recording = open_recording(tmp_path / "a.h5")
    assert (recording.rate, recording.acquisition.carrier) == (500, 2.4e9)
    np.testing.assert_array_equal(recording.read(), IQ)


@settings(deadline=None, database=None, max_examples=30)
@given(
    st.integers(1, 2**32 - 1),
    st.integers(1, 2**40),
    st.sampled_from([16, 24]),
    st.sampled_from(["sdriq", "dat"]),
)
def test_sdrangel(tmp_path_factory, rate, carrier, bits, suffix):
    header = struct.pack("<IQQII", rate, carrier, 0, bits, 0)
    samples = COUNTS if bits == 16 else COUNTS.astype("<i4") << 8
    path = tmp_path_factory.getbasetemp() / f"angel.{suffix}"
    path.write_bytes(header + struct.pack("<I", zlib.crc32(header)) + samples.tobytes())
    recording = open_recording(path)
    assert (recording.rate, recording.acquisition.carrier) == (rate, carrier)
    np.testing.assert_array_equal(recording.read(), IQ)


FILE_META_SINK = """
import sys, numpy, pmt
from gnuradio import blocks, gr
tags = [gr.python_to_tag((0, pmt.intern("rx_freq"), pmt.from_double(2.4e9), pmt.PMT_F))]
late = pmt.make_tuple(pmt.from_uint64(9), pmt.from_double(0.5))
tags.append(gr.python_to_tag((700, pmt.intern("rx_time"), late, pmt.PMT_F)))
for name, detached in (("inline.dat", False), ("detached.dat", True)):
    source = blocks.vector_source_c(numpy.fromfile("iq", "c8").tolist(), tags=tags)
    sink = blocks.file_meta_sink(
        8, name, 500, 1, blocks.GR_FILE_FLOAT, True, 300, pmt.make_dict(), detached
    )
    graph = gr.top_block()
    graph.connect(source, sink)
    graph.run()
    sink.close()
"""


def test_gnu_radio_s_file_meta_sink(tmp_path):
    find_program("gnuradio-config-info")
    IQ.tofile(tmp_path / "iq")
    subprocess.run(["/usr/bin/python3", "-c", FILE_META_SINK], cwd=tmp_path, check=True)
    for name in ("inline.dat", "detached.dat", "detached.dat.hdr"):
        recording = open_recording(tmp_path / name)
        assert (recording.rate, recording.acquisition.carrier) == (500, 2.4e9)
        assert recording.breaks == (700,)
        np.testing.assert_array_equal(recording.read(), IQ)


def test_names_give_the_rate_and_the_carrier(tmp_path):
    IQ.tofile(gqrx := tmp_path / "gqrx_20270105_120000_5800000000_500_fc.raw")
    soundfile.write(
        sdrpp := tmp_path / "baseband_5800000000Hz_12-00-00_05-01-2027.wav", COUNTS, 500
    )
    auxi = chunk(b"auxi", struct.pack("<H30xI32x", 2027, 5_800_000_000 % 2**32))
    for path in (gqrx, sdrpp, write_wav(tmp_path, auxi, chunk(b"data", COUNTS.tobytes()))):
        recording = open_recording(path)
        assert (recording.rate, recording.acquisition.carrier) == (500, 5.8e9)
        np.testing.assert_array_equal(recording.read(), IQ)


@pytest.mark.parametrize("stated", [4000, 0xFFFFFFFF, 0x7FFFF000])
def test_a_wav_over_4_gib(tmp_path, stated):
    path = write_wav(tmp_path, chunk(b"data", COUNTS.tobytes(), stated))
    os.truncate(path, path.stat().st_size + 2**32)
    recording = open_recording(path)
    assert recording.samples == 2**30 + 1000
    np.testing.assert_array_equal(recording.read(0, 1000), IQ)


@pytest.mark.parametrize("stated", [400, 8000])
def test_the_repair_of_a_wav_works(tmp_path, stated):
    path = write_wav(tmp_path, chunk(b"data", COUNTS.tobytes(), stated)).rename(
        tmp_path / "OLD.wav"
    )
    with pytest.raises(InputError, match="repair it with: sox") as refusal:
        open_recording(path)
    _, *words = str(refusal.value).partition("with: ")[2].split()
    subprocess.run([find_program("sox"), *words], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(read(tmp_path / words[-1]), IQ)


@pytest.mark.parametrize(
    ("later", "breaks"),
    [
        ({"datetime": "2027-01-05T12:00:00Z"}, ()),
        ({"datetime": "2027-01-05T12:00:00.8Z"}, ()),
        ({"datetime": "2027-01-05T12:00:05Z"}, (400,)),
    ],
)
def test_equivalent_captures_are_one_and_those_past_the_end_are_ignored(tmp_path, later, breaks):
    first = {"sample_start": 0, "datetime": "2027-01-05T12:00:00Z"}
    captures = [first, {"sample_start": 400, **later}, {"sample_start": 2000, "frequency": 1e9}]
    recording = open_recording(write_sigmf(tmp_path, COUNTS.tobytes(), captures=captures))
    assert (recording.breaks, recording.samples) == (breaks, 1000)


TYPES = {"cf32_le": ("<f4", 1), "ci16_le": ("<i2", 2**15), "ci8": ("i1", 2**7), "cu8": ("u1", 2**7)}


@pytest.mark.parametrize("level", [0.01, 0.1])
@pytest.mark.parametrize(
    ("true", "given"),
    [
        *((name, name) for name in TYPES),
        *(("cf32_le", "ci16_le"), ("ci16_le", "cf32_le"), ("ci8", "cu8"), ("cu8", "ci8")),
    ],
)
def test_an_implausible_format_is_named(tmp_path, caplog, true, given, level):
    kind, scale = TYPES[true]
    values = np.random.default_rng(0).normal(0, level, 8000) + (true == "cu8")
    stored = values if scale == 1 else np.rint(values * scale)
    stored.astype(kind).tofile(path := tmp_path / "a.dat")
    done = CliRunner().invoke(quorad, ["inspect", str(path), "--rate=500", f"--format={given}"])
    assert (f"check --format, which may be {true}" in caplog.text) == (true != given)
    assert done.exit_code == 0
    assert "lower the gain" not in done.stdout


def test_a_known_header_is_never_read_as_samples(tmp_path):
    with h5py.File(tmp_path / "a.dat", "w") as file:
        file["iq"] = IQ
    with pytest.raises(InputError, match=r"a \.h5 file; rename"):
        read(tmp_path / "a.dat", rate=1, format="cf32_le")
    np.testing.assert_array_equal(read((tmp_path / "a.dat").rename(tmp_path / "a.h5"), rate=1), IQ)
    with write_wav(tmp_path, chunk(b"data", COUNTS.tobytes())).open("rb") as piped:
        [samples] = read_stream(piped, ReadOptions(format="ci16_le"))
    np.testing.assert_array_equal(samples, IQ)
