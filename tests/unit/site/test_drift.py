"""A simulated room, through the real detectors, votes and gathering."""

import dataclasses
from statistics import median

import numpy as np
import pytest

from quorad import load_model
from quorad.listening.gathering import decide_recorded
from quorad.simulation import GESTURES, Person, Room, Scene
from quorad.site.drift import RECENT, Drift

ROOM = Room.spread_out()


def warnings(model, seed, **changes):
    first, *others = ROOM.radars
    room = dataclasses.replace(ROOM, radars=[dataclasses.replace(first, **changes), *others])
    person = dataclasses.replace(Person.random(np.random.default_rng(seed)), left_handed=False)
    scene = Scene.from_labels(room, person, GESTURES * 4, lead=4, seed=seed).render()
    motions = {name: model.radar(name).listen(room.rate).feed(iq) for name, iq in scene.items()}
    drift = Drift(model)
    for decision in decide_recorded(model, motions):
        drift.add(decision, set(room.names))
    echoes = {name: [m.peak for m in own[-RECENT:]] for name, own in motions.items()}
    return {
        name: " ".join(drift.warnings(name, median(peaks) if peaks else None))
        for name, peaks in echoes.items()
    }


@pytest.mark.parametrize("seed", range(6))
def test_a_new_person_is_no_drift(room_model, seed):
    assert not any(warnings(load_model(room_model), 700 + seed).values())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"loss_db": 15}, "dB weaker"),  # the person is in a side lobe
        ({"loss_db": 50}, "missed 100%"),  # it faces the wall
        ({"position": ROOM.radars[2].position}, "was it moved?"),
    ],
)
def test_only_the_radar_that_was_turned_or_moved_is_named(room_model, changes, words):
    turned, *others = warnings(load_model(room_model), 700, **changes).values()
    assert words in turned and not any(others)
