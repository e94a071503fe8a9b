"""From a data set to a model, and to its score on people that it never saw."""

import copy
import statistics
from collections.abc import Callable, Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
from joblib import Parallel, cpu_count, delayed
from threadpoolctl import threadpool_limits

from quorad.acquisition import Acquisition
from quorad.datasets import Clip, Dataset, Map, Samples
from quorad.errors import InputError
from quorad.evaluation.trial import Outcome, Trial, cast_votes
from quorad.limits import UNKNOWN
from quorad.model import Model, RadarModel
from quorad.training.budget import Budget
from quorad.training.checks import check_trainable
from quorad.training.corpus import Corpus
from quorad.training.detection import DetectorFit, fit_detectors
from quorad.training.folds import (
    NEVER_LEFT_OUT,
    fold_of_background,
    learnable,
    person_weights,
    take_folds,
)
from quorad.training.frame_streams import FrameStreams
from quorad.training.front_ends import choose_front_ends
from quorad.training.fusion import fit_fusion, with_quorums
from quorad.training.long_recordings import excerpts
from quorad.training.novelty import Holdout
from quorad.training.panel import Panel
from quorad.training.radar_fit import RadarFit, RadarTrainer
from quorad.training.settings import TrainSettings
from quorad.training.splits import RadarSplit, Split, label_numbers, split_of

Progress = Callable[[str], None]

_MOST_THREADS = 4  # each holds one radar's features


def train(
    dataset: Dataset, settings: TrainSettings | None = None, progress: Progress | None = None
) -> Model:
    return Trainer(dataset, settings or TrainSettings(), progress).fit()


