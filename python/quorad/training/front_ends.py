"""Chooses the working rate, the STFT and each radar's Doppler band."""

import functools
from collections.abc import Mapping

import numpy as np

from quorad.core.native import Doubles, Floats
from quorad.core.settings import Framing
from quorad.datasets import Map
from quorad.limits import MAX_WINDOW, MIN_WINDOW
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.detection import seconds_seen
from quorad.training.doppler import band_of, doppler_reach, window_near, working_rate
from quorad.training.features import KERNEL_COUNTS, SEARCH_TAKES, kernel_features
from quorad.training.folds import learnable
from quorad.training.lda.ridge import fit_ridge
from quorad.training.losses import clearly_better
from quorad.training.settings import TrainSettings

_PAPER_RATE = 1000
_PAPER_WINDOW = 64
_KEPT_RATE = 4000  # up to here, a given --window or --hop counts the recording's own samples
_WINDOW_SECONDS = 0.1
_LONGEST_WINDOW_SECONDS = 0.2  # a longer one would hide the pause between two gestures
_SEARCH_RADARS = 3
_REST_TAKES = 120
_AT_REST = 0.2  # of the way from a take's quietest frame to its strongest
_END = 0.03  # of a take
_SHARE_OF_TAKES = 0.35  # the other classes may be ones that go on

_STILL_SEEN = 0.6  # of the motion that the detector finds under the usual window


def choose_front_ends(
    corpora: Mapping[str, Corpus], settings: TrainSettings
) -> dict[str, FrontEnd]:
    """All radars share the rate and the STFT, so that they cut a motion alike."""
    firsts = {name: corpus.clips[0] for name, corpus in corpora.items()}
    if maps := {name: clip for name, clip in firsts.items() if isinstance(clip, Map)}:
        return {
            name: FrontEnd(0, Framing(0, 0, 0, clip.values.shape[2]), False)
            for name, clip in maps.items()
        }
    clips = [clip for corpus in corpora.values() for clip in corpus.recorded]
    reaches = {name: doppler_reach(corpus) for name, corpus in corpora.items()}
    rate = _working_rate(min(clip.rate for clip in clips), list(reaches.values()), settings)
    if settings.paper:
        window = settings.window or _PAPER_WINDOW
        front = FrontEnd(
            rate, Framing(window, settings.hop or 1, -(window // 2), window, True), False
        )
        return dict.fromkeys(corpora, front)

    def front_end(name: str, window: int, hop: int, isolate: bool) -> FrontEnd:
        band = band_of(reaches[name], rate, window, corpora[name].recorded[0].acquisition.complex)
        return FrontEnd(rate, Framing(window, hop, *band, detrend=True), isolate)

    searched = {
        name: corpora[name].sampled(SEARCH_TAKES) for name in list(corpora)[:_SEARCH_RADARS]
    }

    folds = np.concatenate([c.folds[learnable(c.folds, c.labels)] for c in searched.values()])

    best, *others = _framings(rate, min(clip.seconds for clip in clips), settings)
    isolate = any(lies_in_rest(c, front_end(name, *best, True)) for name, c in searched.items())

    @functools.cache
    def losses(framing: tuple[int, int]) -> Doubles:
        fronts = {name: front_end(name, *framing, isolate) for name in searched}
        return np.concatenate([_losses(searched[name], front) for name, front in fronts.items()])

    usual = best

    def blinds_detector(framing: tuple[int, int]) -> bool:
        """A shorter window widens the bins around 0 Hz that the detector must ignore."""
        if not isolate or framing[0] >= usual[0]:
            return False
        return any(
            seconds_seen(corpus, front_end(name, *framing, isolate))
            < _STILL_SEEN * seconds_seen(corpus, front_end(name, *usual, isolate))
            for name, corpus in searched.items()
        )

    for framing in others:
        if clearly_better(losses(framing), losses(best), folds) and not blinds_detector(framing):
            best = framing
    return {name: front_end(name, *best, isolate) for name in corpora}


def _working_rate(recorded: float, reaches: list[float], settings: TrainSettings) -> float:
    if (settings.window or settings.hop) and recorded <= _KEPT_RATE:
        return recorded
    return working_rate(recorded, reaches, _PAPER_RATE if settings.paper else 0)


def _framings(rate: float, shortest: float, settings: TrainSettings) -> list[tuple[int, int]]:
    """Windows and hops to try, the usual one first."""
    most = min(_LONGEST_WINDOW_SECONDS, shortest / 3) * rate
    usual = window_near(_WINDOW_SECONDS * rate, most)
    others = [w for w in (usual // 2, usual * 2) if MIN_WINDOW <= w <= min(most, MAX_WINDOW)]
    windows = [settings.window] if settings.window else [usual, *others]
    # A hop of a whole window suits radars that sample in bursts.
    pairs = [(window, settings.hop or window // parts) for parts in (4, 1) for window in windows]
    return list(dict.fromkeys(pairs))


def _losses(corpus: Corpus, front: FrontEnd) -> Doubles:
    features = kernel_features(corpus, front, KERNEL_COUNTS[-1], 0).extract(corpus)
    return fit_ridge(features, corpus.labels, corpus.classes, corpus.folds).losses


def lies_in_rest(corpus: Corpus, front: FrontEnd) -> bool:
    clips = corpus.sampled(max(_REST_TAKES, 2 * corpus.classes)).recorded
    resting = [_rests(corpus.spectrogram(clip, front)) for clip in clips]
    return bool(np.mean(resting) >= _SHARE_OF_TAKES)


def _rests(frames: Floats) -> bool:
    # Hum and fans are in every frame, and would hide the rise.
    levels = np.maximum(frames - 2 * np.quantile(frames, 0.2, 0), 0).sum(1)
    levels -= levels.min()
    end = max(round(_END * len(levels)), 1)
    return bool(max(levels[:end].mean(), levels[-end:].mean()) < _AT_REST * levels.max())
