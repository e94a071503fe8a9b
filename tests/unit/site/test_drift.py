import dataclasses
from statistics import median

import numpy as np
import pytest

from quorad import load_model
from quorad.listening.gathering import Decision, decide_recorded
from quorad.simulation import GESTURES, UNTRAINED, Person, Room, Scene
from quorad.site.drift import FEWEST, RECENT, Drift
from toy_model import ToyModel

ROOM = Room.spread_out()


def warnings(model, seed, labels=GESTURES * 4, names=ROOM.names, **changes):
    """All that is said of each radar at any time. `names` are those that the radars run under."""
    first, *others = ROOM.radars
    room = dataclasses.replace(ROOM, radars=[dataclasses.replace(first, **changes), *others])
    person = dataclasses.replace(Person.random(np.random.default_rng(seed)), left_handed=False)
    scene = Scene.from_labels(room, person, labels, lead=4, seed=seed).render()
    signals = dict(zip(names, scene.values(), strict=False))
    motions = {name: model.radar(name).listen(room.rate).feed(iq) for name, iq in signals.items()}
    drift, said = Drift(model), dict.fromkeys(sorted(names), "")
    for decision in decide_recorded(model, motions):
        drift.add(decision, set(names))
        for name, own in motions.items():
            peaks = [m.peak for m in own if m.vote.known and m.start < decision.time][-RECENT:]
            echo = median(peaks) if len(peaks) >= FEWEST else None
            said[name] += " ".join(drift.warnings(name, echo))
    return said


@pytest.mark.parametrize("names", [ROOM.names, ["radar1"]])
@pytest.mark.parametrize("seed", range(4))
def test_a_new_person_among_strangers_is_no_drift(room_model, seed, names):
    labels = np.random.default_rng(seed).permutation(GESTURES * 3 + UNTRAINED * 4).tolist()
    assert not any(warnings(load_model(room_model), 700 + seed, labels, names).values())


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"loss_db": 15}, "dB weaker"),  # the person is in a side lobe
        ({"loss_db": 50}, "missed 100%"),  # it faces the wall
        ({"position": (-1.5, 0.5, 1.2)}, "was it moved?"),  # behind them
    ],
)
def test_only_the_radar_that_was_turned_or_moved_is_named(room_model, changes, words):
    turned, *others = warnings(load_model(room_model), 700, **changes).values()
    assert words in turned and not any(others)


@pytest.mark.parametrize("knows", ["", "a"])
def test_gestures_that_mostly_end_as_unknown_are_noticed(knows):
    drift, ballots = Drift(ToyModel()), {name: "push" if name in knows else None for name in "abc"}
    for number in range(RECENT):
        drift.add(Decision("unknown", 0, number, ballots), set("abc"))
    assert [name for name in "abc" if "name" not in " ".join(drift.warnings(name, None))] == [
        *knows
    ]


def test_late_votes_are_blamed_on_the_link():
    drift = Drift(ToyModel())
    for number in range(RECENT):
        drift.add(Decision("push", 1, number, {"a": "push", "b": "push"}), set("abc"))
        drift.note_arrival("c", late=True)
    assert list(drift.warnings("c", None)) == [
        "100% of its votes came too late to count; check its link"
    ]
