"""Fuzzes our own readers with atheris. Takes a corpus folder and libFuzzer's options.

Only InputError may be raised.
"""

import logging
import struct
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

from quorad.datasets.days import day_spellings
from quorad.datasets.sheet import Sheet
from quorad.errors import InputError
from quorad.recordings import ReadOptions, open_recording

READINGS = [
    ("a.csv", ReadOptions()),
    *(("a.csv", ReadOptions(rate=1000, table=table)) for table in (None, "rows", "run")),
    ("a.dat", ReadOptions(rate=1000, format="ci16_le")),
    ("a.dat", ReadOptions()),
    ("a.sdriq", ReadOptions()),
    ("a.wav", ReadOptions()),
    ("a.sigmf-meta", ReadOptions()),
    ("labels.csv", None),
]

# A start for each reading, in their order, so that the search begins past the first checks.
SEEDS = [
    b"time (ms),I,Q\n" + b"".join(b"%d,5%d,4%d\n" % (n, n % 7, n % 3) for n in range(60)),
    b"".join(b"12:00:%06.3f -> I:%d Q:%dmV\n" % (n / 1000, n % 7, n % 3) for n in range(60)),
    b"1,5,2,7\n3,1,4,1\n",
    b"I\n1 5 2 7\nQ\n3 1 4 1\n",
    bytes(range(256)),
    b"\x09\x07\x02\x00\x07version\x03\0\0\0\0\x09\x07\x02\x00\x07rx_rate\x04" + bytes(150),
    struct.pack("<IQQII", 8000, 10**9, 0, 16, 0) + bytes(68),
    struct.pack(
        "<4sI8sIHHIIHH4sI", b"RIFF", 0, b"WAVEfmt ", 16, 1, 2, 8000, 32000, 4, 16, b"data", 0
    )
    + bytes(64),
    b'{"global":{"core:datatype":"ci16_le","core:sample_rate":8},"captures":[{"core:sample_start":9}]}',
    b"file,label,day\na.wav,push,13/01/2027\n",
]


def read(folder, data):
    """The first byte chooses the reader."""
    (name, options), content = READINGS[data[0] % len(READINGS)], data[1:]
    if name.endswith(".sdriq"):
        content = content[:28] + struct.pack("<I", zlib.crc32(content[:28])) + content[28:]
    (folder / name).write_bytes(content)
    with suppress(InputError):
        if options is None:
            day_spellings(line["day"] for line in Sheet(folder / name).lines.values())
            return
        for channel in open_recording(folder / name, options).each_channel()[:2]:
            assert sum(map(len, channel.chunks())) == channel.samples
            assert all(0 < at < channel.samples for at in channel.breaks)


if __name__ == "__main__":
    logging.disable()
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "a.sigmf-data").write_bytes(bytes(range(256)))
        for number, seed in enumerate(SEEDS):
            Path(sys.argv[1], f"seed{number}").write_bytes(bytes([number]) + seed)
        # An editable install's loader defeats instrument_imports, and leaves the search blind.
        for corpus_file in Path(sys.argv[1]).glob("seed*"):  # imports every reader
            read(Path(scratch), corpus_file.read_bytes())
        atheris.instrument_all()
        atheris.Setup(sys.argv, lambda data: data and read(Path(scratch), data))
        atheris.Fuzz()
