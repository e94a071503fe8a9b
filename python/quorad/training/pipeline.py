"""From a data set to a model, and to its score on people that it never saw."""

import copy
import statistics
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from quorad.acquisition import Acquisition
from quorad.datasets import Clip, Dataset
from quorad.evaluation.trial import Outcome, Trial, cast_votes
from quorad.limits import UNKNOWN
from quorad.model import Model, RadarModel
from quorad.model.rules import Labels
from quorad.training.checks import FEWEST_TAKES, check_trainable, is_silent
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.detection import fit_detectors
from quorad.training.folds import learnable, share_rare_classes, take_folds
from quorad.training.front_ends import choose_front_ends
from quorad.training.fusion import fit_fusion, with_quorums
from quorad.training.panel import Panel
from quorad.training.radar_fit import RadarFit, fit_radar
from quorad.training.settings import TrainSettings

Progress = Callable[[str], None]

_MOST_THREADS = 4  # each holds one radar's features


def train(
    dataset: Dataset, settings: TrainSettings | None = None, progress: Progress | None = None
) -> Model:
    return Trainer(dataset, settings or TrainSettings(), progress).fit()


class Trainer:
    def __init__(
        self, dataset: Dataset, settings: TrainSettings, progress: Progress | None = None
    ) -> None:
        check_trainable(dataset, settings)
        self.dataset, self.settings = dataset, settings
        self._progress = progress or (lambda step: None)
        self._cache: dict[Any, Any] = {}
        self.folds, self.left_out = take_folds(dataset.takes, _labels(dataset))

    def fit(self) -> Model:
        self._progress("Training on all takes")
        return self._fit(self.dataset)

    def without_size_limit(self) -> "Trainer":
        """Shares what has been read, and the folds."""
        other = copy.copy(self)
        other.settings = replace(self.settings, max_model_kb=None)
        other._progress = lambda step: self._progress(f"{step}, with no limit on size")
        return other

    def validate(self) -> list[Outcome]:
        """Each take judged by a model that was chosen and fitted without its fold.

        A class that the other folds cannot teach counts as wrong. A fold that leaves fewer than two
        classes to teach is not scored, nor is any if no class occurs in two folds.
        """
        labels = _labels(self.dataset)
        if not learnable(self.folds, labels)[labels < len(self.dataset.classes)].any():
            return []
        outcomes: list[Outcome] = []
        folds = np.unique(self.folds)
        for number, fold in enumerate(folds, 1):
            self._progress(f"Validating, by {self.left_out}: {number} of {len(folds)}")
            rest = _teachable(self.dataset.subset(np.flatnonzero(self.folds != fold)))
            if len(rest.classes) >= 2:
                model = self._fit(rest)
                takes = self.dataset.subset(np.flatnonzero(self.folds == fold)).takes
                truths = [take.label for take in takes]
                outcomes += Trial(model, takes, truths, cast_votes(model, takes)).outcomes()
        return outcomes

    def _fit(self, dataset: Dataset) -> Model:
        # BLAS threads spin while they wait, which makes these small products crawl on a busy core.
        with threadpool_limits(1):
            return self._fit_site(dataset)

    def _fit_radars(
        self, corpora: dict[str, Corpus], fronts: dict[str, FrontEnd], classes: int
    ) -> list[RadarFit]:
        for name, corpus in corpora.items():
            corpus.frames(fronts[name])  # reads the takes on one thread, as radars may share a file
        threads = Parallel(min(len(corpora), cpu_count(), _MOST_THREADS), require="sharedmem")
        return list(
            threads(
                delayed(fit_radar)(corpus, fronts[name], classes, self.settings, seed)
                for seed, (name, corpus) in enumerate(corpora.items())
            )
        )

    def _fit_site(self, dataset: Dataset) -> Model:
        settings, classes = self.settings, len(dataset.classes)
        labels = _labels(dataset)
        folds, _ = take_folds(dataset.takes, labels)
        corpora = self._corpora(dataset, labels, folds)
        fronts = choose_front_ends(corpora, settings)
        fits = self._fit_radars(corpora, fronts, classes)
        if len(fits) == 1:
            fits = [fits[0].without_doubt()]
        detectors = fit_detectors(corpora, fronts, classes, settings.paper)
        panel = Panel(fits, labels, folds, classes)
        fusion = fit_fusion(panel, settings)
        rule, unquantised_rule = fusion.rule, fusion.unquantised_rule
        if settings.spare:
            rule = with_quorums(rule, fusion.polls, panel.labels, panel.folds)
            unquantised_rule = with_quorums(
                unquantised_rule, fusion.unquantised_polls, panel.labels, panel.folds
            )
        radars = {
            name: RadarModel(
                name,
                fit.block(detectors.detections[name], classes, bits, fusion.softness),
                settings.strategy == "vectors",
                _usual_acquisition(fit.corpus.clips),
            )
            for name, fit, bits in zip(corpora, fits, fusion.bits, strict=True)
        }
        usual = dict(zip(corpora, panel.habits(), strict=True))
        for name, echo in detectors.echoes.items():
            usual[name]["echo"] = echo
        return Model(
            classes=dataset.classes,
            strategy=settings.strategy,
            radars=radars,
            rule=rule,
            unquantised_rule=unquantised_rule,
            tolerance=detectors.tolerance,
            training={
                "settings": asdict(settings),
                "separability": dict(zip(corpora, panel.separability.tolist(), strict=True)),
                "usual": usual,
                "ridge": {name: fit.lda.ridge for name, fit in zip(corpora, fits, strict=True)},
            },
        )

    def _corpora(self, dataset: Dataset, labels: Labels, folds: Labels) -> dict[str, Corpus]:
        seen = np.array(
            [[radar in take.clips for take in dataset.takes] for radar in dataset.radars]
        )
        classes = len(dataset.classes)
        # Takes labelled unknown become one more class, if every radar has enough of them.
        if self.settings.spare and (seen & (labels == classes)).sum(1).min() >= FEWEST_TAKES:
            classes += 1
        corpora = {}
        for radar, present in zip(dataset.radars, seen, strict=True):
            rows = np.flatnonzero(present & (labels < classes))
            clips = [dataset.takes[row].clips[radar] for row in rows]
            own_folds = share_rare_classes(folds[rows], labels[rows])
            corpora[radar] = Corpus(clips, rows, labels[rows], own_folds, classes, self._cache)
        return corpora


