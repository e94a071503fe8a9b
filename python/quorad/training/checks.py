"""Refuses a data set that cannot be trained on, with the reason."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from quorad.acquisition import check_frames, megahertz
from quorad.core.codebook import fewest_bits
from quorad.datasets import Clip, Dataset, Map, Samples, Take
from quorad.errors import InputError
from quorad.limits import MIN_PEAK, UNKNOWN
from quorad.training.budget import Budget
from quorad.training.settings import TrainSettings

FEWEST_TAKES = 2  # of a class: one to fit and one to leave out
_QUICK_KEY_SAMPLES = 64  # compared first, in looking for copies

_TakeClip = tuple[Take, Clip]


def check_trainable(dataset: Dataset, settings: TrainSettings) -> None:
    classes = len(dataset.classes)
    if classes < 1 + (settings.paper or settings.strategy == "vectors"):
        raise InputError(
            f"{dataset.path}: found {classes} class(es); training needs one, and two classes or "
            "more with --method paper or --strategy vectors"
        )
    least = fewest_bits(max(classes, 2), settings.spare)
    if settings.bits is not None and settings.bits < least:
        raise InputError(f"--bits {settings.bits}: {classes} classes need at least {least}")
    _check_size(dataset, settings)
    only_maps = all(isinstance(c, Map) for take in dataset.takes for c in take.clips.values())
    if only_maps and (settings.window or settings.hop):
        raise InputError("--window and --hop are for samples; ready-made maps skip the STFT")
    for radar in dataset.radars:
        counts = Counter(take.label for take in dataset.takes if radar in take.clips)
        for label in dataset.classes:
            if counts[label] < FEWEST_TAKES:
                raise InputError(
                    f"{dataset.path}: {radar} has {counts[label]} take(s) of {label!r}, and "
                    f"training needs {FEWEST_TAKES}; record more (30 are good) or remove them"
                )
        clips = [take.clips[radar] for take in dataset.takes if radar in take.clips]
        _check_alike(clips, settings)
        # A fit to silence learns rounding errors, and then outvotes the sound radars.
        if is_silent(dataset, radar):
            raise InputError(
                f"{dataset.path}: every take of {radar} is silent: no value changes by "
                f"{MIN_PEAK:g}; check the radar, --channels and --format, or remove its takes"
            )
    _refuse_copies(dataset)


def _check_size(dataset: Dataset, settings: TrainSettings) -> None:
    classes = len(dataset.classes)
    recorded = any(clip.seconds for clip in dataset.takes[0].clips.values())
    centres = classes + (recorded or any(take.label == UNKNOWN for take in dataset.takes))
    least = Budget(None, classes, centres).least_kb
    if settings.max_model_kb is not None and settings.max_model_kb < least:
        raise InputError(
            f"--max-model-kb {settings.max_model_kb}: {classes} classes need at least {least}"
        )


def is_silent(dataset: Dataset, radar: str) -> bool:
    return all(_is_flat(take.clips[radar]) for take in dataset.takes if radar in take.clips)


def _is_flat(clip: Clip) -> bool:
    values = _values_of(clip)
    return bool(np.abs(values - values.flat[0]).max() < MIN_PEAK)


def _refuse_copies(dataset: Dataset) -> None:
    if copies := list(_find_copies(dataset.takes)):
        first, copy = copies[0]
        count = len({take for _, take in copies})
        harm = "flatter the score" if first.label == copy.label else "teach two labels at once"
        raise InputError(
            f"{copy.name} is a copy of {first.name}, which would {harm}; remove one of them"
            + (f" ({count} takes are copies)" if count > 1 else "")
        )


def _check_alike(clips: list[Clip], settings: TrainSettings) -> None:
    samples = [clip for clip in clips if isinstance(clip, Samples)]
    if maps := [clip for clip in clips if isinstance(clip, Map)]:
        if samples:
            raise InputError(f"{maps[0].source} holds frames, but {samples[0].source} samples")
        if settings.paper and len({clip.values.shape for clip in maps}) > 1:
            raise InputError("--method paper needs maps that all have as many frames")
        for own in {(clip.values.shape, clip.span, clip.rate): clip for clip in maps}.values():
            check_frames(own.source, own.acquisition, maps[0].acquisition, f"{maps[0].source} has")
    if tuned := {clip: hz for clip in samples if (hz := clip.acquisition.carrier)}:
        low, high = min(tuned, key=tuned.__getitem__), max(tuned, key=tuned.__getitem__)
        if high.acquisition.retuned_from(low.acquisition):
            raise InputError(
                f"{low.source} and {high.source} are of one radar, but their carriers differ: "
                f"{tuned[low] / 1e6:g} and {megahertz(tuned[high])}"
            )
    for clip in samples:
        if clip.acquisition.complex != samples[0].acquisition.complex:
            raise InputError(
                f"{samples[0].source} and {clip.source} are of one radar, but only one is I/Q"
            )


def _find_copies(takes: Iterable[Take]) -> Iterator[tuple[Take, Take]]:
    """Yields (earlier, later) takes with equal clips. Only likely pairs are read whole."""
    clips = ((take, clip) for take in takes for clip in take.clips.values())
    for alike in _groups(clips, _quick_key):
        for (first, clip), *others in _groups(alike, _digest):
            values = _values_of(clip)
            if (values != values.flat[0]).any():  # two silences are no copies
                yield from ((first, take) for take, _ in others if take is not first)


def _values_of(clip: Clip) -> NDArray[Any]:
    return clip.values if isinstance(clip, Map) else clip.read()


def _groups(clips: Iterable[_TakeClip], key: Callable[[Clip], Hashable]) -> list[list[_TakeClip]]:
    groups = defaultdict(list)
    for take, clip in clips:
        groups[key(clip)].append((take, clip))
    return [group for group in groups.values() if len(group) > 1]


def _quick_key(clip: Clip) -> Hashable:
    """A few values from the clip's middle, which rule out most pairs as copies."""
    if isinstance(clip, Map):
        return bytes(clip.values[0, clip.values.shape[1] // 2].tobytes())
    middle = (clip.start + clip.stop) // 2
    some = clip.recording.read(middle, min(middle + _QUICK_KEY_SAMPLES, clip.stop))
    return clip.stop - clip.start, some.tobytes()


def _digest(clip: Clip) -> Hashable:
    return hashlib.sha256(_values_of(clip).tobytes()).digest()
