"""Text as oscilloscopes, serial monitors and spreadsheets write it."""

import datetime
import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from quorad.errors import InputError
from quorad.recordings import ReadOptions, open_recording
from quorad.recordings.text_table import Table

COUNT = 600
ECHO = np.exp(2j * np.pi * 0.06 * np.arange(COUNT)) * np.hanning(COUNT) ** 4
NOISE = np.random.default_rng(0).normal(size=(2, COUNT))
I_, Q_ = np.rint(512 + 150 * np.array([ECHO.real, ECHO.imag]) + NOISE).astype(int)
IQ = I_ + 1j * Q_
NOON = datetime.datetime(2027, 1, 5, 12, 0, 59, 800_000)


def lines(form, header=""):
    """One for each sample, at 1000 Hz."""
    rows = []
    for n, (i, q) in enumerate(zip(I_, Q_, strict=True)):
        at, burst = (NOON + datetime.timedelta(milliseconds=ms) for ms in (n, n // 32 * 32))
        names = {"n": n, "s": n / 1000, "us": 1000 * n + 4 * (n % 3), "byte": n % 256}
        rows.append(form.format(i=i, q=q, at=at, burst=burst, **names))
    return [*header.splitlines(), *rows]


@pytest.fixture
def opened(tmp_path):
    def write_and_open(rows, name="a.csv", encoding="utf-8", **options):
        (tmp_path / name).write_bytes("\r\n".join([*rows, ""]).encode(encoding))
        return open_recording(tmp_path / name, ReadOptions(**options))

    return write_and_open


@pytest.mark.parametrize(
    ("header", "form", "values"),
    [
        ("millis,adc", "{n},{i}", I_),
        ("adc,micros", "{i},{us}", I_),
        ("X,CH1,\nSecond,Volt,", "{s:e},{i},", I_),
        ("X,CH1,Start,Increment,\nSequence,Volt,-1e+00,1.0e-03,", "{n},{i},", I_),
        ("Model,TBS1052\nSample Interval,1e-3\nRecord Length,600\n\nCH1", "{i}", I_),
        ("#Sample rate: 1kHz\nn\tI\tQ", "{byte}\t{i}\t{q}", IQ),
        ("", "{s},{i}", I_),
        ("", ",,,{s:.6f},{i},", I_),
        ("", "{burst:%H:%M:%S.%f} -> {i}", I_),
        ("", "[{at:%Y-%m-%d %H:%M:%S.%f}] I: {i} Q: {q}", IQ),
        ("when;Q;I;note", "{at:%Y-%m-%dT%H:%M:%S,%f}Z;{q},0;{i},0;", IQ),
        ("i,label,t (s),v", "{n},walk,{s},{i} mV", I_),
        ("Time (s) I Q", "{s} {i} {q}", IQ),
        ('"Time (s)","Level"', '"{s}","{i},0"', I_),
    ],
)
def test_a_column_that_counts_gives_the_rate_and_is_no_channel(opened, header, form, values):
    recording = opened(lines(form, header))
    assert (recording.rate, recording.warnings) == (1000, ())
    np.testing.assert_array_equal(recording.read(), values)


@pytest.mark.parametrize(
    ("rows", "options", "values"),
    [
        (lines("{i}"), {"name": "a.log"}, I_),
        (lines("{i}"), {"name": "a.dat"}, I_),
        (lines("{i}"), {"encoding": "utf-16"}, I_),
        (lines("{i}", "Spannung (µV)"), {"encoding": "cp1252"}, I_),
        (lines("I:{i},Q:{q}"), {}, IQ),
        (lines("{n},{i},{q}", "index,I,Q"), {}, IQ),
        (lines("{i},0", "I,Q"), {}, I_),
        (lines("{i},00"), {}, I_),
        ([*lines("{i}")[:99], "Motion detected!", "", *lines("{i}")[99:], "Done: 600"], {}, I_),
        ([f"{i},{'seen' * (n == 5)}" for n, i in enumerate(I_)], {}, I_),
        ([",".join(lines("{i}"))], {}, I_),
        ([" ".join(map(str, row)) for row in I_.reshape(-1, 100)], {"table": "run"}, I_),
        ([",".join(map(str, row)) for row in (I_, Q_)], {"table": "rows", "channels": (1, 2)}, IQ),
        (["I: " + " ".join(lines("{i}")), "Q: " + " ".join(lines("{q}"))], {}, IQ),
        (
            [
                line
                for at in range(0, COUNT, 60)
                for name, part in (("I", I_), ("Q", Q_))
                for line in (f"-- {name} raw --", *map(str, part[at : at + 60]))
            ],
            {},
            IQ,
        ),
    ],
)
def test_layouts(opened, rows, options, values):
    recording = opened(rows, rate=1000, **options)
    assert not recording.warnings
    np.testing.assert_array_equal(recording.read(), values)


def test_rounded_times_give_their_average_rate(opened):
    rows = ["time_ms,adc", *(f"{round(n * 1.12)},{i}" for n, i in enumerate(I_))]
    assert opened(rows).rate == pytest.approx(893, abs=1)
    assert opened(rows, rate=892.86).rate == 892.86
    with pytest.raises(InputError, match="in its column of times"):
        opened(rows, rate=2000)


@pytest.mark.parametrize(
    ("form", "at", "damaged", "lost", "kept"),
    [
        ("{i}", slice(40, 41), "51(\ufffd2", 1, COUNT),
        ("{i}", slice(40, 42), f"{I_[40]}{I_[41]}", 2, COUNT),
        ("{i}", slice(40, 41), "nan", 1, COUNT),
        ("{i}", slice(0, 1), "14", 1, COUNT),
        ("{i}", slice(-1, None), "51", 1, COUNT - 1),
        ("I:{i},Q:{q}", slice(40, 41), "I:5?4,Q:512", 1, COUNT),
        ("{i},{q}", slice(0, 1), "#N/A,512", 1, COUNT),
        ("{i},{q}", slice(-1, None), "51", 1, COUNT - 1),
        ("{s},{i}", slice(-1, None), "0.599,", 1, COUNT - 1),
        ("{i},{q}", slice(0, 1), "NaN,512", 1, COUNT),
        ("{s},{i}", slice(40, 43), "", 3, COUNT),
    ],
)
def test_damaged_lines_are_lost_samples(opened, caplog, form, at, damaged, lost, kept):
    rows = lines(form)
    rows[at] = [damaged]
    recording = opened(rows, rate=1000, channels=(1,))
    assert recording.lost == lost
    assert f"{lost} of {COUNT} samples are damaged" in caplog.text
    np.testing.assert_allclose(recording.read(), I_[:kept], atol=4)


def test_a_pause_in_the_times_is_a_break(opened):
    rows = lines("{s},{i}", "t (s),v")
    recording = opened(rows[:101] + rows[301:])
    assert (recording.rate, recording.breaks, recording.samples) == (1000, (100,), 400)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ([row if n % 10 else f"{row}?1" for n, row in enumerate(lines("{i}"), 1)], "line 10.*5%"),
        ([",".join(map(str, row)) for row in I_.reshape(-1, 30)], "--table run"),
        ([f"{n}\t{3 * i - 600:,}" for n, i in enumerate(I_)], "thousands"),
        ([f"{n};{3 * i - 600:,}".replace(",", ".") for n, i in enumerate(I_)], "thousands"),
        (lines("{s},high", "time,level"), "only times"),
        (["\2\2\1\2"] * 99, "--format"),
    ],
)
def test_what_cannot_be_told_is_refused(opened, rows, cause):
    with pytest.raises(InputError, match=cause):
        opened(rows, rate=1000).read()