def _labels(dataset: Dataset) -> Labels:
    """Unknown comes after the classes."""
    number = {name: index for index, name in enumerate([*dataset.classes, UNKNOWN])}
    return np.array([number[take.label] for take in dataset.takes], np.intp)


def _teachable(dataset: Dataset) -> Dataset:
    """Without the classes that have too few takes, and the radars that lack some of the others or
    are silent."""
    totals = Counter(take.label for take in dataset.takes)
    counts = Counter((take.label, radar) for take in dataset.takes for radar in take.clips)
    classes = tuple(name for name in dataset.classes if totals[name] >= FEWEST_TAKES)
    takes = tuple(take for take in dataset.takes if take.label in (*classes, UNKNOWN))
    rest = replace(dataset, takes=takes)
    radars = tuple(
        radar
        for radar in dataset.radars
        if all(counts[c, radar] >= FEWEST_TAKES for c in classes) and not is_silent(rest, radar)
    )
    return replace(rest, classes=classes if radars else (), radars=radars)


def _usual_acquisition(clips: list[Clip]) -> Acquisition:
    """The first take's, with the median of each carrier and gain that the takes state."""
    first = replace(clips[0].acquisition, rate=0)
    medians: dict[str, Any] = {}
    for key in first.tuning:
        values = (clip.acquisition.tuning[key] for clip in clips)
        stated = [float(value) for value in values if value is not None]
        medians[key] = statistics.median_low(stated) if stated else None
    return replace(first, **medians)
