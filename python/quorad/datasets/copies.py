"""Finds takes that hold the same values under different names."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

from numpy.typing import NDArray

from quorad.datasets.clips import Clip, Map
from quorad.datasets.dataset import Take

_GLANCE = 64  # samples

_Held = tuple[Take, Clip]


def find_copies(takes: Iterable[Take]) -> Iterator[tuple[Take, Take]]:
    """Pairs of an earlier and a later take. Only clips that look alike are read whole."""
    clips = ((take, clip) for take in takes for clip in take.clips.values())
    for alike in _groups(clips, _glance):
        for (first, clip), *others in _groups(alike, _digest):
            values = whole(clip)
            if (values != values.flat[0]).any():  # two silences are no copies
                yield from ((first, take) for take, _ in others if take is not first)


def whole(clip: Clip) -> NDArray[Any]:
    return clip.values if isinstance(clip, Map) else clip.read()


def _groups(clips: Iterable[_Held], key: Callable[[Clip], Hashable]) -> list[list[_Held]]:
    groups = defaultdict(list)
    for take, clip in clips:
        groups[key(clip)].append((take, clip))
    return [group for group in groups.values() if len(group) > 1]


def _glance(clip: Clip) -> Hashable:
    if isinstance(clip, Map):
        return bytes(clip.values[0, clip.values.shape[1] // 2].tobytes())
    middle = (clip.start + clip.stop) // 2
    some = clip.recording.read(middle, min(middle + _GLANCE, clip.stop))
    return clip.stop - clip.start, some.tobytes()


def _digest(clip: Clip) -> Hashable:
    return hashlib.sha256(whole(clip).tobytes()).digest()
