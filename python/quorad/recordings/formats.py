"""Which reader a file needs."""

import logging
import stat
from pathlib import Path

from quorad.console.output import plain
from quorad.errors import InputError, located
from quorad.recordings import arrays, audio, matlab, packed, raw, sdr_files, sigmf_file, text
from quorad.recordings.frames import FrameRecording, open_frames, stated_kind
from quorad.recordings.named_arrays import HDF5_SUFFIXES, open_arrays
from quorad.recordings.options import MAPS, NO_OPTIONS, SAMPLES, SELF_DESCRIBED, ReadOptions
from quorad.recordings.recording import Recording, Stored

_READERS = {
    sigmf_file.META: sigmf_file.open_pair,
    sigmf_file.DATA: sigmf_file.open_pair,
    sigmf_file.ARCHIVE: sigmf_file.open_archive,
    ".wav": audio.open_audio,
    ".wave": audio.open_audio,
    ".rf64": audio.open_audio,
    ".w64": audio.open_audio,
    ".flac": audio.open_audio,
    ".npy": arrays.open_npy,
}
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".log")

log = logging.getLogger(__name__)


def open_recording(path: Path | str, options: ReadOptions = NO_OPTIONS) -> Recording:
    """Open a recording of any supported format, and log its warnings.

    The reader is chosen by the file's suffix and first bytes. `options` supply what the file does
    not state. Raises `InputError` if something is missing or contradicts the file.
    """
    path = Path(path)
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            raise InputError(f"{path}: a recording must be a file, not a folder, pipe or device")
        if _holds_frames(path, options):
            return FrameRecording(path, open_frames(path, options))
        stored = _open(path, options)
        with located(path):
            options.settled(MAPS if stored.acquisition.frame else SAMPLES)
        if stored.acquisition.frame:
            return FrameRecording(path, stored)
        for warning in stored.warnings:
            log.warning("%s", plain(f"Warning: {path}: {warning}"))
        return Recording(path, stored, options)
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"{error.filename}: {error.strerror}") from None
    except ModuleNotFoundError as error:
        raise InputError(
            f"{path}: reading this needs {error.name}; install quorad[workstation]"
        ) from None


def _holds_frames(path: Path, options: ReadOptions) -> bool:
    """Whether the file holds frames or sweeps, by the options, its arrays' names or the model."""
    if path.suffix.lower() in SELF_DESCRIBED:
        return False
    with located(path):
        arrays = open_arrays(path) if path.suffix.lower() == ".npz" else {}
        return options.settled(stated_kind(arrays, options)).kind != SAMPLES


def _open(path: Path, options: ReadOptions) -> Stored:
    """Hand the file to the reader for its format."""
    suffix = path.suffix.lower()
    if suffix in (".mat", *HDF5_SUFFIXES):
        return matlab.open_variables(path, options.variable)
    if options.variable is not None:
        raise InputError(f"{path}: only MATLAB and HDF5 files have variables; leave out --variable")
    if suffix in _READERS:
        return _READERS[suffix](path)
    if suffix in packed.SUFFIXES and path.stem.lower().endswith(sigmf_file.ARCHIVE):
        return packed.open_packed(path)
    if suffix == ".npz":
        raise InputError(f"{path}: not a recording; give --kind if it holds frames or sweeps")
    if suffix in (".gz", ".xz", ".bz2", ".zip"):
        raise InputError(f"{path}: a {suffix} file is not a recording; unpack it first")
    if described := sdr_files.open_described(path):
        return described
    if suffix not in raw.TYPE_BY_SUFFIX:
        raw.refuse_known_header(path)
        if text.holds_text(path) or (suffix in _TEXT_SUFFIXES and not options.format):
            return text.open_text_recording(path, options.table)
    if options.format or suffix in raw.TYPE_BY_SUFFIX or suffix in raw.UNTYPED_SUFFIXES:
        return raw.open_raw(path, options)
    raise InputError(
        f"{path}: not a known kind of recording; Quorad reads SigMF, WAV, FLAC, .npy, .mat, HDF5, "
        ".sdriq, numbers in text and, with --format and --rate, raw samples"
    )
