"""Takes as a radar's model sees them: as maps, and as points after its LDA."""

import functools
from collections.abc import Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np

from quorad.core.extractor import Extractor
from quorad.core.native import Doubles, Floats
from quorad.core.settings import FeatureKind, Recipe
from quorad.datasets import Clip, Map, Take
from quorad.evaluation.trial import Outcome
from quorad.model import RadarModel
from quorad.tools.reports.evidence import Evidence

RANGE = 40  # dB, from a map's peak to black
_ANCHORS = 32  # takes, or one of each class if that is more


class Extent(NamedTuple):
    """What a spectrogram's axes span."""

    seconds: float
    lowest: float  # Hz
    highest: float


def typical_first(evidence: Evidence) -> dict[str, list[Take]]:
    """Each class's takes, with the most confidently recognised at the front."""
    merit = {o.take: o.verdict.confidence for o in evidence.gestures if o.verdict.label == o.truth}
    takes: dict[str, list[Take]] = {name: [] for name in evidence.model.classes}
    for take in sorted(evidence.dataset.takes, key=lambda take: -merit.get(take, 0)):
        if take.label in takes:
            takes[take.label].append(take)
    return takes


def frequencies(radar: RadarModel) -> Doubles:
    """The frequencies, in Hz, of the bins that the radar uses, in its own order."""
    header = radar.block.header
    bins = header.framing.first_bin + np.arange(header.framing.bins)
    hertz = np.fft.fftfreq(header.framing.window, 1 / header.rate).take(bins, mode="wrap")
    return np.asarray(hertz if radar.acquisition.complex else np.abs(hertz))


def shades(radar: RadarModel, clip: Clip) -> tuple[list[Floats], Extent | None]:
    """Turn a clip into an image [time, bin], from 0 to 1, for each kind of map.

    The extent is None for ready-made maps, which have no units.
    """
    if isinstance(clip, Map):
        return [_stretched(plane) for plane in clip.values], None
    header, band = radar.block.header, frequencies(radar)
    iq = radar.samples_of(clip)
    extractor = Extractor(header.framing, Recipe(FeatureKind.MAP, 1, False, 1, 1), len(iq))
    magnitudes = extractor.map(iq)[0][:, np.argsort(band)]
    return [_decibels(magnitudes)], Extent(len(iq) / header.rate, band.min(), band.max())


def _decibels(magnitudes: Floats) -> Floats:
    shares = np.maximum(magnitudes / (magnitudes.max() or 1), 10 ** (-RANGE / 20))
    return np.asarray(1 + 20 * np.log10(shares) / RANGE)


def _stretched(values: Floats) -> Floats:
    if values.min() >= 0:  # magnitudes, and not yet logarithms
        values = _decibels(values)
    return np.asarray((values - values.min()) / (np.ptp(values) or 1))


def scatter(
    evidence: Evidence, radar: str, by_class: Sequence[Sequence[Take]]
) -> tuple[list[Outcome], Doubles]:
    """Place the left-out takes along the two principal axes of a radar's LDA, or its only one.

    Each fold's LDA has its own axes. They are aligned with the final model's by takes that both
    were trained on, so no take that was left out has a say in where it lands.
    """
    final = functools.cache(lambda take: evidence.model.radar(radar).vote(take.clips[radar]).vector)
    in_turn = [t for t in chain(*zip_longest(*by_class)) if t and radar in t.clips]
    shown: list[Outcome] = []
    places = []
    for trial in evidence.trials:
        if seen := [o for o in evidence.gestures if o.trial is trial and radar in o.alone]:
            model, held = trial.model, {take: row for row, take in enumerate(trial.takes)}
            taught = (t for t in in_turn if t not in held and t.label in model.classes)
            anchors = list(islice(taught, max(_ANCHORS, len(by_class))))
            own = np.array([model.radar(radar).vote(take.clips[radar]).vector for take in anchors])
            vectors = trial.votes.vectors[[held[o.take] for o in seen], trial.only(radar).argmax()]
            places.append(_aligned(vectors, own, np.array([final(take) for take in anchors])))
            shown += seen
    if not shown:
        return [], np.zeros((0, 2))
    points = np.concatenate(places)
    points -= points.mean(0)
    _, _, principal_axes = np.linalg.svd(points, full_matrices=False)
    return shown, points @ principal_axes[:2].T


def _aligned(points: Doubles, source: Doubles, target: Doubles) -> Doubles:
    """Apply to `points` the Procrustes fit (shift, rotation, scale) of `source` to `target`."""
    centred = source - source.mean(0)
    left, lengths, right = np.linalg.svd(centred.T @ target, full_matrices=False)
    scale = lengths.sum() / (np.square(centred).sum() or 1)
    return np.asarray(scale * (points - source.mean(0)) @ left @ right + target.mean(0))
