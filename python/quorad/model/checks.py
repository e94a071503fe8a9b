"""Whether a model's parts agree. A checksum only shows that they are the ones written."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from quorad.limits import UNKNOWN
from quorad.model.radar import RadarModel
from quorad.model.rules import ProductRule, Rule, StackRule, rule_parts
from quorad.names import check_label, check_topic_level, fold

if TYPE_CHECKING:
    from quorad.model.model import Model


def check_model(model: Model) -> None:
    """Raises ValueError with the cause."""
    for name in model.classes:
        check_label(name)
    distinct = set(map(fold, model.classes)) - {UNKNOWN}
    _need(len(distinct) == len(model.classes), f"a class is named twice, or is {UNKNOWN!r}")
    _need(model.strategy in ("votes", "vectors"), f"there is no strategy {model.strategy!r}")
    _need(_is_number(model.tolerance) and model.tolerance >= 0, "the tolerance is no duration")
    for radar in model.radars.values():
        _check_radar(radar, len(model.classes))
    _need(bool(model.voters), "no radar votes")
    for rule in (model.rule, model.unquantised_rule):
        _check_rule(rule, model)
    for name, habits in model.training.get("usual", {}).items():
        _need(all(map(_is_number, habits.values())), f"the habits of {name!r} are not numbers")


def _check_radar(radar: RadarModel, classes: int) -> None:
    check_topic_level("radar", radar.name)
    own = radar.block.header.voting.classes
    _need(own == classes, f"it names {classes} classes, but {radar.name!r} votes on {own}")
    tuning = radar.carrier, radar.rx_gain, radar.tx_gain
    _need(
        isinstance(radar.complex, bool) and all(x is None or _is_number(x) for x in tuning),
        f"the signal, carrier or gains of {radar.name!r} make no sense",
    )


def _check_rule(rule: Rule, model: Model) -> None:
    radars, vectors = len(model.radars), model.strategy == "vectors"
    _need(isinstance(rule, StackRule) == vectors, f"its rule is not one for {model.strategy}")
    lengths = {radar.block.header.voting.centres - 1 for radar in model.radars.values()}
    _need(not vectors or len(lengths) == 1, "its radars' vectors differ in length")
    values = max(lengths)
    shapes = {
        "weights": (radars,),
        "floors": (radars,),
        "quorums": (radars + 1,),
        "centres": (radars, len(model.classes), values),
        "covariance": (radars * values, radars * values),
    }
    for key, part in rule_parts(rule).items():
        if key == "kind" or (part is None and key in ("quorums", "covariance")):
            continue
        if key not in shapes:
            _need(_is_number(part), f"the rule's {key} is not a number")
            continue
        _need(
            isinstance(part, np.ndarray)
            and (part.dtype.kind, part.shape) == ("f", shapes[key])
            and bool(np.isfinite(part).all()),
            f"the rule's {key} must be finite numbers of shape {shapes[key]}",
        )
    if isinstance(rule, ProductRule):
        _need(rule.floors.min() > 0, "the rule's floors must be positive")
    if isinstance(rule, StackRule) and rule.covariance is not None:
        np.linalg.cholesky(rule.covariance)  # its error is a ValueError


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _need(holds: bool, otherwise: str) -> None:
    if not holds:
        raise ValueError(otherwise)
