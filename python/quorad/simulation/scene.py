"""A room, a person and a script, rendered as each radar's samples."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from quorad.acquisition import LIGHT_SPEED
from quorad.core.native import IQ, Reals
from quorad.datasets import LabelledMotion
from quorad.errors import InputError
from quorad.simulation.actors import Stander, passer_by
from quorad.simulation.background import TIDY, Disturbances, Fan, Flaws, GainStep, Receivers
from quorad.simulation.body import POSE_ROWS, Person
from quorad.simulation.company import COMPANY, Mover
from quorad.simulation.motions import PASSER_BY, check_label, draw_seconds, perform
from quorad.simulation.room import Room
from quorad.simulation.signals import interpolated, random_stream

CHUNK = 16384
# Echoes are computed eight times for each Doppler cycle of a limb this fast (m/s).
FASTEST_LIMB = 4.0

_TIMING, _STANCE, _TAKE, _FAN, _RECEIVERS, _FAULTS, _COMPANY = range(7)


@dataclass(frozen=True)
class Scene:
    """`duration` seconds of a room. With no person, only a passer-by can be in the script."""

    room: Room
    person: Person | None
    script: Sequence[LabelledMotion]
    duration: float
    seed: int = 0
    fan_start: float | None = None
    gain_steps: Sequence[GainStep] = ()
    disturbances: Disturbances = TIDY

    def __post_init__(self) -> None:
        object.__setattr__(self, "script", tuple(LabelledMotion(*motion) for motion in self.script))
        object.__setattr__(self, "gain_steps", tuple(GainStep(*step) for step in self.gain_steps))
        if not 0 < self.duration < math.inf:
            raise InputError(f"a scene of {self.duration} s: give a positive number of seconds")
        for label, start, stop in self.script:
            check_label(label)
            if not 0 <= start < stop <= self.duration:
                raise InputError(f"{label} at {start}-{stop} s: keep it in 0-{self.duration} s")
        own = sorted((m for m in self.script if m.label != PASSER_BY), key=lambda m: m.start)
        if own and self.person is None:
            raise InputError(f"{own[0].label} needs a person in the scene")
        for first, second in pairwise(own):
            if second.start < first.stop:
                raise InputError(f"{second.label} at {second.start} s overlaps {first.label}")
        for step in self.gain_steps:
            if step.radar not in (None, *self.room.names):
                raise InputError(f"gain step at {step.time} s: no radar is called {step.radar!r}")

    @classmethod
    def from_labels(
        cls,
        room: Room,
        person: Person | None,
        labels: Iterable[str | tuple[str, float]],
        pause: float | tuple[float, float] = (1.5, 3.0),
        *,
        lead: float | None = None,
        duration: float | None = None,
        seed: int = 0,
        fan_start: float | None = None,
        gain_steps: Sequence[GainStep] = (),
        disturbances: Disturbances = TIDY,
    ) -> Self:
        """The motions in turn at the person's pace, with a pause before, between and after.

        `("wave", 10)` fixes a motion's length, and `lead` the first pause. With `duration`, the
        script ends when the time is up, so `labels` may be endless.
        """
        rng = random_stream(seed, _TIMING)
        shortest, longest = pause if isinstance(pause, tuple) else (pause, pause)
        now = rng.uniform(shortest, longest) if lead is None else lead
        script = []
        for entry in labels:
            if isinstance(entry, str):
                label, seconds = entry, draw_seconds(entry, person or Person(), rng)
            else:
                label, seconds = entry
            if duration is not None and not now + seconds + shortest <= duration:
                break
            script.append(LabelledMotion(label, now, now + seconds))
            now = script[-1].stop + rng.uniform(shortest, longest)
        length = now if duration is None else duration
        return cls(room, person, script, length, seed, fan_start, gain_steps, disturbances)

    @property
    def samples(self) -> int:
        return max(1, round(self.duration * self.room.rate))

    def chunks(self, size: int = CHUNK) -> Iterator[dict[str, IQ]]:
        """`size` samples of each radar at a time. Any size gives the same signal."""
        room = self.room
        receivers = Receivers(room, self.gain_steps, random_stream(self.seed, _RECEIVERS))
        faults = Flaws(len(room.radars), self.disturbances, random_stream(self.seed, _FAULTS))
        wavelength = LIGHT_SPEED / max(radar.carrier for radar in room.radars)
        echo_rate = 8 * 2 * FASTEST_LIMB / wavelength
        for first in range(0, self.samples, size):
            times = np.arange(first, min(first + size, self.samples)) / room.rate
            if self.person or self.script or self._company:
                echoes = interpolated(self.echoes, echo_rate, times)
            else:
                echoes = np.zeros((len(room.radars), len(times)), np.complex64)
            if self._fan:
                echoes += self._fan(times)
            yield dict(zip(room.names, faults(times, receivers(times, echoes)), strict=True))

    def render(self) -> dict[str, IQ]:
        whole = {name: np.empty(self.samples, np.complex64) for name in self.room.names}
        for index, chunk in enumerate(self.chunks()):
            for name, iq in chunk.items():
                whole[name][index * CHUNK :][: len(iq)] = iq
        return whole

    def echoes(self, times: Reals) -> IQ:
        """The people and their company, with no background, at rising `times`: [radar, time]."""
        echoes = np.zeros((len(self.room.radars), len(times)), np.complex64)
        movement = np.zeros((POSE_ROWS, len(times)))
        starts, stops = self._limits
        for index in np.flatnonzero((starts < times[-1]) & (stops > times[0])).tolist():
            label, start, stop = self.script[index]
            during = slice(*np.searchsorted(times, (start, stop)))
            elapsed, seconds = times[during] - start, stop - start
            rng = random_stream(self.seed, _TAKE, index)
            if label == PASSER_BY:
                echoes[:, during] += self.room.echoes(passer_by(rng, elapsed, seconds))
            elif self.person:
                movement[:, during] = perform(label, self.person, rng, elapsed / seconds, seconds)
        if self._stander:
            echoes += self.room.echoes(self._stander(times, movement))
        for mover in self._company:
            echoes += self.room.echoes(mover(times))
        return echoes

    @cached_property
    def _limits(self) -> Reals:
        return np.array([[m.start for m in self.script], [m.stop for m in self.script]], float)

    @cached_property
    def _stander(self) -> Stander | None:
        return Stander(self.person, random_stream(self.seed, _STANCE)) if self.person else None

    @cached_property
    def _company(self) -> list[Mover]:
        names = enumerate(self.disturbances.company)
        return [COMPANY[name](random_stream(self.seed, _COMPANY, n)) for n, name in names]

    @cached_property
    def _fan(self) -> Fan | None:
        if self.fan_start is None:
            return None
        return Fan(self.room, self.fan_start, random_stream(self.seed, _FAN))
