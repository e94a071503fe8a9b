from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from quorad.core.samples import MAX_VALUE
from quorad.model import load_model
from quorad.simulation import GESTURES, Person, Room, Scene


def test_threads_that_listen_to_one_radar_do_not_change_its_votes(room_model):
    radar = load_model(room_model).radar("radar1")
    scene = Scene.from_labels(Room.spread_out(), Person(), GESTURES * 4)
    iq = np.tile(scene.render()["radar1"], 10)

    def vectors(start):
        return [m.vote.vector.tolist() for m in radar.listen(2000).feed(iq[start:])]

    starts = range(0, 80_000, 10_000)
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(vectors, starts)) == list(map(vectors, starts))


def test_the_loudest_usable_samples_give_the_same_motions(room_model):
    radar = load_model(room_model).radar("radar1")
    iq = Scene.from_labels(Room.spread_out(), Person(), GESTURES).render()["radar1"]
    loud = iq * np.float32(0.999 * MAX_VALUE / np.abs(iq.view(np.float32)).max())
    usual, scaled = ([m.start for m in radar.listen(2000).feed(x)] for x in (iq, loud))
    assert usual and scaled == pytest.approx(usual, abs=0.05)
