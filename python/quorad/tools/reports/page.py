"""Training's evidence as one HTML page that needs nothing else."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from quorad.console.html import load_template
from quorad.console.tables import decimal, expectation, percent
from quorad.core.settings import FeatureKind
from quorad.datasets import Take
from quorad.evaluation.calibration import reliability
from quorad.evaluation.scores import claims, confusion
from quorad.evaluation.trial import Outcome
from quorad.files import OutputKind, write_atomically
from quorad.model import RadarModel
from quorad.tools.reports import figures, views
from quorad.tools.reports.evidence import Evidence
from quorad.tools.reports.forecast import Forecast

REPORT = OutputKind("a report", b"<!doctype html>\n<!-- Quorad training report -->\n")
_MOST_KINDS = 4  # of ready-made map, shown for each radar
_MANY_TILES = 150  # from here on, they are smaller and folded away
_PICTURED_SUSPECTS = 6
_LISTED_MISTAKES = 100
_PIXELS = 128


class _Tile(NamedTuple):
    pictures: list[str]  # one for each kind of map
    extent: views.Extent | None


def write_report(path: Path, forecast: Forecast, advice: Sequence[str]) -> None:
    filters = {"percent": percent, "decimal": decimal}
    template = load_template(Path(__file__).with_name("page.html"), filters)
    page = template.render(_contents(forecast), advice=advice)
    write_atomically(path, [REPORT.mark, page.encode(errors="backslashreplace")])


def _contents(forecast: Forecast) -> dict[str, Any]:
    """Gather the variables of page.html."""
    evidence, scores = forecast.evidence, forecast.scores
    model = evidence.model
    takes = views.typical_first(evidence)
    bits = sum(scores["bits"].values())
    bins = reliability(claims(evidence.gestures))
    planes = sum(min(r.block.header.recipe.planes, _MOST_KINDS) for r in model.radars.values())
    crowded = planes * len(model.classes) > _MANY_TILES
    suspects = {outcome.take for outcome in evidence.suspects}
    return {
        "evidence": evidence,
        "model": model,
        "scores": scores,
        "name": evidence.dataset.path.resolve().name,
        "expectation": expectation(scores),
        "bits": bits,
        "colour": figures.colour,
        "takes_by_person": Counter(outcome.take.person for outcome in evidence.gestures),
        "crowded": crowded,
        "tiles": {
            label: {
                name: _tile(radar, own, _PIXELS // 3 if crowded else _PIXELS)
                for name, radar in model.radars.items()
            }
            for label, own in takes.items()
        },
        "ramp": figures.ramp(),
        "decibels": views.RANGE,
        "pictured": [
            (outcome, *_comparison(evidence, outcome, takes))
            for outcome in evidence.suspects[:_PICTURED_SUSPECTS]
        ],
        "mistakes": [o for o in evidence.mistakes if o.take not in suspects],
        "listed": _LISTED_MISTAKES,
        "scatters": _scatters(evidence, list(takes.values())),
        "confusions": {
            radar: confusion(
                model.classes,
                ((o.truth, o.alone[radar]) for o in evidence.gestures if radar in o.alone),
            )
            for radar in model.radars
        },
        "bits_curve": evidence.by_bits
        and figures.bits_curve(evidence.by_bits, (bits, scores["accuracy"]), scores["unquantised"]),
        "reliability_curve": bins and figures.reliability_curve(bins),
        "settings": {name: _settings(radar) for name, radar in model.radars.items()},
        "ready_made": not any(radar.block.header.rate for radar in model.radars.values()),
    }


def _tile(radar: RadarModel, takes: Sequence[Take], pixels: int = _PIXELS) -> _Tile:
    """Draw the first of the takes that the radar saw."""
    clip = next(take.clips[radar.name] for take in takes if radar.name in take.clips)
    shades, extent = views.shades(radar, clip)
    return _Tile([figures.tile(plane, pixels) for plane in shades[:_MOST_KINDS]], extent)


def _comparison(
    evidence: Evidence, suspect: Outcome, takes: Mapping[str, Sequence[Take]]
) -> tuple[str, list[_Tile]]:
    """Pick the best radar that doubts a label, and draw its view of the take and both classes."""
    doubters = (name for name, label in suspect.alone.items() if label == suspect.verdict.label)
    name = max(doubters, key=lambda name: evidence.scores["radars"][name] or 0)
    shown = [suspect.take], takes[suspect.truth], takes[suspect.verdict.label]
    return name, [_tile(evidence.model.radars[name], own) for own in shown]


def _scatters(evidence: Evidence, by_class: Sequence[Sequence[Take]]) -> dict[str, str]:
    pictures = {}
    for radar in evidence.model.radars:
        outcomes, points = views.scatter(evidence, radar, by_class)
        if outcomes:
            classes = np.array([evidence.model.classes.index(o.truth) for o in outcomes])
            pictures[radar] = figures.scatter(points, classes)
    return pictures


def _settings(radar: RadarModel) -> dict[str, object]:
    header = radar.block.header
    recipe, framing = header.recipe, header.framing
    kind = FeatureKind(recipe.kind).name.lower()
    settings: dict[str, object] = {
        "bits": radar.bits,
        "features": f"{recipe.kernels} kernels" if recipe.kernels else kind,
        "model size": f"{len(radar.block.data) / 1000:.0f} kB",
    }
    if header.rate:
        band = views.frequencies(radar)
        settings |= {
            "working rate": f"{header.rate:.5g} Hz",
            "window": f"{framing.window} ({1000 * framing.window / header.rate:.4g} ms)",
            "hop": framing.hop,
            "Doppler band": f"{band.min():.0f} to {band.max():.0f} Hz",
            "longest motion": f"{header.detection.longest:.2f} s",
            "threshold": f"{header.detection.threshold:.3g} dB",
            "floor memory": f"{header.detection.memory:.3g} s",
        }
    return settings
