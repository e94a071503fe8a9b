"""Raw samples, frames or sweeps from a pipe."""

import math
from collections.abc import Iterator
from functools import partial
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.core.native import Signal
from quorad.errors import InputError, located
from quorad.recordings.channels import choose_columns, to_iq
from quorad.recordings.frames import check_size, magnitudes, raw_rows
from quorad.recordings.options import MAPS, SAMPLES, ReadOptions
from quorad.recordings.raw import ASK_FOR_FORMAT, known_header
from quorad.recordings.recording import CHUNK_VALUES
from quorad.recordings.sample_type import SampleType
from quorad.recordings.sweep_reader import SweepReader

_WHERE = "standard input"


class Stream(NamedTuple):
    acquisition: Acquisition
    arrivals: Iterator[Signal]  # samples or frames, as soon as they can be had


def open_stream(file: IO[bytes], options: ReadOptions) -> Stream:
    """Read samples, frames or sweeps from a pipe. Bad options are refused before any read."""
    with located(_WHERE):
        options = options.settled()
        if options.kind != SAMPLES:
            return _frames(file, options)
    if options.rate is None or options.format is None:
        raise InputError(
            f"{_WHERE} states neither its rate nor its sample type; "
            "give --rate HZ and --format TYPE (cf32_le, ci16_le, ri16_le...)"
        )
    is_complex = SampleType.parse(options.format, "--format").complex
    acquisition = Acquisition(options.rate, is_complex, swapped=options.swapped)
    return Stream(acquisition, read_stream(file, options))


def read_stream(file: IO[bytes], options: ReadOptions) -> Iterator[NDArray[np.complex64]]:
    """Yield complex samples as soon as they arrive. Bad options are refused before any read."""
    if options.format is None:
        raise InputError(f"{_WHERE} does not state its sample type; {ASK_FOR_FORMAT}")
    sample_type = SampleType.parse(options.format, "--format")
    columns = choose_columns(_WHERE, options, 1, sample_type.complex)
    return (to_iq(rows, columns, bool(options.swap_iq)) for rows in _rows(file, sample_type, (1,)))


def _frames(file: IO[bytes], options: ReadOptions) -> Stream:
    """Open a pipe of ready-made frames, or of sweeps that are turned into frames."""
    sample_type, shape = raw_rows(options)
    arrivals = _rows(file, sample_type, shape)
    if options.kind == MAPS:
        if options.rate is None:
            raise InputError("give --rate, the frames a second")
        acquisition = Acquisition(options.rate, False, frame=shape)
        check_size(acquisition)
        return Stream(acquisition, (magnitudes(rows, acquisition) for rows in arrivals))
    reader = SweepReader.of(options, shape, sample_type.complex)
    ranger = reader.ranger()

    def frames_of_sweeps() -> Iterator[Signal]:
        yield from (ranger.feed(reader.sweeps(rows)) for rows in arrivals)
        yield ranger.flush()

    return Stream(reader.acquisition, filter(len, frames_of_sweeps()))


def _past_any_header(file: IO[bytes], most: int) -> Iterator[bytes]:
    """Yield up to `most` bytes at a time as they arrive, skipping a leading WAV header.

    A recorder such as arecord writes one unless it is told otherwise.
    """
    # A buffered file's read() would wait until it had the whole count.
    arrivals = iter(partial(getattr(file, "read1", file.read), most), b"")
    first = next(arrivals, b"")
    if first[:4] == b"RIFF" and first[8:12] == b"WAVE":
        while not 0 < first.find(b"data") <= len(first) - 8 and len(first) < most:
            if not (more := next(arrivals, b"")):
                return
            first += more
        first = first[first.find(b"data") + 8 :]
    elif known_header(first):
        raise InputError(f"{_WHERE} begins with a file's header, not raw samples; name the file")
    yield first
    yield from arrivals


def _rows(file: IO[bytes], sample_type: SampleType, shape: tuple[int, ...]) -> Iterator[Signal]:
    """Yield the whole rows that have arrived, decoded, as [row, *shape]."""
    size, pending = sample_type.size * math.prod(shape), bytearray()
    for arrived in _past_any_header(file, CHUNK_VALUES * sample_type.size):
        pending += arrived
        if whole := len(pending) - len(pending) % size:
            values = sample_type.decode(np.frombuffer(pending, np.uint8, whole))
            pending = pending[whole:]
            yield values.reshape(-1, *shape)
    if pending and shape == (1,):
        raise InputError(
            f"{_WHERE} ended {len(pending)} bytes into a {sample_type} sample; check --format"
        )
    if pending:
        raise InputError(
            f"{_WHERE} ended {len(pending)} bytes into a row of {size}; check --shape and --format"
        )
