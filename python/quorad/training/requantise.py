"""A fitted model's votes on another budget of bits, with nothing fitted again."""

from dataclasses import replace

import numpy as np

from quorad.allocation import allocate_bits
from quorad.core.codebook import Codebook
from quorad.model import Model
from quorad.rules import ProductRule, Rule


def on_budget(model: Model, total: int) -> tuple[dict[str, Codebook], Rule]:
    """The voters' codebooks and their rule. Shares are even, and the weightiest radars go first."""
    rule, classes = model.unquantised_rule, len(model.classes)
    spare = any(radar.block.header.voting.spare for radar in model.radars.values())
    rank = np.argsort(np.argsort(-rule.weights))
    shares = zip(model.radars, allocate_bits(1 - 1e-6 * rank, total, classes, spare), strict=True)
    books = {name: Codebook(classes, bits, spare) for name, bits in shares if bits}
    if isinstance(rule, ProductRule):
        rounding = [0.5 / books[name].k if name in books else 1 for name in model.radars]
        rule = replace(rule, floors=np.maximum(rule.floors, rounding))
    return books, rule
