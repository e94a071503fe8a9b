"""Compressed SigMF archives. They cannot be read at random, so they are unpacked for the run."""

import gzip
import lzma
import tarfile
import tempfile
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.limits import MAX_UNPACKED_BYTES
from quorad.recordings.recording import Stored
from quorad.recordings.sigmf_file import open_archive

SUFFIXES = (".gz", ".xz", ".zip")

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".xz": lzma.open}


def open_packed(path: Path) -> Stored:
    folder = tempfile.TemporaryDirectory(prefix="quorad-")
    plain = Path(folder.name, path.stem)
    try:
        (_unzip if path.suffix.lower() == ".zip" else _decompress)(path, plain)
        stored = open_archive(plain)
    except InputError as error:
        raise InputError(str(error).replace(str(plain), str(path))) from None
    except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: damaged or cut short ({error})") from None

    # The folder lasts for as long as something can read from it.
    def read(start: int, stop: int, _kept: object = folder) -> NDArray[Any]:
        return stored.read(start, stop)

    return replace(stored, read=read)


def _decompress(path: Path, plain: Path) -> None:
    with _OPENERS[path.suffix.lower()](path) as source, plain.open("wb") as file:
        while block := source.read(1 << 20):
            _check_size(path, file.tell() + len(block))
            file.write(block)


def _unzip(path: Path, plain: Path) -> None:
    """Repack a zip as a plain tar, which is what a SigMF archive is."""
    with zipfile.ZipFile(path) as source, tarfile.open(plain, "w") as archive:
        entries = [entry for entry in source.infolist() if not entry.is_dir()]
        _check_size(path, sum(entry.file_size for entry in entries))
        for entry in entries:
            member = tarfile.TarInfo(entry.filename)
            member.size = entry.file_size
            with source.open(entry) as file:
                archive.addfile(member, file)


def _check_size(path: Path, size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise InputError(
            f"{path}: over the limit of {MAX_UNPACKED_BYTES >> 30} GiB unpacked; unpack it first"
        )
