"""One radar's takes, and their features under any settings, all made by the C core."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from quorad.core.extractor import Extractor
from quorad.core.native import IQ, Floats
from quorad.core.settings import NO_KERNELS, FeatureKind, Framing, Recipe
from quorad.datasets import Clip, Map, Samples
from quorad.errors import InputError
from quorad.model.radar import take_samples
from quorad.model.rules import Labels
from quorad.training.folds import sample


@dataclass(frozen=True)
class FrontEnd:
    """How a take becomes a map. Ready-made maps have rate and window 0."""

    rate: float
    framing: Framing
    isolate: bool
    cleaning: int = 0
    planes: int = 1
    frame_rate: float = 0  # of ready-made maps that are cut from a stream
    slides: bool = False  # of those, as is `spots`
    spots: bool = False

    @property
    def imitates(self) -> bool:
        """Whether training adds imitations of what a stream will bring."""
        return self.isolate or bool(self.frame_rate)

    def frames_in(self, iq: IQ, source: str) -> int:
        """The number of STFT frames in the samples. Refuses samples that make none."""
        window = self.framing.window
        if len(iq) < window:
            raise InputError(f"{source} is shorter than one window, {window / self.rate:.3g} s")
        return (len(iq) - window) // self.framing.hop + 1

    def spectrogram(self, iq: IQ) -> Floats:
        """The STFT's magnitudes within the band, as [frame, bin]."""
        extractor = Extractor(self.framing, Recipe(FeatureKind.MAP, 1, False, 1, 1), len(iq))
        frames: Floats = extractor.map(iq)[0]
        return frames


@dataclass(frozen=True, eq=False)
class Corpus:
    clips: list[Clip]
    rows: Labels  # each clip's take, in the data set
    # Reading and decimating cost more than all else, so every stage shares the results.
    cache: dict[Any, Any] = field(repr=False)

    def sampled(self, most: int) -> Self:
        """A fixed random subset of at most `most` takes, chosen without their labels."""
        kept = sample(len(self.clips), most)
        return replace(self, clips=[self.clips[index] for index in kept], rows=self.rows[kept])

    @property
    def recorded(self) -> list[Samples]:
        """The clips that hold samples, as opposed to ready-made maps."""
        return [clip for clip in self.clips if isinstance(clip, Samples)]

    @property
    def maps(self) -> list[Map]:
        return [clip for clip in self.clips if isinstance(clip, Map)]

    def samples(self, clip: Samples, front: FrontEnd, keep: bool = True) -> IQ:
        """A clip cleaned and resampled to the working rate; `keep` caches the result."""
        key = clip, front.rate, front.isolate and any(clip.room), front.cleaning
        iq = self.cache[key] if key in self.cache else take_samples(clip, *key[1:])
        if keep:
            self.cache[key] = iq
        front.frames_in(iq, clip.source)
        return iq

    def frames(self, front: FrontEnd) -> list[int]:
        """The number of frames in each clip."""
        return [
            clip.frames_for(front.isolate).shape[1]
            if isinstance(clip, Map)
            else front.frames_in(self.samples(clip, front), clip.source)
            for clip in self.clips
        ]

    def spectrogram(self, clip: Samples, front: FrontEnd, keep: bool = True) -> Floats:
        return front.spectrogram(self.samples(clip, front, keep))

    def features(
        self, front: FrontEnd, recipe: Recipe, kernels: NDArray[Any] = NO_KERNELS
    ) -> Floats:
        extractor = Extractor(front.framing, recipe, max(self.frames(front)), kernels)
        features = np.empty((len(self.clips), extractor.count), np.float32)
        for clip, out in zip(self.clips, features, strict=True):
            if isinstance(clip, Map):
                extractor.features(np.ascontiguousarray(clip.frames_for(front.isolate)), out)
            else:
                extractor.features(extractor.map(self.samples(clip, front)), out)
        if not np.isfinite(features).all():
            raise InputError("the takes hold values too large to work with; check --format")
        return features
