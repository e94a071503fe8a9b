"""A continuous scene: one person goes from activity to activity, watched through two walls."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from quorad.core.native import IQ, Reals
from quorad.datasets import LabelledMotion
from quorad.datasets.labels_csv import LABELS_FILE
from quorad.datasets.sheet import write_sheet
from quorad.simulation.scatterers import Scatterers
from quorad.wall.simulation.activities import PRONE, SCRIPTS, SEATED, STANDING
from quorad.wall.simulation.actor import Actor
from quorad.wall.simulation.archive import write_archive
from quorad.wall.simulation.person import Subject
from quorad.wall.simulation.radar import FREQUENCIES, SWEEP_RATE
from quorad.wall.simulation.room import CENTRE, WalledRoom
from quorad.wall.simulation.skeleton import turned

RADARS = {"radar0": 0, "radar1": 90}  # degrees round the room, each behind its own wall
PAUSES = (0.5, 3.0)  # seconds between activities
LEAD = 4.0  # seconds before the first, in which a radar learns its floor
LONGEST = 9.0  # seconds that an activity may need
ROAMING = 0.7  # m from the middle of the room; a fall then ends inside it
_FROM = {SEATED: ("standing_up", "sitting_to_walking"), PRONE: ("falling_to_walking",)}
_FROM_STANDING = [name for name in SCRIPTS if not any(name in own for own in _FROM.values())]
_SWEEPS_AT_ONCE = 512


@dataclass(frozen=True, eq=False)
class WallScene:
    person: Subject
    points: Reals  # [point, xyz, time], from the middle of the room
    script: Sequence[LabelledMotion]

    @classmethod
    def random(cls, person: Subject, seconds: float, rng: np.random.Generator) -> Self:
        """Draws a scene. Of the activities that the posture allows, the rarest comes next."""
        actor, script, counts = Actor(person, rng, seconds), [], Counter[str]()
        actor.now = LEAD
        while actor.now + LONGEST < seconds:
            choices = rng.permutation(_FROM.get(actor.pose, _FROM_STANDING)).tolist()
            label = min(choices, key=counts.__getitem__)
            counts[label] += 1
            script.append(_act_out(label, actor))
            actor.now = script[-1].stop
            actor.wait(*PAUSES)
        return cls(person, turned(actor.points(ROAMING), rng.uniform(0, 360)), script)

    def sweeps(self, radar: str, room: WalledRoom, rng: np.random.Generator) -> Iterator[IQ]:
        """Yields one radar's sweeps as [time, frequency], a few seconds at a time."""
        for first in range(0, self.points.shape[2], _SWEEPS_AT_ONCE):
            points = turned(self.points[..., first : first + _SWEEPS_AT_ONCE], RADARS[radar])
            points[:, 0] += CENTRE
            body = Scatterers(points, self.person.cross_sections[:, None])
            yield room.sweeps(body, points.shape[2], rng)


def _act_out(label: str, actor: Actor) -> LabelledMotion:
    """Performs one activity, and leaves the actor still: standing, seated or lying."""
    actor.moves.clear()
    SCRIPTS[label](actor)
    if actor.walking:
        actor.wait(1.0, 2.0)
        actor.halt()
    if actor.pose not in (STANDING, *_FROM):
        actor.move(STANDING, 0.6)
    starts, stops = zip(*actor.moves, strict=True)
    return LabelledMotion(label, round(min(starts), 3), round(max(stops), 3))


def write_scenes(
    folder: Path, people: Mapping[str, Subject], seconds: float, wall: float | None, seed: int
) -> dict[str, Sequence[LabelledMotion]]:
    """A data set with a scene of each person, as PERSON-RADAR.npz. Gives each one's script."""
    folder.mkdir(parents=True, exist_ok=True)
    scripts, rows = {}, []
    for number, (name, person) in enumerate(people.items()):
        rng = np.random.default_rng((seed, number, round(person.height * 1e6)))
        scene = WallScene.random(person, seconds, rng)
        scripts[name] = scene.script
        for radar in RADARS:
            path = folder / f"{name}-{radar}.npz"
            sweeps = scene.sweeps(radar, WalledRoom.random(rng, wall), rng)
            shape = scene.points.shape[2], len(FREQUENCIES)
            write_archive(path, shape, sweeps, frequencies=FREQUENCIES, sweep_rate=SWEEP_RATE)
            rows += [
                (f"./{path.name}", label, radar, f"take {number}-{take}", name, start, stop)
                for take, (label, start, stop) in enumerate(scene.script)
            ]
    columns = "file", "label", "radar", "take", "person", "start", "stop"
    write_sheet(folder / LABELS_FILE, columns, rows)
    return scripts
