"""Data augmentation: imitations of what a radar will meet in a stream, made from its takes.

Copies show the same motions as other people, other cuts and untidier rooms would. Near misses are
hard negatives, which the radar must not name. The random ranges are plausible values, not fits.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import map_coordinates

from quorad.core.native import Floats
from quorad.model.rules import Labels
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.rest import Rest, as_rows, floor_of, noise_in

_FEWEST, _MOST_OF_FRAMES = 30, 1000  # copies
_MOST_CELLS = 1 << 26  # in all copies together, where takes are long
_BORROWED = 0.3  # of the copies
_MARGIN = 0.25  # seconds of rest that come with a motion in a stream
_NOISE_FRAMES = 512
_WEAKEST = 10  # times the noise: a motion that is fainter is hardly found


class Imitation(NamedTuple):
    frames: Floats  # [frame, value]
    take: int  # of the corpus; it is left out whenever that one is
    is_copy: bool  # it has that take's label; else it is to be ignored
    recorded: bool = False  # it is real background


class Imitator(ABC):
    """Makes imitations from one radar's takes. It mixes only takes of the same fold."""

    most = 360  # copies, and as many near misses

    def __init__(self, corpus: Corpus, front: FrontEnd, folds: Labels, seed: int) -> None:
        self._corpus, self._front, self._folds = corpus, front, folds
        self._rng = np.random.default_rng(seed)
        self._frame_rate = front.frame_rate or front.rate / front.framing.hop
        self._echoes: dict[int, Floats] = {}

    def imitations(self, others: Sequence[Self] = ()) -> Iterator[Imitation]:
        """Yields the copies and then the near misses, of each take in turn.

        No label is seen. `others` are other radars' imitators, whose view a copy may borrow.
        """
        rng = self._rng
        order = cycle(rng.permutation(len(self._folds)).tolist())
        near_misses = self._near_misses()
        cells = np.mean(self._corpus.frames(self._front)) * self._front.framing.bins
        copies = int(np.clip(_MOST_CELLS / cells, _FEWEST, self.most))
        for number, take in zip(range(2 * copies), order, strict=False):
            if number < copies:
                echo = self._copy(self._view(take, others))
            else:
                echo = near_misses[rng.integers(len(near_misses))](take)
            yield Imitation(self._with_background(echo), take, number < copies)

    def _near_misses(self) -> list[Callable[[int], Floats]]:
        return [self._joined, self._mosaic, self._fragment, self._fragment]

    @abstractmethod
    def _isolated(self, take: int) -> Floats:
        """The motion alone, from its start to its stop."""

    @abstractmethod
    def _warped(self, echo: Floats, spread: float) -> Floats:
        """The echo at a random pace, within a factor of exp(`spread`)."""

    @abstractmethod
    def _with_background(self, echo: Floats) -> Floats:
        """The echo with rest before and after it, over the room's noise."""

    def _echo(self, take: int) -> Floats:
        if take not in self._echoes:
            self._echoes[take] = self._isolated(take)
        return self._echoes[take]

    def _margins(self) -> list[int]:
        """Frames of rest before and after."""
        shares = np.minimum(self._rng.uniform(0, 3, 2), 1)
        return [int(frames) for frames in shares * _MARGIN * self._frame_rate]

    def _random_factor(self, spread: float) -> float:
        return float(np.exp(self._rng.uniform(-spread, spread)))

    def _part(self, echo: Floats, start: float, stop: float) -> Floats:
        first = min(round(start * len(echo)), len(echo) - 1)
        return echo[first : max(round(stop * len(echo)), first + 1)]

    def _neighbour(self, take: int) -> Floats:
        """The echo of a random take of the same fold."""
        return self._echo(int(self._rng.choice(np.flatnonzero(self._folds == self._folds[take]))))

    def _view(self, take: int, others: Sequence[Self]) -> Floats:
        """The take's echo, or at times another radar's echo of it.

        Someone who is left-handed, or faces another way, looks as they would to another radar.
        """
        if others and self._rng.random() < _BORROWED:
            other = others[int(self._rng.integers(len(others)))]
            for same in np.flatnonzero(other._corpus.rows == self._corpus.rows[take]):
                return other._echo(int(same))
        return self._echo(take)

    def _copy(self, echo: Floats) -> Floats:
        early, late = self._rng.uniform(0, 0.12, 2) * (self._rng.random(2) < 0.3)
        return self._warped(self._part(echo, early, 1 - late), 0.2)

    def _fragment(self, take: int) -> Floats:
        share = self._rng.uniform(0.25, 0.68)
        start = (1 - share) * self._rng.choice([0, 0, 1, self._rng.random()])
        return self._warped(self._part(self._echo(take), start, start + share), 0.15)

    def _joined(self, take: int) -> Floats:
        """The end of one motion, a pause, and the start of the next."""
        start, stop = self._rng.choice([0, self._rng.uniform(0.2, 0.7)], 2)
        frames = round(self._rng.uniform(0.1, 0.4) * self._frame_rate)
        pause = np.zeros((frames, self._echo(take).shape[1]))
        parts = (
            self._part(self._echo(take), start, 1),
            self._part(self._neighbour(take), 0, 1 - stop),
        )
        return np.concatenate([parts[0], pause, parts[1]], dtype=np.float32)

    def _mosaic(self, take: int) -> Floats:
        """A near miss joined from pieces of real takes, some of them reversed."""
        starts = self._rng.uniform(0, 0.6, self._rng.integers(2, 5))
        pieces = [self._part(self._neighbour(take), start, start + 0.4) for start in starts]
        return np.concatenate([self._warped(p[:: self._rng.choice([-1, 1])], 0.5) for p in pieces])


