"""Reads a model, and checks that its parts agree: a checksum shows only that they are whole."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from quorad.acquisition import Acquisition, Span
from quorad.core.block import Block
from quorad.errors import InputError
from quorad.limits import MAX_RADARS, UNKNOWN
from quorad.model.container import Arrays, read_container, unsealed
from quorad.model.model import Model
from quorad.model.radar import RadarModel
from quorad.model.rules import ProductRule, Rule, StackRule, rule_from_parts, rule_parts
from quorad.model.share import SHARE, Share
from quorad.names import check_label, check_topic_level, fold
from quorad.recordings import ReadOptions

WALL_NETWORK = "wall network"  # the other kind of model that the container holds


def load_model(path: str | os.PathLike[str]) -> Model:
    return _model_of(*read_container(Path(path)), path)


def decode_model(content: bytes, source: str) -> Model:
    return _model_of(*unsealed(content, source), source)


def load_share(path: Path, name: str) -> Share:
    """Loads one radar's share, from a whole model or from the file that a deploy left."""
    fields, arrays = read_container(path)
    if not (isinstance(fields, dict) and fields.get("kind") == SHARE):
        return _model_of(fields, arrays, path).share(name)
    with _usable(path):
        share = Share(
            fields["id"], tuple(fields["voters"]), _radar(fields, arrays, **fields["radar"])
        )
        _need(share.radar.name == name, f"it is the share of {share.radar.name}")
        return share


def _model_of(fields: dict[str, Any], arrays: Arrays, path: object) -> Model:
    if isinstance(fields, dict) and fields.get("kind") == WALL_NETWORK:
        raise InputError(
            f"{path}: a network for `quorad wall evaluate` and `classify`, which casts no votes; "
            "for a site, train with `quorad wall train --method quorad`"
        )
    with _usable(path):
        model = _assemble(fields, arrays)
        check_model(model)
        return model


@contextmanager
def _usable(path: object) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}: not a usable model of a site: it lacks {error}") from None
    except (ValueError, TypeError, AttributeError, OverflowError) as error:
        raise InputError(f"{path}: not a usable model of a site: {error}") from None


def _assemble(fields: dict[str, Any], arrays: Arrays) -> Model:
    def rule(name: str) -> Rule:
        prefix = f"{name}/"
        own = {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
        return rule_from_parts(fields[name] | own)

    if not 1 <= len(fields["radars"]) <= MAX_RADARS:
        raise ValueError(f"{len(fields['radars'])} radars; it must have 1 to {MAX_RADARS}")
    return Model(
        classes=tuple(fields["classes"]),
        strategy=fields["strategy"],
        radars={stated["name"]: _radar(fields, arrays, **stated) for stated in fields["radars"]},
        rule=rule("rule"),
        unquantised_rule=rule("unquantised_rule"),
        tolerance=fields["tolerance"],
        training=fields["training"],
    )


def _radar(fields: dict[str, Any], arrays: Arrays, /, name: str, **stated: Any) -> RadarModel:
    span = Span.read(arrays[f"span/{name}"]) if f"span/{name}" in arrays else None
    block, vectors = Block(arrays[f"block/{name}"].tobytes()), fields["strategy"] == "vectors"
    if "channels" in stated:
        stated["channels"] = tuple(map(int, stated["channels"]))
    layout: dict[str, Any] = {
        k: tuple(v) if isinstance(v, list) else v for k, v in stated.pop("layout", {}).items()
    }
    ReadOptions(**layout)  # refuses what no user could have given
    header = block.header
    frame = None if header.rate else (header.recipe.planes, header.framing.bins)
    return RadarModel(
        name, block, vectors, Acquisition(**stated, span=span, frame=frame, layout=layout)
    )


def check_model(model: Model) -> None:
    """Raises ValueError, with the cause, if the model's parts do not agree."""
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
    tuning = *radar.acquisition.tuning.values(), radar.acquisition.rate
    _need(
        isinstance(radar.acquisition.complex, bool)
        and all(x is None or _is_number(x) for x in tuning),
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
