"""WAV and FLAC. Two channels are I and Q."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.recordings.recording import Stored
from quorad.recordings.riff import read_irregular_wav
from quorad.recordings.sample_type import SampleType

_TYPE_BY_SUBTYPE = {
    "PCM_U8": "ru8",
    "PCM_16": "ri16_le",
    "PCM_32": "ri32_le",
    "FLOAT": "rf32_le",
    "DOUBLE": "rf64_le",
}
_UNKNOWN_LENGTH = 2**63 - 1


def open_audio(path: Path) -> Stored:
    stored = read_irregular_wav(path) or _open_with_libsndfile(path)
    if stored.columns != 2:
        return stored
    pair_type = stored.sample_type and replace(stored.sample_type, complex=True)
    return replace(stored, iq_columns=(0, 1), sample_type=pair_type)


def _open_with_libsndfile(path: Path) -> Stored:
    import soundfile

    def read(start: int, stop: int) -> NDArray[Any]:
        try:
            values: NDArray[Any] = soundfile.read(
                path, start=start, stop=stop, dtype="float32", always_2d=True
            )[0]
        except soundfile.LibsndfileError as error:
            raise InputError(f"{path}: damaged or cut short ({error.error_string})") from None
        if len(values) < stop - start:
            raise InputError(f"{path}: cut short after {start + len(values)} samples")
        return values

    try:
        info = soundfile.info(path)
    except soundfile.LibsndfileError as error:
        raise InputError(f"{path}: not readable as WAV or FLAC ({error.error_string})") from None
    if info.frames == _UNKNOWN_LENGTH:
        raise InputError(f"{path}: the header states no length; encode it again, to a file")
    name = _TYPE_BY_SUBTYPE.get(info.subtype)
    sample_type = SampleType.parse(name, path) if name else None
    return Stored(read, info.frames, info.channels, rate=info.samplerate, sample_type=sample_type)