class DopplerImitator(Imitator):
    """Imitates a CW radar's spectrograms, in units of its noise."""

    def __init__(self, corpus: Corpus, front: FrontEnd, folds: Labels, seed: int) -> None:
        super().__init__(corpus, front, folds, seed)
        framing = front.framing
        self._bins = np.arange(framing.bins) + framing.first_bin
        self._floor = floor_of(corpus.spectrogram(c, front) for c in corpus.sampled(60).recorded)
        count = (_NOISE_FRAMES - 1) * framing.hop + framing.window
        white = self._rng.standard_normal(2 * count, np.float32).view(np.complex64)
        noise = front.spectrogram(white)
        self._noise = noise / noise.mean(0) * self._floor

    def _near_misses(self) -> list[Callable[[int], Floats]]:
        return super()._near_misses() + [self._slow_clutter] * 3

    def _isolated(self, take: int) -> Floats:
        frames = self._corpus.spectrogram(self._corpus.recorded[take], self._front)
        frames = frames / noise_in(frames, self._floor)
        echo = np.sqrt(np.maximum(np.square(frames) - np.square(1.5 * self._floor), 0))
        levels = np.linalg.norm(np.maximum(frames - 2.5 * self._floor, 0), axis=1)
        active = np.flatnonzero(levels >= max(0.04 * levels.max(), min(2, levels.max() / 3)))
        return np.asarray(echo[max(active[0] - 1, 0) : active[-1] + 2])

    def _warped(self, echo: Floats, spread: float) -> Floats:
        """The echo at a random pace, which also scales its Doppler, and a random reach."""
        pace = self._random_factor(spread)
        times = np.linspace(0, len(echo) - 1, max(round(len(echo) / pace), 2))
        places = self._bins / (pace * self._random_factor(spread)) - self._bins[0]
        grid = np.meshgrid(times, places, indexing="ij")
        return np.asarray(map_coordinates(echo, grid, order=1, mode="grid-constant"))

    def _slow_clutter(self, take: int) -> Floats:
        """A near miss like an animal or a curtain, either faded in and out or cut off."""
        echo = self._echo(take)
        frames = max(round(len(echo) * self._random_factor(0.6)), 2)
        swell = np.sin(np.linspace(0.1, np.pi - 0.1, frames, dtype=np.float32))[:, None]
        return np.asarray(
            echo.max() * swell ** self._rng.integers(2) * self._wandering_echo(frames, (0.7, 4))
        )

    def _wandering_echo(self, frames: int, periods: tuple[float, float]) -> Floats:
        """The spectrogram of a few scatterers whose speeds wander, with a peak of 1."""
        rng, framing = self._rng, self._front.framing
        times = np.arange((frames - 1) * framing.hop + framing.window) / self._front.rate
        shape = 2, rng.integers(1, 4), 1
        waves = np.sin(2 * np.pi * (times / rng.uniform(*periods, shape) + rng.random(shape)))
        fastest = self._bins[-1] * rng.uniform(0.03, 0.25) / framing.window  # cycles a sample
        phases = 2 * np.pi * fastest * waves.sum(0).cumsum(1)
        iq = (rng.uniform(0.3, 1, shape[1]) @ np.exp(1j * phases)).astype(np.complex64)
        echo = self._front.spectrogram(iq if self._bins[0] else iq.real.astype(np.complex64))
        return np.asarray(echo / echo.max())

    def _with_background(self, echo: Floats) -> Floats:
        """Adds rest and noise, and at times attenuation, another mover or a fan."""
        rng = self._rng
        power = np.square(np.pad(echo, (self._margins(), [0, 0])))
        if rng.random() < 0.4:
            power *= max(rng.uniform(0.1, 1) ** 2, min(_WEAKEST**2 / (power.max() + 1e-9), 1))
        if rng.random() < 0.3:
            power += power.max() * np.square(
                rng.uniform(0.1, 0.9) * self._wandering_echo(len(power), (4, 15))
            )
        rows = (rng.integers(_NOISE_FRAMES) + np.arange(len(power))) % _NOISE_FRAMES
        noise = self._noise[rows]
        if rng.random() < 0.2:  # a fan raises the floor of some bins
            noise = noise * (
                1 + rng.exponential(2, noise.shape[1]) * (rng.random(noise.shape[1]) < 0.5)
            )
        return np.asarray(np.sqrt(power + np.square(noise)), np.float32)


