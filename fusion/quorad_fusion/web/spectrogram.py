"""A radar's preview as an image that needs no request of its own."""

import base64
import struct
import zlib
from functools import lru_cache

import numpy as np

COLOURS = np.array([(13, 20, 38), (33, 74, 135), (32, 164, 160), (170, 220, 90), (255, 250, 200)])
_STEPS = np.linspace(0, 255, len(COLOURS))
_PALETTE = np.column_stack([np.interp(range(256), _STEPS, channel) for channel in COLOURS.T])


@lru_cache(maxsize=64)
def data_url(pixels: str, width: int) -> str:
    rows = np.frombuffer(base64.b64decode(pixels), np.uint8).reshape(-1, width)
    chunks = [
        b"IHDR" + struct.pack(">IIBBBBB", width, len(rows), 8, 3, 0, 0, 0),  # 8 bits, a palette
        b"PLTE" + _PALETTE.astype(np.uint8).tobytes(),
        b"IDAT" + zlib.compress(np.pad(rows, ((0, 0), (1, 0))).tobytes()),  # each row unfiltered
        b"IEND",
    ]
    png = b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk))
        for chunk in chunks
    )
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"
