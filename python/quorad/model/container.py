"""The model file: JSON and plain arrays under a checksum.

magic (8 bytes) | format (uint32) | length of the JSON (uint32) | JSON | arrays | SHA-256
"""

import hashlib
import json
import math
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.errors import InputError
from quorad.files import OutputKind, write_atomically
from quorad.limits import MAX_MODEL_BYTES

MAGIC = b"\x89QUORAD\n"
FORMAT = 2  # the newest; docs/data.md says how format 1 differs
MODEL_FILE = OutputKind("a model", MAGIC)
_PREFIX = struct.Struct("<8sII")
_DIGEST_SIZE = hashlib.sha256().digest_size

Arrays = Mapping[str, NDArray[Any]]


def serialise(fields: Mapping[str, Any], arrays: Arrays, version: int) -> bytes:
    layout = {name: [array.dtype.str, array.shape] for name, array in arrays.items()}
    text = json.dumps({"fields": fields, "arrays": layout}, allow_nan=False).encode()
    prefix = _PREFIX.pack(MAGIC, version, len(text))
    return b"".join([prefix, text, *(array.tobytes() for array in arrays.values())])


def write_container(
    path: Path, fields: Mapping[str, Any], arrays: Arrays, version: int = 1
) -> None:
    """Writes a model file. Give the oldest `version` that fits, for older releases' sake."""
    content = sealed(fields, arrays, version)
    if len(content) > MAX_MODEL_BYTES:
        raise InputError(f"{path}: the model would pass the limit of {MAX_MODEL_BYTES >> 20} MiB")
    write_atomically(path, [content])


def sealed(fields: Mapping[str, Any], arrays: Arrays, version: int) -> bytes:
    """A whole file's bytes: the serialised content and its checksum."""
    content = serialise(fields, arrays, version)
    return content + hashlib.sha256(content).digest()


def read_container(path: Path) -> tuple[dict[str, Any], Arrays]:
    if not MODEL_FILE.holds(path):
        raise InputError(f"{path}: not a Quorad model; `quorad train` makes one")
    if path.stat().st_size > MAX_MODEL_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_MODEL_BYTES >> 20} MiB")
    return unsealed(path.read_bytes(), path)


def unsealed(whole: bytes, path: object) -> tuple[dict[str, Any], Arrays]:
    """Verifies a file's bytes, and returns its fields and arrays. `path` names it in errors."""
    stored = memoryview(whole)
    content, digest = stored[:-_DIGEST_SIZE], stored[-_DIGEST_SIZE:]
    if len(content) < _PREFIX.size or hashlib.sha256(content).digest() != digest:
        raise InputError(f"{path}: the checksum fails, so the file is cut short or damaged")
    _, version, text_size = _PREFIX.unpack_from(content)
    if not 1 <= version <= FORMAT:
        raise InputError(
            f"{path}: format {version} needs a newer Quorad; this one reads 1 to {FORMAT}"
        )
    try:
        return _parse(content[_PREFIX.size :], text_size)
    except (
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise InputError(f"{path}: the content is malformed: {error}") from None


def _parse(content: memoryview, offset: int) -> tuple[dict[str, Any], Arrays]:
    index = json.loads(bytes(content[:offset]))
    arrays = {}
    for name, (dtype, shape) in index["arrays"].items():
        arrays[name] = np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    return index["fields"], arrays
