"""The default method, and its features alone, as scikit-learn estimators."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted

from quorad.acquisition import check_frames
from quorad.core.native import Doubles, Floats, as_whole
from quorad.datasets import Dataset, Take
from quorad.datasets.in_memory import as_takes_array, as_texts, relabelled
from quorad.errors import InputError
from quorad.evaluation.trial import Trial, bit_budgets, cast_on_array, cast_votes, truth_in
from quorad.limits import MAX_BITS, MAX_RADARS, UNKNOWN
from quorad.model import Model
from quorad.training.budget import Budget
from quorad.training.corpus import Corpus
from quorad.training.features import view_features
from quorad.training.front_ends import choose_front_ends
from quorad.training.pipeline import train
from quorad.training.settings import TrainSettings


class _OfTakes(BaseEstimator):  # type: ignore[misc]
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False  # a few columns are no signal
        tags.input_tags.three_d_array = True
        return tags


class Classifier(ClassifierMixin, _OfTakes):  # type: ignore[misc]
    """What `quorad train` fits: each radar's features and LDA, the votes, and their fusion.

    X is samples [take, (radar,) sample] at `rate`, maps [take, radar, (kind,) time, bin], or a
    `Dataset` or a list of its takes. `bits` are shared among the radars; by default each gets 8.
    """

    def __init__(self, rate: float | None = None, bits: int | None = None) -> None:
        self.rate = rate
        self.bits = bits

    @classmethod
    def from_model(cls, model: Model, rate: float | None = None) -> Self:
        """Wraps a trained model, such as a site's, as a fitted classifier."""
        fitted = cls(rate)
        fitted.model_, fitted.classes_ = model, np.unique(model.classes)
        fitted._names = fitted.classes_.tolist()
        return fitted

    def fit(self, X: Any, y: ArrayLike | None = None, groups: ArrayLike | None = None) -> Self:
        """Trains on X. `groups` are the people; a take labelled "unknown" is one to ignore."""
        bits = self.bits
        bits = None if bits is None else as_whole("bits", bits, 1, MAX_BITS * MAX_RADARS)
        dataset = _labelled(X, y, groups, self.rate)
        labels = dataset.labels if y is None else np.ravel(y)
        if type_of_target(labels) not in ("binary", "multiclass"):
            raise InputError("Unknown label type: y must name classes, not hold measurements")
        classes, firsts = np.unique(labels, return_index=True)
        names = dataset.labels[firsts]
        if len(set(names)) < len(names):
            raise InputError("two labels differ only in letter case or spaces; spell them alike")
        self.model_ = train(dataset, TrainSettings(bits=bits))
        self.classes_, self._names = classes[names != UNKNOWN], names[names != UNKNOWN].tolist()
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """The site's decisions. A motion that it rejects is "unknown", or -1 among numbers."""
        trial = self._trial(X)
        winners, _ = self.model_.rule.decide(trial.sent)
        labels = self.classes_[np.argsort(self._columns())]
        if labels.dtype.kind in "USO":
            return np.append(labels, UNKNOWN)[winners]
        return np.append(labels, min(-1, int(labels.min()) - 1))[winners]

    def predict_proba(self, X: Any) -> Doubles:
        """The fused quantised votes, [take, class]; even if no radar knew the motion."""
        polls = self._trial(X).sent
        return self.model_.rule.probabilities(polls)[:, self._columns()]

    def radar_proba(self, X: Any) -> Doubles:
        """Each radar's unquantised vote, [take, radar, class]; 0 if it lacks the take."""
        return self._trial(X).votes.probabilities[..., self._columns()]

    def sweep_bits(
        self, X: Any, y: ArrayLike, bits: Iterable[int] | None = None
    ) -> dict[int, float]:
        """The accuracy on each total of bits, shared evenly, with nothing fitted again."""
        trial = self._trial(X, y)
        totals = bit_budgets(self.model_) if bits is None else bits
        return {total: trial.right_on(total) / trial.trained_takes for total in totals}

    def sweep_losses(
        self, X: Any, y: ArrayLike, shares: Iterable[float] = (0, 0.1, 0.3, 0.5)
    ) -> dict[float, float]:
        """The accuracy when each vote is lost with each of those probabilities."""
        trial = self._trial(X, y)
        return {share: trial.right_losing(share) / trial.trained_takes for share in shares}

    def _columns(self) -> list[int]:
        """The model's number for each of `classes_`."""
        return [self.model_.classes.index(name) for name in self._names]

    def _trial(self, X: Any, y: ArrayLike | None = None) -> Trial:
        check_is_fitted(self)
        if takes := _takes_in(X, self.rate):
            votes = cast_votes(self.model_, takes)
        else:
            votes = cast_on_array(self.model_, as_takes_array(X, self.rate), self.rate)
        if not votes.voted.any():
            raise InputError(f"X has none of the model's radars, {', '.join(self.model_.radars)}")
        labels = [] if y is None else as_texts("y", y, len(votes.voted))
        truths = {label: truth_in(self.model_, label) for label in set(labels)}
        if labels and set(truths.values()) == {UNKNOWN}:
            raise InputError(f"y has none of the classes, {', '.join(self.model_.classes)}")
        return Trial(self.model_, takes, [truths[label] for label in labels], votes)


