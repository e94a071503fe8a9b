"""Fuzzes our own readers with atheris. The arguments are libFuzzer's; only InputError may come."""

import logging
import struct
import sys
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["quorad"]):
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
        atheris.Setup(sys.argv, lambda data: data and read(Path(scratch), data))
        atheris.Fuzz()
