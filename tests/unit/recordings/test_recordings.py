import hashlib
import io
import json
import os
import struct
import subprocess
import sys
import tarfile
import tracemalloc

import click
import numpy as np
import pytest
import scipy.io
import sigmf
import soundfile
from click.testing import CliRunner

from quorad.errors import InputError
from quorad.recordings import ReadOptions, open_recording, read_stream
from quorad.service.options import read_options

COUNTS = np.random.default_rng(1).integers(-32768, 32768, (1000, 2)).astype("<i2")
PAIRS = COUNTS / 32768
IQ = (PAIRS[:, 0] + 1j * PAIRS[:, 1]).astype(np.complex64)


def read(path, **options):
    return open_recording(path, ReadOptions(**options)).read()


def write_sigmf(folder, data, datatype="ci16_le", captures=(), annotations=(), **fields):
    def core(entry):
        return {f"core:{key}": value for key, value in entry.items()}

    meta = {
        "global": core({"datatype": datatype, "sample_rate": 500, "version": "1.2.0", **fields}),
        "captures": [core(entry) for entry in captures],
        "annotations": [core(entry) for entry in annotations],
    }
    (folder / "a.sigmf-data").write_bytes(bytes(data))
    (folder / "a.sigmf-meta").write_text(json.dumps(meta))
    return folder / "a.sigmf-meta"


def chunk(name, body, size=None):
    return name + struct.pack("<I", len(body) if size is None else size) + body


def write_wav(folder, *chunks, riff_size=None):
    fmt = chunk(b"fmt ", struct.pack("<HHIIHH", 1, 2, 500, 2000, 4, 16))
    (folder / "a.wav").write_bytes(chunk(b"RIFF", b"WAVE" + fmt + b"".join(chunks), riff_size))
    return folder / "a.wav"


@pytest.mark.parametrize("kind", "cr")
@pytest.mark.parametrize(
    "name",
    ["i8", "u8"] + [f"{t}_{e}e" for t in ("i16", "u16", "i32", "u32", "f32", "f64") for e in "lb"],
)
def test_every_sigmf_type_agrees_with_the_sigmf_library(tmp_path, kind, name):
    dtype = f"{'>' if name.endswith('be') else '<'}{name[0]}{int(name[1:3]) // 8}"
    path = write_sigmf(tmp_path, COUNTS.astype(dtype).tobytes(), kind + name)
    recording = open_recording(path)
    assert (recording.rate, recording.complex) == (500, kind == "c")
    np.testing.assert_allclose(recording.read(), sigmf.fromfile(path).read_samples(), atol=1e-6)


def test_captures_give_breaks_and_their_headers_are_skipped(tmp_path):
    data = b"abc" + COUNTS[:400].tobytes() + b"defgh" + COUNTS[400:].tobytes() + b"z"
    captures = [
        {"sample_start": 70, "header_bytes": 3, "frequency": 2.4e9},
        {"sample_start": 470, "header_bytes": 5},
    ]
    path = write_sigmf(tmp_path, data, captures=captures, trailing_bytes=1, offset=70)
    recording = open_recording(path.with_suffix(".sigmf-data"))
    assert (recording.breaks, recording.acquisition.carrier, recording.samples) == (
        (400,),
        2.4e9,
        1000,
    )
    np.testing.assert_array_equal(recording.read(390, 410), IQ[390:410])


def test_a_change_of_carrier_is_not_read_across(tmp_path):
    captures = [{"sample_start": 0, "frequency": 2.4e9}, {"sample_start": 9, "frequency": 5.8e9}]
    recording = open_recording(write_sigmf(tmp_path, COUNTS.tobytes(), captures=captures))
    assert len(recording.read(0, 9)) == 9
    with pytest.raises(InputError, match="carrier changes at sample 9"):
        recording.read()


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sha512": hashlib.sha512(b"other").hexdigest()}, "sha512"),
        ({"captures": [{"sample_start": 999, "header_bytes": 8}]}, "cut short"),
        ({"annotations": [{"sample_start": 990, "sample_count": 20}]}, "cut short"),
        ({"sample_rate": "fast"}, "must be a number"),
        ({"sample_rate": None}, "--rate"),
        ({"sample_rate": 0}, "impossible"),
        ({"datatype": "cf32"}, "not a SigMF sample type"),
        ({"num_channels": 3}, "whole number"),
        ({"num_channels": 0}, "is 0"),
    ],
)
def test_bad_sigmf_is_refused(tmp_path, fields, cause):
    with pytest.raises(InputError, match=cause):
        open_recording(write_sigmf(tmp_path, COUNTS.tobytes(), **fields))


