"""What a radar will meet in a stream, made from its takes: the same motions as other people,
other cuts and untidier rooms would show them, and near misses that it must not name."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np

from quorad.core.native import IQ, Doubles, Floats
from quorad.model.rules import Labels
from quorad.training.corpus import Corpus, FrontEnd
from quorad.training.rest import floor_of, noise_in

_MOST, _FEWEST = 360, 30  # copies, and as many near misses
_MOST_CELLS = 1 << 26  # in all copies together, where takes are long
_MARGIN = 0.25  # seconds of rest that come with a motion in a stream
_NOISE_FRAMES = 512
_WEAKEST = 10  # times the noise: a motion that is fainter is hardly found


class Imitation(NamedTuple):
    frames: Floats  # [frame, bin]
    take: int  # of the corpus; it is left out whenever that one is
    is_copy: bool  # it has that take's label; else it is to be ignored


class Imitator:
    def __init__(self, corpus: Corpus, front: FrontEnd, folds: Labels, seed: int) -> None:
        """Only takes of one fold are ever mixed."""
        self._corpus, self._front, self._folds = corpus, front, folds
        self._rng = np.random.default_rng(seed)
        framing = front.framing
        self._frame_rate = front.rate / framing.hop
        self._bins = np.arange(framing.bins) + framing.first_bin
        self._echoes: dict[int, Floats] = {}
        self._floor = floor_of(corpus.spectrogram(c, front) for c in corpus.sampled(60).recorded)
        count = (_NOISE_FRAMES - 1) * framing.hop + framing.window
        white = self._rng.standard_normal(2 * count, np.float32).view(np.complex64)
        noise = front.spectrogram(white)
        self._noise = noise / noise.mean(0) * self._floor

    def imitations(self) -> Iterator[Imitation]:
        """Of each take in turn. No label is seen."""
        rng = self._rng
        order = cycle(rng.permutation(len(self._folds)).tolist())
        near_misses = self._fragment, self._fragment, self._joined, self._mosaic, self._stranger
        cells = np.mean(self._corpus.frames(self._front)) * len(self._bins)
        copies = int(np.clip(_MOST_CELLS / cells, _FEWEST, _MOST))
        for number, take in zip(range(2 * copies), order, strict=False):
            make = self._copy if number < copies else near_misses[rng.integers(len(near_misses))]
            yield Imitation(self._in_a_room(make(take)), take, number < copies)

    def backgrounds(self, pieces: Iterable[tuple[int, IQ]]) -> Iterator[Imitation]:
        """Real background, each piece with a take of its recording."""
        for take, iq in pieces:
            if len(iq) >= self._front.framing.window:
                yield Imitation(self._front.spectrogram(iq), take, False)

    def _echo(self, take: int) -> Floats:
        """The motion alone, from its start to its stop, in units of the noise."""
        if take not in self._echoes:
            frames = self._corpus.spectrogram(self._corpus.recorded[take], self._front)
            frames = frames / noise_in(frames, self._floor)
            echo = np.sqrt(np.maximum(np.square(frames) - np.square(1.5 * self._floor), 0))
            levels = np.linalg.norm(np.maximum(frames - 2.5 * self._floor, 0), axis=1)
            active = np.flatnonzero(levels >= max(0.04 * levels.max(), min(2, levels.max() / 3)))
            self._echoes[take] = echo[max(active[0] - 1, 0) : active[-1] + 2]
        return self._echoes[take]

    def _spread(self, spread: float) -> float:
        return float(np.exp(self._rng.uniform(-spread, spread)))

    def _warped(self, echo: Floats, spread: float) -> Floats:
        """At another pace, which also scales the Doppler, and with another reach."""
        pace = self._spread(spread)
        times = np.linspace(0, len(echo) - 1, max(round(len(echo) / pace), 2))
        places = self._bins / (pace * self._spread(spread)) - self._bins[0]
        return _interpolated(_interpolated(echo, times).T, places).T

    def _part(self, echo: Floats, start: float, stop: float) -> Floats:
        first = min(round(start * len(echo)), len(echo) - 1)
        return echo[first : max(round(stop * len(echo)), first + 1)]

    def _neighbour(self, take: int) -> Floats:
        return self._echo(int(self._rng.choice(np.flatnonzero(self._folds == self._folds[take]))))

    def _copy(self, take: int) -> Floats:
        early, late = self._rng.uniform(0, 0.12, 2) * (self._rng.random(2) < 0.3)
        return self._warped(
            self._part(self._echo(take), early, 1 - late),
            0.2,
        )

    def _fragment(self, take: int) -> Floats:
        share = self._rng.uniform(0.25, 0.68)
        start = (1 - share) * self._rng.choice([0, 0, 1, self._rng.random()])
        return self._warped(self._part(self._echo(take), start, start + share), 0.15)

    def _joined(self, take: int) -> Floats:
        """The end of one motion, a pause, and the start of the next."""
        start, stop = self._rng.choice([0, self._rng.uniform(0.2, 0.7)], 2)
        pause = np.zeros((round(self._rng.uniform(0.1, 0.4) * self._frame_rate), len(self._bins)))
        parts = (
            self._part(self._echo(take), start, 1),
            self._part(self._neighbour(take), 0, 1 - stop),
        )
        return np.concatenate([parts[0], pause, parts[1]], dtype=np.float32)

    def _mosaic(self, take: int) -> Floats:
        """A motion that nobody made, of real pieces."""
        starts = self._rng.uniform(0, 0.6, self._rng.integers(2, 5))
        pieces = [self._part(self._neighbour(take), start, start + 0.4) for start in starts]
        return np.concatenate([self._warped(p[:: self._rng.choice([-1, 1])], 0.5) for p in pieces])

    def _stranger(self, take: int) -> Floats:
        """One thing that moves slowly, as an animal or a curtain does."""
        echo = self._echo(take)
        frames = max(round(len(echo) * self._spread(0.6)), 2)
        swell = np.sin(np.linspace(0.1, np.pi - 0.1, frames, dtype=np.float32))[:, None]
        return np.asarray(echo.max() * swell * self._line(frames, (1, 6)))

    def _line(self, frames: int, periods: tuple[float, float]) -> Floats:
        """One scatterer whose speed wanders, and whose echo fades and returns."""
        rng, times = self._rng, np.arange(frames)[:, None] / self._frame_rate
        waves = np.sin(2 * np.pi * (times / rng.uniform(*periods, 3) + rng.random(3)))
        centre = waves[:, :2].sum(1, keepdims=True) * self._bins[-1] * rng.uniform(0.03, 0.25)
        offsets = self._bins - (centre if self._bins[0] else np.abs(centre))
        shape = np.exp(-np.minimum(np.square(offsets / rng.uniform(1.1, 1.8)), 30))
        return np.asarray(shape * (0.75 + 0.25 * waves[:, 2:]), np.float32)

    def _in_a_room(self, echo: Floats) -> Floats:
        """With rest around it, and at times weaker, or beside something else that moves."""
        rng = self._rng
        rest = (np.minimum(rng.uniform(0, 3, 2), 1) * _MARGIN * self._frame_rate).astype(int)
        power = np.square(np.pad(echo, (rest.tolist(), [0, 0])))
        if rng.random() < 0.4:
            power *= max(rng.uniform(0.1, 1) ** 2, min(_WEAKEST**2 / (power.max() + 1e-9), 1))
        if rng.random() < 0.3:
            power += power.max() * np.square(
                rng.uniform(0.1, 0.9) * self._line(len(power), (4, 15))
            )
        rows = (rng.integers(_NOISE_FRAMES) + np.arange(len(power))) % _NOISE_FRAMES
        noise = self._noise[rows]
        if rng.random() < 0.2:  # a fan raises the floor of some bins
            noise = noise * (
                1 + rng.exponential(2, noise.shape[1]) * (rng.random(noise.shape[1]) < 0.5)
            )
        return np.asarray(np.sqrt(power + np.square(noise)), np.float32)


def _interpolated(rows: Floats, places: Sequence[float] | Doubles) -> Floats:
    """Linearly; nothing lies beyond the ends."""
    below = np.floor(places).astype(int)
    above_share = (places - below).astype(np.float32)[:, None]
    padded = np.pad(rows, ((1, 1), (0, 0)))
    low, high = (padded[np.clip(below + step, 0, len(padded) - 1)] for step in (1, 2))
    return np.asarray(low + above_share * (high - low))
