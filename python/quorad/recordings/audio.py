"""Reads WAV and FLAC. Two channels are I and Q, unless one is dead or they are the same."""

import mmap
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from quorad.acquisition import Acquisition
from quorad.errors import InputError
from quorad.recordings.recording import Stored
from quorad.recordings.riff import check_w64, read_irregular_wav, stated_carrier
from quorad.recordings.sample_type import SampleType
from quorad.recordings.sdr_files import carrier_in_name

_TYPE_BY_SUBTYPE = {
    "PCM_U8": "ru8",
    "PCM_16": "ri16_le",
    "PCM_32": "ri32_le",
    "FLOAT": "rf32_le",
    "DOUBLE": "rf64_le",
}
_UNKNOWN_LENGTH = 2**63 - 1
_FLAC_LENGTH_AT = 18  # the 8 bytes of STREAMINFO that end with the number of samples


def open_audio(path: Path) -> Stored:
    stored = read_irregular_wav(path) or _open_with_libsndfile(path)
    carrier = carrier_in_name(path, stored.rate) or stated_carrier(path)
    stored = replace(stored, acquisition=Acquisition(carrier=carrier))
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
    if info.format not in ("WAV", "WAVEX", "RF64", "W64", "FLAC"):
        raise InputError(f"{path}: this is {info.format_info}, not WAV or FLAC; convert it")
    if info.format == "W64":
        check_w64(path)
    if info.format == "FLAC" and _flac_exceeds_header(path, info.frames):
        raise InputError(
            f"{path}: the header understates the length: more follows its {info.frames} samples; "
            "repair it with: ffmpeg -i OLD.flac NEW.flac"
        )
    name = _TYPE_BY_SUBTYPE.get(info.subtype)
    sample_type = SampleType.parse(name, path) if name else None
    return Stored(read, info.frames, info.channels, rate=info.samplerate, sample_type=sample_type)


def _flac_exceeds_header(path: Path, stated: int) -> bool:
    """Whether a FLAC file holds more samples than its header states.

    libsndfile stops at the stated length, so it is given a copy-on-write view of the file whose
    header states one sample more.
    """
    import soundfile

    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
        at = view.find(b"fLaC") + _FLAC_LENGTH_AT
        view[at : at + 8] = (int.from_bytes(view[at : at + 8]) + 1).to_bytes(8)
        try:
            with soundfile.SoundFile(_Seekable(view)) as longer:
                longer.seek(stated)
                return len(longer.read(1)) == 1
        except soundfile.LibsndfileError:
            return False


class _Seekable:
    """A memory map that, like a file, allows a seek past its end."""

    def __init__(self, view: mmap.mmap) -> None:
        self._view, self.read, self.tell = view, view.read, view.tell

    def seek(self, offset: int, whence: int = 0) -> None:
        origin = (0, self._view.tell(), len(self._view))[whence]
        self._view.seek(min(max(origin + offset, 0), len(self._view)))
