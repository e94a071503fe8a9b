"""A small picture of a motion, for the live page."""

import base64

import numpy as np

from quorad.core.block import Header
from quorad.core.extractor import Extractor
from quorad.core.native import IQ
from quorad.core.settings import FeatureKind, Recipe
from quorad.protocol.statuses import Preview

WIDTH, HEIGHT = 64, 32
RANGE = 35.0  # dB below the strongest cell


def preview_of(iq: IQ, header: Header) -> Preview:
    framing = header.framing
    recipe = Recipe(FeatureKind.MAP, 1, False, WIDTH, HEIGHT)
    extractor = Extractor(framing, recipe, len(iq))
    roots = np.empty(extractor.count, np.float32)
    extractor.features(extractor.map(iq), roots)
    decibels = 40 * np.log10(roots[: WIDTH * HEIGHT].reshape(WIDTH, HEIGHT).T[::-1] + 1e-9)
    pixels = (255 * np.clip(1 + (decibels - decibels.max()) / RANGE, 0, 1)).astype(np.uint8)
    step = header.rate / framing.window
    return Preview(
        seconds=round(len(iq) / header.rate, 2),
        low=round(framing.first_bin * step),
        high=round((framing.first_bin + framing.bins - 1) * step),
        width=WIDTH,
        pixels=base64.b64encode(pixels.tobytes()).decode(),
    )