class Trainer:
    """Makes each take's features once, and fits the model and those of its folds together.

    The front end, the kernels and the features' scales see all takes, but no label.
    """

    def __init__(
        self, dataset: Dataset, settings: TrainSettings, progress: Progress | None = None
    ) -> None:
        check_trainable(dataset, settings)
        self.dataset, self.settings = dataset, settings
        self._progress = progress or (lambda step: None)
        self._cache: dict[Any, Any] = {}
        self._labels = label_numbers(dataset.takes, (*dataset.classes, UNKNOWN))
        scorable = np.array([not take.model_labelled for take in dataset.takes])
        self.folds = np.full(len(scorable), NEVER_LEFT_OUT)
        self.folds[scorable], self.left_out = take_folds(
            dataset.scorable().takes, self._labels[scorable]
        )
        whole = split_of(dataset, np.ones(len(self.folds), bool), settings.spare)
        assert whole
        self._whole = whole

    def without_size_limit(self) -> "Trainer":
        """A trainer with no `max_model_kb` that shares this one's cache and folds."""
        other = copy.copy(self)
        other.settings = replace(self.settings, max_model_kb=None)
        other._progress = lambda step: self._progress(f"{step}, with no limit on size")
        return other

    def fit(self) -> Model:
        return next(self._models([self._whole]))

    def fit_and_validate(self) -> tuple[Model, list[Outcome]]:
        """Returns the model, and each take's outcome under a model fitted without its fold.

        A class that the other folds cannot teach counts as wrong. A fold that leaves fewer than two
        classes to teach is not scored, nor is any if no class occurs in two folds.
        """
        dataset, labels = self.dataset, self._labels
        tried = (labels < len(dataset.classes)) & (self.folds != NEVER_LEFT_OUT)
        scorable = learnable(self.folds, labels)[tried].any()
        splits = {
            fold: split
            for fold in (np.setdiff1d(self.folds, NEVER_LEFT_OUT) if scorable else ())
            if (split := split_of(dataset, self.folds != fold, self.settings.spare))
        }
        models = self._models([self._whole, *splits.values()])
        model, outcomes = next(models), []
        for number, fold in enumerate(splits, 1):
            self._progress(f"Validating, by {self.left_out}: {number} of {len(splits)}")
            own, takes = next(models), dataset.subset(np.flatnonzero(self.folds == fold)).takes
            truths = [take.label for take in takes]
            outcomes += Trial(own, takes, truths, cast_votes(own, takes)).outcomes()
        return model, outcomes

    def _models(self, splits: list[Split]) -> Iterator[Model]:
        self._progress("Training")
        settings = self.settings
        # Settings that differ only in fusion share the radars' fits.
        key = settings.paper, settings.window, settings.hop, settings.max_model_kb, *splits
        if self._cache.get(RadarFit, [None])[0] != key:
            self._cache[RadarFit] = key, *self._fit_radars(splits)
        _, fits, detectors = self._cache[RadarFit]
        for split in splits:
            with threadpool_limits(1):
                model = self._fit_site(
                    split, [fits[name][split] for name in split.radars], detectors
                )
            yield model

    def _fit_radars(
        self, splits: list[Split]
    ) -> tuple[dict[str, dict[Split, RadarFit]], DetectorFit]:
        whole, settings = self._whole, self.settings
        corpora = self._corpora(whole.centres)
        fronts = choose_front_ends(corpora, settings)
        streams = {
            name: FrameStreams.of(self.dataset, name, corpora[name], front, self.folds)
            for name, front in fronts.items()
            if front.frame_rate
        }
        fronts |= {
            name: replace(own.front, spots=own.needs_spotting) for name, own in streams.items()
        }
        # Fusion takes votes on whole motions or on windows, so all radars slide or none does.
        if len(streams) == len(fronts) and all(own.needs_sliding for own in streams.values()):
            fronts = {
                name: replace(own, isolate=False, slides=True) for name, own in fronts.items()
            }
        imitates = any(front.imitates for front in fronts.values())
        if len(whole.classes) == 1 and not imitates:
            raise InputError(
                f"{self.dataset.path}: ready-made maps, and slices of a motion that goes on, "
                "need two classes or more"
            )
        centres = max(whole.centres, len(whole.classes) + imitates)
        budget = Budget(settings.max_model_kb, len(whole.classes), centres, len(corpora))

        recordings = {
            name: excerpts(
                self.dataset.sessions if front.isolate and front.rate else (), name, front
            )
            for name, front in fronts.items()
        }
        left_out_with = fold_of_background(self.dataset, self.folds)

        def fit(seed: int, name: str) -> dict[Split, RadarFit]:
            rows, own = corpora[name].rows, [split for split in splits if name in split.radars]
            weights = person_weights([self.dataset.takes[row] for row in rows], whole.centres)
            alike = [
                n for n, its in fronts.items() if its.rate and its.cleaning == fronts[name].cleaning
            ]
            radar = RadarTrainer(
                corpora[name],
                [corpora[other] for other in alike if other != name],
                fronts[name],
                {self.dataset.takes[row]: number for number, row in enumerate(rows)},
                {s: int((self.folds[rows] == fold).argmax()) for s, fold in left_out_with.items()},
                whole.labels[rows],
                weights,
                self.folds[rows],
                self._holdout(name),
                recordings[name],
                streams.get(name),
                budget,
                seed,
            )
            radar_splits = [RadarSplit.of(split, rows) for split in own]
            return dict(zip(own, radar.fit(radar_splits, settings.paper), strict=True))

        for name, corpus in corpora.items():
            corpus.frames(fronts[name])  # reads the takes on one thread, as radars may share a file
        threads = Parallel(min(len(corpora), cpu_count(), _MOST_THREADS), require="sharedmem")
        # BLAS threads spin while they wait, which makes these small products crawl on a busy core.
        with threadpool_limits(1):
            fits = threads(delayed(fit)(*job) for job in enumerate(corpora))
        detectors = fit_detectors(
            self._corpora(len(whole.classes)), fronts, settings.paper, recordings, streams
        )
        return dict(zip(corpora, fits, strict=True)), detectors

    def _holdout(self, radar: str) -> Holdout:
        own = [take.model_labelled for take in self.dataset.takes if radar in take.clips]
        if all(own):
            return Holdout.CLEAR_MOTIONS
        return Holdout.NEW_PEOPLE if self.left_out == "person" else Holdout.THE_SAME_PEOPLE

    def _fit_site(self, split: Split, fits: list[RadarFit], detectors: DetectorFit) -> Model:
        settings, classes = self.settings, len(split.classes)
        if len(fits) == 1:
            fits = [fits[0].without_doubt()]
        panel = Panel(fits, split.labels, split.folds, classes)
        fusion = fit_fusion(panel, settings)
        rule, unquantised_rule = fusion.rule, fusion.unquantised_rule
        if settings.spare:
            in_streams = all(fit.features.front.isolate for fit in fits)
            rule = with_quorums(rule, fusion.polls, panel.labels, panel.folds, in_streams)
            unquantised_rule = with_quorums(
                unquantised_rule, fusion.unquantised_polls, panel.labels, panel.folds, in_streams
            )
        radars = {
            name: RadarModel(
                name,
                fit.block(detectors.detections[name], classes, bits, fusion.softness),
                settings.strategy == "vectors",
                _usual_acquisition([self.dataset.takes[row].clips[name] for row in fit.rows]),
            )
            for name, fit, bits in zip(split.radars, fits, fusion.bits, strict=True)
        }
        usual = dict(zip(radars, panel.habits(), strict=True))
        for name in radars.keys() & detectors.echoes:
            usual[name]["echo"] = detectors.echoes[name]
        return Model(
            classes=split.classes,
            strategy=settings.strategy,
            radars=radars,
            rule=rule,
            unquantised_rule=unquantised_rule,
            tolerance=detectors.tolerance,
            training={
                "settings": asdict(settings),
                "separability": dict(zip(radars, panel.separability.tolist(), strict=True)),
                "usual": usual,
                "taught": [name for name in radars if self._holdout(name) == Holdout.CLEAR_MOTIONS],
                "ridge": {name: fit.lda.ridge for name, fit in zip(radars, fits, strict=True)},
            },
        )

    def _corpora(self, labels: int) -> dict[str, Corpus]:
        """Each radar's takes whose label number is below `labels`."""
        takes, corpora = self.dataset.takes, {}
        for radar in self.dataset.radars:
            rows = [
                n
                for n, take in enumerate(takes)
                if radar in take.clips and self._labels[n] < labels
            ]
            corpora[radar] = Corpus(
                [takes[n].clips[radar] for n in rows], np.array(rows), self._cache
            )
        return corpora


def _usual_acquisition(clips: list[Clip]) -> Acquisition:
    """The first take's, with the median of each carrier and gain that the takes state."""
    if isinstance(clips[0], Map):
        return clips[0].acquisition
    tunings = [clip.acquisition.tuning for clip in clips if isinstance(clip, Samples)]
    medians: dict[str, Any] = {}
    for key in tunings[0] if tunings else ():
        stated = [float(value) for tuning in tunings if (value := tuning[key]) is not None]
        medians[key] = statistics.median_low(stated) if stated else None
    return replace(clips[0].acquisition, rate=0, **medians)