def test_bytes_in_a_txt_are_read_once_their_type_is_given(tmp_path):
    I_.astype("<u2").tofile(tmp_path / "a.txt")
    recording = open_recording(tmp_path / "a.txt", ReadOptions(1000, "ru16_le"))
    np.testing.assert_array_equal(recording.read(), I_ / 32768 - 1)


@settings(deadline=None, database=None)
@given(
    seed=st.integers(0, 1 << 30),
    count=st.integers(30, 3000),
    scale=st.sampled_from([1e-6, 1, 300]),
    number=st.sampled_from(["{:.6e}", "{!r}", '"{:+.7g}"', " {:.12f}"]),
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
    order=st.permutations(["I", "Q", "time (ms)", "remark"]),
    title=st.sampled_from(["", "Run 3 of 2027-01-05\n\n", "sep=;\n"]),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_spelling_of_a_table_gives_it_back(
    tmp_path_factory, seed, count, scale, number, marks, order, title, ending, encoding
):
    i, q = scale * np.random.default_rng(seed).normal(size=(2, count))
    columns = {"I": i.tolist(), "Q": q.tolist(), "time (ms)": (np.arange(count) / 4).tolist()}
    cells = {k: [number.format(v).replace(".", marks[1]) for v in c] for k, c in columns.items()}
    cells["remark"] = ["ok"] * count
    rows = [[name.replace(" ", "") for name in order], *zip(*map(cells.get, order), strict=True)]
    text = title + "".join(marks[0].join(row) + "\n" for row in rows)
    path = tmp_path_factory.getbasetemp() / "table.csv"
    path.write_bytes(text.replace("\n", ending).encode(encoding))
    recording = open_recording(path)
    assert (recording.rate, recording.lost) == (4000, 0)
    np.testing.assert_allclose(recording.read(), i + 1j * q, atol=1e-5 * scale)


@settings(deadline=None, database=None, max_examples=200)
@given(
    form=st.sampled_from(
        [
            "{at:%H:%M:%S.%f} -> I: {i} Q: {q}",
            "[{at:%M:%S.%f}] {i} {q}",
            '"{at:%Y-%m-%dT%H:%M:%S.%f}Z","{i}",ok',
            "ch1={i}mV;{at:%d.%m.%Y %H:%M:%S.%f}",
            "I:{i},Q:{q}",
            "({i}, {q})",
        ]
    ),
    at=st.integers(0, 2000),
    dropped=st.integers(0, 30),
    added=st.text("0123456789.,;:-e \n>I", max_size=4),
)
def test_bulk_parsing_agrees_with_parsing_each_line(form, at, dropped, added):
    rows = lines(form)
    table, clean = Table.of(rows), "\n".join(rows)
    assert table._whole_block(clean) is not None
    damaged = clean[:at] + added + clean[at + dropped :]
    by_line = [row for row in map(table._row, damaged.split("\n")) if row]
    np.testing.assert_array_equal(table.read(io.StringIO(damaged)), by_line)
