"""Streams of frames: ready-made, or made from a range radar's sweeps as they are read."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.core.native import IQ, Floats
from quorad.errors import InputError, located
from quorad.limits import MAX_FRAME_RATE, MAX_WINDOW
from quorad.recordings.named_arrays import HDF5_SUFFIXES, NamedArrays, open_arrays
from quorad.recordings.options import MAPS, ReadOptions
from quorad.recordings.range_arrays import named_kind, open_takes, stated_number, variable_in
from quorad.recordings.raw import (
    ASK_FOR_FORMAT,
    TYPE_BY_SUFFIX,
    UNTYPED_SUFFIXES,
    ByteRange,
    refuse_known_header,
    stored_bytes,
)
from quorad.recordings.recording import CHUNK_VALUES, Recording, Stored
from quorad.recordings.sample_type import SampleType
from quorad.recordings.sweep_reader import SweepReader

ARRAY_SUFFIXES = (".npy", ".npz", ".mat", *HDF5_SUFFIXES)
_FEWEST_VALUES, _MOST_KINDS = 3, 64


class FrameRecording(Recording):
    """A recording of frames: `samples` counts frames, and `read` gives [frame, kind, bin].

    Lost frames are NaN.
    """

    def __init__(self, path: Path, stored: Stored) -> None:
        super().__init__(path, replace(stored, columns=1), ReadOptions())
        self.acquisition = replace(stored.acquisition, rate=self.rate, complex=False)
        self.source_rate = self.acquisition.layout.get("sweep_rate", self.rate)
        with located(path):
            check_size(self.acquisition)

    def read_like(self, trained: Acquisition) -> "FrameRecording":
        return self

    def chunks(self, start: int = 0, stop: int | None = None) -> Iterator[Floats]:
        stop, step = self._readable_stop(start, stop), CHUNK_VALUES // self.acquisition.floats
        for first in range(start, stop, step):
            yield self.read(first, min(first + step, stop))

    def read(self, start: int = 0, stop: int | None = None) -> Floats:
        stop = max(self._readable_stop(start, stop), start)
        with located(self.path):
            return magnitudes(self._stored.read(start, stop), self.acquisition)


def check_size(acquisition: Acquisition) -> None:
    """Refuse frames whose size or rate is outside the limits."""
    kinds, _ = acquisition.frame or ()
    if not _FEWEST_VALUES <= acquisition.floats <= MAX_WINDOW or kinds > _MOST_KINDS:
        raise InputError(
            f"it holds {acquisition.form}; a frame has {_FEWEST_VALUES} to {MAX_WINDOW} values, "
            f"of up to {_MOST_KINDS} kinds, and time is the first axis"
        )
    if not 1 <= acquisition.rate <= MAX_FRAME_RATE:
        raise InputError(
            f"{acquisition.rate:g} frames a second; --rate must be 1 to {MAX_FRAME_RATE} for frames"
        )


def magnitudes(rows: NDArray[Any], acquisition: Acquisition) -> Floats:
    """Return the rows as float32 frames [frame, kind, bin], refusing negative values."""
    with np.errstate(over="ignore"):
        values = np.array(rows, np.float32, order="C")
    frames = values.reshape(len(rows), *acquisition.frame or ())
    if (frames < 0).any():
        raise InputError(
            f"a frame holds {np.nanmin(frames):.3g}; frames must be magnitudes, 0 or more. "
            "Convert decibels with 10 ** (dB / 20), and clip what a subtraction took below 0"
        )
    return frames


def stated_kind(arrays: NamedArrays, options: ReadOptions) -> str | None:
    """The --kind that the names of a file's arrays imply, if any."""
    return named_kind(arrays, options) or (MAPS if MAPS in arrays and "rate" in arrays else None)


def open_frames(path: Path, options: ReadOptions) -> Stored:
    """Open a file of ready-made frames, or of sweeps that become frames as they are read."""
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return _open_raw(path, options)
    with located(path):
        arrays = open_arrays(path)
        if (settled := options.settled(stated_kind(arrays, options))).kind == MAPS:
            return _open_ready_made(arrays, settled)
        array = open_takes(arrays, options)
        if array.size > 1:
            raise InputError(
                f"the array holds {array.size} takes, and a recording is one; if its first axis "
                "is time or the antenna, name the axes, such as --axes time,antenna,bin"
            )
        return _frames_from_sweeps(
            array.reader, array.sweeps, lambda start, stop: array.read(0, start, stop)
        )


