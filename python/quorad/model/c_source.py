"""One radar's model as C source, for firmware/."""

import textwrap
from pathlib import Path

import numpy as np

from quorad.core.settings import FeatureKind
from quorad.errors import InputError
from quorad.files import OutputKind, refuse_to_overwrite, write_atomically
from quorad.model.model import Model
from quorad.model.radar import RadarModel

FILE_NAME = "quorad_model.c"
_EXPORT = OutputKind(
    "an earlier export", b"/* Written by `quorad export`, which will overwrite this file. */"
)


def export(model: Model, name: str, folder: Path) -> Path:
    radar, path = model.radar(name), folder / FILE_NAME
    _check_fit(radar)
    refuse_to_overwrite(path, but=_EXPORT)
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(path, [_EXPORT.mark, _source(model, radar).encode()])
    return path


def _check_fit(radar: RadarModel) -> None:
    header = radar.block.header
    if not header.rate:
        raise InputError("the model was trained on ready-made maps, but a board has only samples")
    if header.recipe.kind == FeatureKind.PLAIN:
        raise InputError("the firmware takes no plain features; train with the default features")
    if not radar.bits:
        raise InputError(f"the model gives {radar.name} no bits, so its board would never vote")


def _source(model: Model, radar: RadarModel) -> str:
    words = [f"0x{word:08x}," for word in np.frombuffer(radar.block.data, "<u4").tolist()]
    rows = "\n".join(" ".join(words[at : at + 8]) for at in range(0, len(words), 8))
    return f"""
#include "radar.h"

static const uint32_t block[] = {{
{textwrap.indent(rows, "    ")}
}};

const quorad_export quorad_exported = {{
    .id = {{{", ".join(f"0x{byte:02x}" for byte in bytes.fromhex(model.id))}}},
    .radar = "{_escaped(radar.name)}",
    .sends_vectors = {str(radar.sends_vectors).lower()},
    .one_channel = {str(not radar.acquisition.complex).lower()},
    .swaps_iq = {str(bool(radar.acquisition.swapped)).lower()},
    .block = block,
    .size = sizeof block,
}};
"""


def _escaped(text: str) -> str:
    """Escapes text for a C string. In octal, as a hexadecimal escape swallows later digits."""
    return "".join(chr(b) if bytes([b]).isalnum() else f"\\{b:03o}" for b in text.encode())