def test_archive(tmp_path):
    meta = write_sigmf(tmp_path, COUNTS.tobytes(), sha512=hashlib.sha512(COUNTS).hexdigest())
    path = tmp_path / "a.sigmf"
    with tarfile.open(path, "w") as archive:
        for file in (meta, meta.with_suffix(".sigmf-data")):
            archive.add(file, f"a/{file.name}")
    np.testing.assert_array_equal(read(path), IQ)
    path.write_bytes(path.read_bytes()[:6000])
    with pytest.raises(InputError, match="not a whole"):
        open_recording(path)


def test_several_channels_open_but_must_be_chosen(tmp_path):
    path = write_sigmf(tmp_path, COUNTS.tobytes(), "ri16_le", num_channels=2)
    assert open_recording(path).channels == 2
    with pytest.raises(InputError, match="--channels"):
        read(path)
    np.testing.assert_array_equal(read(path, channels=(1, 2)), IQ)
    np.testing.assert_array_equal(read(path, channels=(2,)), IQ.imag)
    np.testing.assert_array_equal(read(path, channels=(2, 1), swap_iq=True), IQ)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("a.dat", {"rate": 1}, "--format"),
        ("a.sc16", {}, "--rate"),
        ("a.sc16", {"rate": 1, "format": "cu8"}, "states ci16_le"),
        ("a.sc16", {"rate": 1, "channels": (2,)}, "channel 2 of 1"),
        ("a.sc16", {"rate": 1, "variable": "x"}, "--variable"),
        ("a.bin", {"rate": 1, "format": "ri16_le", "swap_iq": True}, "no I and Q"),
        ("a.pdf", {}, "Quorad reads"),
        *((f"a.{suffix}", {}, "a\\." + suffix) for suffix in ("wav", "flac", "npy", "mat", "txt")),
        ("a.sigmf", {}, "tar"),
        ("a.sigmf-meta", {}, "not JSON"),
        ("a.sigmf-data", {}, "missing"),
    ],
)
def test_plain_bytes_are_never_guessed_at(tmp_path, name, options, cause):
    COUNTS.tofile(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        read(tmp_path / name, **options)


def test_a_file_that_shrinks_is_not_read_short(tmp_path):
    IQ.tofile(tmp_path / "a.cfile")
    recording = open_recording(tmp_path / "a.cfile", ReadOptions(rate=1))
    os.truncate(recording.path, 80)
    with pytest.raises(InputError, match="shorter"):
        recording.read()


def test_a_long_file_streams_in_flat_memory(tmp_path):
    with (tmp_path / "a.cf32").open("wb") as file:
        file.seek(64 << 20)
        file.write(IQ.tobytes())
    recording = open_recording(tmp_path / "a.cf32", ReadOptions(rate=1))
    tracemalloc.start()
    count = sum(len(piece) for piece in recording.chunks())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == recording.samples
    assert peak < 12 << 20
    np.testing.assert_array_equal(recording.read(count - 200_000)[-1000:], IQ)


@pytest.mark.parametrize(
    ("name", "container", "subtype"),
    [
        ("a.wav", "WAV", "PCM_16"),
        ("a.WAV", "WAVEX", "PCM_24"),
        ("a.wav", "RF64", "PCM_32"),
        ("a.flac", "FLAC", "PCM_16"),
    ],
)
def test_two_audio_channels_are_iq(tmp_path, name, container, subtype):
    path = tmp_path / name
    soundfile.write(path, COUNTS, 8000, subtype, format=container)
    recording = open_recording(path)
    assert (recording.rate, recording.channels, recording.complex) == (8000, 1, True)
    np.testing.assert_array_equal(recording.read(7), IQ[7:])
    with pytest.raises(InputError, match="states 8000 Hz"):
        read(path, rate=9000)
    path.write_bytes(path.read_bytes()[:-400])
    with pytest.raises(InputError, match="cut short"):
        read(path)


@pytest.mark.parametrize(
    ("chunks", "riff_size"),
    [
        (
            [chunk(b"kiwi", bytes(10)) + chunk(b"data", p.tobytes()) for p in np.split(COUNTS, 8)],
            None,
        ),
        ([chunk(b"data", COUNTS.tobytes(), 0)], 36),
        ([chunk(b"data", COUNTS.tobytes(), 0xFFFFFFFF)], 0xFFFFFFFF),
        ([chunk(b"data", COUNTS.tobytes())], 136),
        ([chunk(b"data", COUNTS.tobytes()), chunk(b"LIST", b"INFO")], None),
    ],
    ids=["many chunks", "killed", "piped", "short RIFF size", "tags"],
)
def test_irregular_wav_is_read_whole(tmp_path, chunks, riff_size):
    np.testing.assert_array_equal(read(write_wav(tmp_path, *chunks, riff_size=riff_size)), IQ)


@pytest.mark.parametrize("samples", [COUNTS.tobytes(), bytes(4000)], ids=["noise", "silence"])
def test_understated_wav_is_refused(tmp_path, samples):
    with pytest.raises(InputError, match="understates"):
        open_recording(write_wav(tmp_path, chunk(b"data", samples, 400), riff_size=436))


@pytest.mark.parametrize("array", [IQ, IQ[None].astype(">c16"), COUNTS, PAIRS.T, PAIRS.T.copy()])
def test_npy(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    channels = None if np.iscomplexobj(array) else (1, 2)
    np.testing.assert_array_equal(read(tmp_path / "a.npy", rate=1, channels=channels), IQ)


def test_damaged_headers_are_refused(tmp_path):
    np.save(tmp_path / "a.npy", IQ)
    (tmp_path / "a.npy").write_bytes((tmp_path / "a.npy").read_bytes().replace(b"}", b"(", 1))
    with pytest.raises(InputError, match="not a whole"):
        read(tmp_path / "a.npy", rate=1)
    with pytest.raises(InputError, match="no samples"):
        read(write_wav(tmp_path, b"data"))


def test_mat(tmp_path):
    path = tmp_path / "a.mat"
    scipy.io.savemat(path, {"x": IQ, "y": np.arange(1000), "Fs": 250, "note": "text"})
    with pytest.raises(InputError, match="--variable, one of x, y"):
        open_recording(path)
    recording = open_recording(path, ReadOptions(variable="x"))
    assert recording.rate == 250
    np.testing.assert_array_equal(recording.read(), IQ)
    path.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM")
    with pytest.raises(InputError, match="not a whole"):
        open_recording(path)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("I,Q\n1.5,2\n3,-4\n", {"rate": 500}),
        ("\ufeffRun 3\r\nQ;I\r\n2;1,5\r\n\r\n-4;3\r\n", {"rate": 500}),
        ("Time\tA\tB\n(ms)\t(V)\t(V)\n\n-1\t1.5\t2\n1\t3\t-4\n", {"channels": (1, 2)}),
        ("# t_s re im\n0 1.5  2\n0.002 3 -4", {}),
        (" (1.5+2j)\n (3-4j)\n", {"rate": 500}),
        ("1.5+2i\n3-4i\n", {"rate": 500}),
    ],
)
def test_text(tmp_path, text, options):
    (tmp_path / "a.csv").write_bytes(text.encode())
    recording = open_recording(tmp_path / "a.csv", ReadOptions(**options))
    assert (recording.rate, recording.read().tolist()) == (500, [1.5 + 2j, 3 - 4j])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2\n3,4\n5,6\n7,8\n9\n", "line 5"),
        ("I,Q\n#N/A,2\n3,4\n", "line 2"),
        ("I,Q\n,2\n3,4\n", "line 2"),
        ("1,#N/A\n3,4\n", "line 1"),
        ("time,v\n0,1\n1,1\n", "--rate"),
    ],
)
def test_bad_text_is_refused(tmp_path, text, cause):
    (tmp_path / "a.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        open_recording(tmp_path / "a.txt")


@pytest.mark.parametrize("buffering", [0, -1])
def test_a_pipe_yields_whole_samples_as_they_arrive(buffering):
    out, into = os.pipe()
    with os.fdopen(out, "rb", buffering) as source, os.fdopen(into, "wb", 0) as sink:
        chunks = read_stream(source, ReadOptions(format="cf32_le"))
        sink.write(IQ.tobytes()[:19])
        first = next(chunks)
        sink.write(IQ.tobytes()[19:40])
        sink.close()
        np.testing.assert_array_equal(np.concatenate([first, *chunks]), IQ[:5])


def test_bad_streams_are_refused():
    with pytest.raises(InputError, match="--format"):
        read_stream(io.BytesIO(), ReadOptions())
    with pytest.raises(InputError, match="1 bytes into"):
        list(read_stream(io.BytesIO(bytes(9)), ReadOptions(format="cf32_le")))


def test_command_line_options():
    @click.command()
    @read_options
    @click.argument("name")
    def command(name, reading):
        return name, reading

    def run(line):
        return CliRunner().invoke(command, line, standalone_mode=False)

    result = run("x --rate 2e3 --format cu8 --swap-iq --variable v --channels 3,4")
    assert result.return_value == ("x", ReadOptions(2000, "cu8", True, "v", (3, 4)))
    for bad in ("--rate nan", "--format float", "--channels 0", "--channels left"):
        assert isinstance(run(f"x {bad}").exception, InputError)


def test_importing_is_light():
    code = "import sys, quorad.datasets; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"scipy", "sigmf", "soundfile"} & set(modules)