def raw_rows(options: ReadOptions) -> tuple[SampleType, tuple[int, int]]:
    """The sample type and shape of one row of a raw file or a pipe, from settled options."""
    if options.shape is None:
        raise InputError("give --shape, the values in one frame or sweep, such as 64 or 2,64")
    if options.format is None:
        raise InputError(f"the sample type is not stated; {ASK_FOR_FORMAT}")
    if options.variable is not None:
        raise InputError("only an .npz or a MATLAB file has variables; leave out --variable")
    sample_type = SampleType.parse(options.format, "--format")
    if options.kind == MAPS and (sample_type.complex or sample_type.component.kind != "f"):
        raise InputError(f"frames are real floats, such as rf32_le, and not {sample_type}")
    first, values = (1, *options.shape)[-2:]  # `first` counts kinds or antennas, by default 1
    if first * values > CHUNK_VALUES:
        raise InputError(f"--shape gives over {CHUNK_VALUES} values a row")
    return sample_type, (first, values)


def _open_raw(path: Path, options: ReadOptions) -> Stored:
    """Open a headerless file of frames or sweeps."""
    with located(path):
        if path.suffix.lower() not in (*TYPE_BY_SUFFIX, *UNTYPED_SUFFIXES, ".f32"):
            raise InputError("frames and sweeps are read from .npy, .npz, .mat or a raw file")
        typed = options.format or TYPE_BY_SUFFIX.get(path.suffix.lower())
        options = replace(options, format=typed).settled()
        sample_type, shape = raw_rows(options)
    refuse_known_header(path)
    rows = stored_bytes(path, [ByteRange(0, path.stat().st_size)], sample_type, math.prod(shape))
    if options.kind == MAPS:
        return replace(rows, rate=options.rate, acquisition=Acquisition(frame=shape))
    with located(path):
        reader = SweepReader.of(options, shape, sample_type.complex)
        return _frames_from_sweeps(
            reader, rows.samples, lambda *span: reader.sweeps(rows.read(*span).reshape(-1, *shape))
        )


def _open_ready_made(arrays: NamedArrays, options: ReadOptions) -> Stored:
    """Open an array that already holds frames."""
    load = arrays[variable_in(arrays, options.variable)].load
    frames = load()
    if frames.ndim not in (2, 3) or frames.dtype.kind not in "iuf":
        raise InputError(
            f"the array is {frames.dtype} {frames.shape}; frames are real [frame, (kind,) bin]"
        )
    rate = stated_number(arrays, "rate", options.rate)
    if rate is None:
        raise InputError("give --rate, the frames a second")
    # Mapping the file afresh for each read lets go of the pages already read.
    whole = load if isinstance(frames, np.memmap) else lambda: frames
    acquisition = Acquisition(frame=(1, *frames.shape[1:])[-2:])
    return Stored(
        lambda start, stop: whole()[start:stop], len(frames), rate=rate, acquisition=acquisition
    )


def _frames_from_sweeps(
    reader: SweepReader, count: int, sweeps: Callable[[int, int], IQ]
) -> Stored:
    """Present `count` sweeps as frames, running the ranger over only those that a read needs."""
    settings = reader.ranger().settings
    step = max(CHUNK_VALUES // (settings.antennas * settings.values), 1)

    def read(start: int, stop: int) -> Floats:
        ranger = reader.ranger()
        end = min(math.ceil(stop * settings.hop) + settings.clutter + settings.window, count)
        chunk_starts = range(ranger.seek(start), end, step)
        frames = [ranger.feed(sweeps(first, min(first + step, end))) for first in chunk_starts]
        return np.concatenate([*frames, ranger.flush()])[: stop - start]

    acquisition = reader.acquisition
    return Stored(read, int(count / settings.hop), rate=acquisition.rate, acquisition=acquisition)
