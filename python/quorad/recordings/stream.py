"""Raw samples from a pipe."""

from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.options import ReadOptions
from quorad.recordings.raw import ASK_FOR_FORMAT
from quorad.recordings.recording import CHUNK_VALUES, choose_columns, to_iq
from quorad.recordings.sample_type import SampleType

_WHERE = "the input stream"


def read_stream(file: IO[bytes], options: ReadOptions) -> Iterator[NDArray[np.complex64]]:
    """Whole samples as soon as they arrive. Bad options are refused before the first read."""
    if options.format is None:
        raise InputError(f"{_WHERE} does not state its sample type; {ASK_FOR_FORMAT}")
    sample_type = SampleType.parse(options.format, "--format")
    columns = choose_columns(_WHERE, options, 1, sample_type.complex)
    # A buffered file's read() would wait until it had the whole count.
    read = getattr(file, "read1", file.read)

    def chunks() -> Iterator[NDArray[np.complex64]]:
        pending = bytearray()
        while arrived := read(CHUNK_VALUES * sample_type.size):
            pending += arrived
            whole = len(pending) - len(pending) % sample_type.size
            if whole:
                values = sample_type.decode(np.frombuffer(pending, np.uint8, whole))
                pending = pending[whole:]
                yield to_iq(values[:, None], columns, bool(options.swap_iq))
        if pending:
            raise InputError(
                f"{_WHERE} ended {len(pending)} bytes into a {sample_type} sample; check --format"
            )

    return chunks()
