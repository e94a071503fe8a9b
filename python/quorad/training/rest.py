"""Whether the takes are motions with rest around them, or slices of something that goes on."""

import numpy as np

from quorad.core.native import Floats
from quorad.training.corpus import Corpus, FrontEnd

_TAKES = 120
_AT_REST = 0.2  # of the way from a take's quietest frame to its strongest
_END = 0.03  # of a take
_SHARE_OF_TAKES = 0.35  # the other classes may be ones that go on


def lies_in_rest(corpus: Corpus, front: FrontEnd) -> bool:
    clips = corpus.sampled(max(_TAKES, 2 * corpus.classes)).recorded
    resting = [_rests(corpus.spectrogram(clip, front)) for clip in clips]
    return bool(np.mean(resting) >= _SHARE_OF_TAKES)


def _rests(frames: Floats) -> bool:
    # Hum and fans are in every frame, and would hide the rise.
    levels = np.maximum(frames - 2 * np.quantile(frames, 0.2, 0), 0).sum(1)
    levels -= levels.min()
    end = max(round(_END * len(levels)), 1)
    return bool(max(levels[:end].mean(), levels[-end:].mean()) < _AT_REST * levels.max())