class Features(TransformerMixin, _OfTakes):  # type: ignore[misc]
    """One radar's features, as `Classifier` makes them for a lone radar. It sees no label.

    X is samples [take, sample] at `rate`, maps [take, (kind,) time, bin], or one radar's takes.
    """

    def __init__(self, rate: float | None = None) -> None:
        self.rate = rate

    def fit(self, X: Any, y: None = None) -> Self:
        takes = self._takes(X) or _unlabelled(self._array(X), self.rate)
        corpus = _corpus(takes)
        [front] = choose_front_ends({"": corpus}, TrainSettings()).values()
        self.bank_, _ = view_features(corpus, front, Budget(None, 2, 2).kernels, seed=0)
        self.acquisition_ = corpus.clips[0].acquisition
        return self

    def transform(self, X: Any) -> Floats:
        """Each take's scaled features, as [take, feature]."""
        check_is_fitted(self)
        bank = self.bank_
        if takes := self._takes(X):
            self._check(corpus := _corpus(takes))
            return bank.of_corpus(corpus)
        values = self._array(X)
        self._check(_corpus(_unlabelled(values[:1], self.rate)))
        return bank.of_array(values[:, 0], self.rate)

    def _check(self, corpus: Corpus) -> None:
        fitted = self.acquisition_
        for given in {clip.acquisition for clip in corpus.clips}:
            if given.form != fitted.form:
                raise InputError(f"X holds {given.form}, but it was fitted on {fitted.form}")
            if given.frame:
                check_frames("X", given, fitted, "it was fitted on")

    def _takes(self, X: Any) -> Sequence[Take]:
        return _takes_in([[take] for take in X] if _is_ragged(X) else X, self.rate)

    def _array(self, X: Any) -> NDArray[Any]:
        values = np.asarray(X)
        if self.rate and values.ndim == 3:
            raise InputError(f"X is {values.shape}; give one radar's samples, such as X[:, 0]")
        return as_takes_array(values[:, None] if values.ndim > 2 else values, self.rate)


def _is_ragged(X: Any) -> bool:
    listed = isinstance(X, list | tuple) or getattr(X, "dtype", None) == np.dtype(object)
    return listed and len({np.shape(take) for take in X}) > 1


def _takes_in(X: Any, rate: float | None) -> Sequence[Take]:
    """The takes in X; none if X is one regular array, which goes through the core whole."""
    if isinstance(X, Dataset):
        return X.takes
    if isinstance(X, list | tuple) and X and isinstance(X[0], Take):
        return X
    return _unlabelled(X, rate) if _is_ragged(X) else ()


def _unlabelled(X: Any, rate: float | None) -> Sequence[Take]:
    return Dataset.from_arrays(X, [UNKNOWN] * len(X), rate).takes


def _labelled(X: Any, y: ArrayLike | None, groups: ArrayLike | None, rate: float | None) -> Dataset:
    if isinstance(X, list | tuple) and X and isinstance(X[0], Take):
        radars = dict.fromkeys(radar for take in X for radar in take.clips)
        X = Dataset(Path("X"), (), tuple(radars), tuple(X))
    if isinstance(X, Dataset):
        return relabelled(X, y, groups)
    if y is None:
        raise InputError("Classifier requires y to be passed, but the target y is None")
    return Dataset.from_arrays(X, y, rate, people=groups)


def _corpus(takes: Sequence[Take]) -> Corpus:
    if any(len(take.clips) != 1 for take in takes):
        raise InputError("Features takes one radar's part of each take")
    clips = [clip for take in takes for clip in take.clips.values()]
    return Corpus(clips, np.arange(len(clips)), {})
