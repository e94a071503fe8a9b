"""Labelled takes, whichever layout they came from."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from quorad.acquisition import Span
from quorad.datasets.clips import Clip, Map
from quorad.recordings import Recording


@dataclass(frozen=True, eq=False)
class Take:
    """One labelled motion, with a clip from each radar that saw it."""

    name: str
    label: str
    person: str | None
    day: str | None
    clips: Mapping[str, Clip]
    decision: str = ""  # the id of the site's decision that it came from, if any
    model_labelled: bool = False  # so it is never scored on

    def __repr__(self) -> str:
        return f"<Take of {self.label!r} by {self.person or 'anyone'}: {', '.join(self.clips)}>"

    def fingerprint(self) -> str:
        """Hash the first radar's values, to recognise the take wherever it is stored."""
        clip = self.clips[min(self.clips)]
        values = clip.values if isinstance(clip, Map) else clip.read()
        return hashlib.blake2b(values.tobytes(), digest_size=6).hexdigest()


class LabelledMotion(NamedTuple):
    """What happened in a long recording, and when."""

    label: str
    start: float  # seconds
    stop: float


@dataclass(frozen=True, eq=False)
class Session:
    """Long recordings made together. Whatever lies outside the motions is background."""

    recordings: Mapping[str, Recording]
    motions: tuple[LabelledMotion, ...]
    person: str | None
    takes: tuple[Take, ...] = ()  # one for each motion


@dataclass(frozen=True)
class Dataset:
    """Labelled takes, indexed like a list. A slice, a mask or several indices give a data set."""

    path: Path
    classes: tuple[str, ...]
    radars: tuple[str, ...]
    takes: tuple[Take, ...]
    sessions: tuple[Session, ...] = ()

    @staticmethod
    def from_arrays(
        X: Any,
        y: ArrayLike,
        rate: float | None = None,
        people: ArrayLike | None = None,
        radars: ArrayLike | None = None,
    ) -> "Dataset":
        """Make a data set from arrays and their labels `y`.

        X is samples [take, (radar,) sample] at `rate`, or maps [take, radar, (kind,) time, bin].
        Takes of different lengths go in a list.
        """
        from quorad.datasets.in_memory import dataset_of

        return dataset_of(X, y, rate, people, radars)

    def __repr__(self) -> str:
        counts = {"takes": self.takes, "classes": self.classes, "radars": self.radars}
        counts["people"] = tuple({take.person for take in self.takes} - {None})
        return f"<Dataset: {', '.join(f'{len(own)} {what}' for what, own in counts.items())}>"

    def __len__(self) -> int:
        return len(self.takes)

    def __iter__(self) -> Iterator[Take]:
        return iter(self.takes)

    def __getitem__(self, index: Any) -> Any:
        chosen = np.arange(len(self))[index]
        return self.subset(chosen) if chosen.ndim else self.takes[chosen]

    @property
    def labels(self) -> NDArray[np.str_]:
        return np.array([take.label for take in self.takes], str)

    @property
    def people(self) -> NDArray[np.str_]:
        """Each take's person, or an empty string where it names nobody."""
        return np.array([take.person or "" for take in self.takes], str)

    def span(self, radar: str) -> Span | None:
        """What that radar's maps cover, if they state it."""
        clips = (take.clips.get(radar) for take in self.takes)
        return next((clip.span for clip in clips if isinstance(clip, Map)), None)

    def scorable(self) -> Self:
        """Return the takes that may be scored on: all but the model-labelled ones."""
        return self.subset(n for n, take in enumerate(self.takes) if not take.model_labelled)

    def subset(self, indices: Iterable[SupportsIndex]) -> Self:
        """Select takes. A session is kept only if all its takes are, so that no other leaks in."""
        takes = tuple(self.takes[index] for index in indices)
        kept = set(takes)
        sessions = tuple(session for session in self.sessions if kept.issuperset(session.takes))
        return replace(self, takes=takes, sessions=sessions)
