import time

import numpy as np

from quorad.acquisition import Acquisition
from quorad.protocol.captures import Reply
from quorad_edge import kept
from quorad_edge.kept import DAY, KeptMotions


def motion(seconds=2):
    samples = np.arange(1000 * seconds).astype(np.complex64)
    return Reply("", "boot", Acquisition(1000), 0, 0, 0, 0, samples)


def test_the_motion_that_best_surrounds_a_moment_is_found_after_a_restart(tmp_path):
    motions = KeptMotions(tmp_path, 7)
    for start, seconds in ((8.5, 2), (9, 2), (5, 9)):
        motions.add(motion(seconds), start, named=True)
    motions = KeptMotions(tmp_path, 7)
    assert motions.find("boot", 10, 0.9).samples[[0, -1]].tolist() == [100, 1899]
    assert motions.find("other", 10, 1) is motions.find("boot", 20, 1) is None


def test_a_day_s_bytes_are_bounded_and_unnamed_motions_get_half(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MAX_BYTES_A_DAY", 10.5 * len(motion().encode()))
    for named, total in ((False, 5), (True, 10)):
        for number in range(20):
            KeptMotions(tmp_path, 7).add(motion(), 100 * named + 3 * number, named)
        assert len(list(tmp_path.rglob("*.motion"))) == total


def test_the_oldest_make_room_and_all_expire_even_with_keeping_turned_off(tmp_path, monkeypatch):
    monkeypatch.setattr(kept, "MAX_BYTES", 3.5 * len(motion().encode()))
    motions = KeptMotions(tmp_path, 7)
    for start in range(0, 15, 3):
        motions.add(motion(), start, named=True)
    assert [bool(motions.find("boot", at, 1)) for at in range(1, 15, 3)] == [False] * 2 + [True] * 3
    now = time.time()
    for days, left in ((6.9, 3), (7.1, 0)):
        monkeypatch.setattr(time, "time", lambda days=days: now + days * DAY)
        KeptMotions(tmp_path, 0)
        assert len(list(tmp_path.rglob("*.motion"))) == left