class FrameImitator(Imitator):
    """Imitates ready-made frames, stretching their bins about the usual echo's centroid."""

    def __init__(self, corpus: Corpus, front: FrontEnd, folds: Labels, seed: int) -> None:
        super().__init__(corpus, front, folds, seed)
        self.most = int(np.clip(len(folds), self.most, _MOST_OF_FRAMES))
        self._rest = Rest(corpus.sampled(60).maps)
        usual = sum(
            clip.values.sum(1) / (clip.values.sum() or 1) for clip in corpus.sampled(60).maps
        )
        bins = np.arange(front.framing.bins)
        middles = (usual * bins).sum(1) / (np.sum(usual, 1) + 1e-30)
        self._offsets = bins - middles[:, None]  # [kind, bin]

    def _near_misses(self) -> list[Callable[[int], Floats]]:
        return super()._near_misses() + [self._fidget] * 3

    def _fidget(self, take: int) -> Floats:
        """A near miss made of the takes' slowest frames, as everyday motion is mostly slow."""
        rng, kind = self._rng, self._rng.integers(self._front.planes)
        frames = np.concatenate([self._neighbour(take) for _ in range(3)])
        plane = frames.reshape(len(frames), self._front.planes, -1)[:, kind]
        widths = plane @ np.square(self._offsets[kind]) / (plane.sum(1) + 1e-30)
        slow = frames[widths <= np.quantile(widths, rng.uniform(0.15, 0.5))]
        count = max(round(len(self._echo(take)) * self._random_factor(0.9)), 2)
        return np.asarray(slow[rng.integers(0, 3, count).cumsum() % len(slow)])

    def swelling(self, background: Floats) -> Floats:
        """The background's strongest stretch, faded in and out as a gesture would be."""
        count = len(self._echo(int(self._rng.integers(len(self._folds)))))
        if len(background) <= count:
            return background[::-1]
        first = np.convolve(background.sum(1), np.ones(count), "valid").argmax()
        swell = np.sin(np.linspace(0.2, np.pi - 0.2, count, dtype=np.float32))[:, None]
        return self._with_background(background[first : first + count] * swell)

    def _isolated(self, take: int) -> Floats:
        clip = self._corpus.maps[take]
        frames, noise = as_rows(clip.values), self._rest.beside(clip).mean(0)
        echo = np.sqrt(np.maximum(np.square(frames) - np.square(1.5 * noise), 0))
        levels = np.linalg.norm(echo, axis=1)
        active = np.flatnonzero(levels >= 0.04 * levels.max())
        return np.asarray(echo[active[0] : active[-1] + 1])

    def _warped(self, echo: Floats, spread: float) -> Floats:
        times = np.linspace(
            0, len(echo) - 1, max(round(len(echo) / self._random_factor(spread)), 2)
        )
        planes = echo[np.rint(times).astype(int)].reshape(len(times), self._front.planes, -1)
        bins = np.arange(planes.shape[2])
        places = np.clip(bins + self._offsets * (self._random_factor(spread) - 1), 0, bins[-1])
        shares = np.maximum(1 - np.abs(places[..., None] - bins), 0).astype(np.float32)
        return as_rows(planes.swapaxes(0, 1) @ shares)

    def _with_background(self, echo: Floats) -> Floats:
        echo = np.pad(echo, (self._margins(), [0, 0]))
        rest = self._rest.frames
        return np.asarray(np.hypot(echo, rest[self._rng.integers(len(rest), size=len(echo))]))
