"""Chooses the working rate, the STFT and each radar's Doppler band, without any label."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from quorad.core.native import Floats
from quorad.core.settings import Framing
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.doppler import band_of, cleaning_for, doppler_reach, window_near, working_rate
from quorad.training.settings import TrainSettings

_PAPER_RATE = 1000
_PAPER_WINDOW = 64
_KEPT_RATE = 4000  # up to here, a given --window or --hop counts the recording's own samples
# The rest are judgements, checked as a whole by `python -m bench.accuracy`.
_WINDOW_SECONDS = 0.1
_LONGEST_WINDOW_SECONDS = 0.2  # a longer one would hide the pause between two gestures
_REST_TAKES = 120  # in which rest is sought
_AT_REST = 0.2  # of the way from a take's quietest frame to its strongest
_ONE_LENGTH = 0.05  # deviation over mean, under which the takes count as one length
_END = 0.03  # of a take, at each end, that must be at rest
_SHARE_OF_TAKES = 0.35  # that must show rest; the other classes may be ones that go on


def choose_front_ends(
    corpora: Mapping[str, Corpus], settings: TrainSettings
) -> dict[str, FrontEnd]:
    recorded = {name: corpus for name, corpus in corpora.items() if corpus.recorded}
    fronts = _of_samples(recorded, settings) if recorded else {}
    return {name: fronts.get(name) or _of_maps(own, settings) for name, own in corpora.items()}


def _of_maps(corpus: Corpus, settings: TrainSettings) -> FrontEnd:
    planes, _, bins = corpus.maps[0].values.shape
    streams = not settings.paper and all(clip.seconds for clip in corpus.maps)
    rate = corpus.maps[0].acquisition.rate if streams else 0
    return FrontEnd(0, Framing(0, 0, 0, bins), streams, planes=planes, frame_rate=rate)


def _of_samples(corpora: Mapping[str, Corpus], settings: TrainSettings) -> dict[str, FrontEnd]:
    """Chooses the CW radars' front ends. All share a rate and an STFT, to cut motions alike."""
    clips = [clip for corpus in corpora.values() for clip in corpus.recorded]
    cleanings = {name: 0 if settings.paper else cleaning_for(own) for name, own in corpora.items()}
    reaches = {name: doppler_reach(corpus, cleanings[name]) for name, corpus in corpora.items()}
    rate = _working_rate(min(clip.rate for clip in clips), list(reaches.values()), settings)
    if settings.paper:
        window = settings.window or _PAPER_WINDOW
        front = FrontEnd(
            rate, Framing(window, settings.hop or 1, -(window // 2), window, True), False
        )
        return dict.fromkeys(corpora, front)

    longest = min(_LONGEST_WINDOW_SECONDS, min(clip.seconds for clip in clips) / 3)
    window = settings.window or window_near(_WINDOW_SECONDS * rate, longest * rate)
    fronts = {}
    for name, corpus in corpora.items():
        band = band_of(reaches[name], rate, window, corpus.clips[0].acquisition.complex)
        framing = Framing(window, settings.hop or window // 4, *band, detrend=True)
        fronts[name] = FrontEnd(rate, framing, True, cleanings[name])
    # Takes of one length with no rest are slices of something that goes on, such as walking.
    lengths = np.array([clip.seconds for clip in clips])
    isolate = bool(lengths.std() >= _ONE_LENGTH * lengths.mean()) or lie_in_rest(corpora, fronts)
    return {name: replace(front, isolate=isolate) for name, front in fronts.items()}


def _working_rate(recorded: float, reaches: list[float], settings: TrainSettings) -> float:
    if (settings.window or settings.hop) and recorded <= _KEPT_RATE:
        return recorded
    return working_rate(recorded, reaches, _PAPER_RATE if settings.paper else 0)


def lie_in_rest(corpora: Mapping[str, Corpus], fronts: Mapping[str, FrontEnd]) -> bool:
    """Whether some radar shows rest before and after the motions."""

    def share(corpus: Corpus, front: FrontEnd) -> float:
        clips = corpus.sampled(_REST_TAKES).recorded
        return float(np.mean([_rests(corpus.spectrogram(clip, front)) for clip in clips]))

    return any(share(corpora[name], front) >= _SHARE_OF_TAKES for name, front in fronts.items())


def _rests(frames: Floats) -> bool:
    """Whether a spectrogram begins and ends near its noise floor."""
    # Hum and fans are in every frame, and would hide the rise.
    levels = np.maximum(frames - 2 * np.quantile(frames, 0.2, 0), 0).sum(1)
    levels -= levels.min()
    end = max(round(_END * len(levels)), 1)
    return bool(max(levels[:end].mean(), levels[-end:].mean()) < _AT_REST * levels.max())
