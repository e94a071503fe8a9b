import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import pytest

from quorad import load_model
from quorad.errors import InputError
from quorad.listening.gathering import Decision
from quorad.protocol.queries import Ask, Query
from quorad.site.history import DAY, History
from quorad_fusion.archive import FILE, Archive

NOW = 1.8e9


def records(count, at=NOW, label="push", size=0):
    return [
        {"id": f"{at}-{n}", "at": at + n, "label": label, "pad": "x" * size} for n in range(count)
    ]


def read(history, **filters):
    found, after = [], 0
    while True:
        page, after = history.decisions(Query("", Ask.DECISIONS, after=after, **filters))
        found += map(json.loads, page.splitlines())
        if not after:
            return found


@pytest.fixture
def history(tmp_path):
    with closing(History(tmp_path / FILE, 30, max_bytes=8 << 20)) as opened:
        yield opened


def test_pages_hold_every_decision_once_and_filters_are_only_text(history):
    odd = records(1, NOW - DAY, "x' OR '1'='1")
    history.add(odd + (many := records(3000, size=2000)))
    assert read(history) == odd + many
    assert read(history, since=NOW + 2000) == many[2000:]
    assert read(history, label=odd[0]["label"]) == read(history, decision=odd[0]["id"]) == odd
    assert read(history, since=2 * NOW) == read(history, label="%") == []


def test_the_old_and_the_surplus_go_first(history, tmp_path):
    history.add(records(10, NOW - 31 * DAY) + records(10))
    history.prune(NOW)
    assert read(history) == records(10) and len(history.summary(NOW)["days"]) == 1
    for number in range(1, 21):
        history.add(records(5000, NOW + 5000 * number, size=100))
        while history.prune(NOW):
            pass
    assert (tmp_path / FILE).stat().st_size < 11 << 20
    assert read(history)[-1]["at"] == NOW + 104_999


def test_an_outage_lasts_until_the_state_changes(history):
    for at, trouble in enumerate(["", "offline", "offline", "faulty", ""]):
        history.note_state("a", trouble, at)
    assert [(o["state"], o["start"], o["stop"]) for o in history.outages(0)] == [
        ("offline", 1, 3),
        ("faulty", 3, 4),
    ]


WRITER = """
import itertools, pathlib, sys
from quorad.site.history import History
history = History(pathlib.Path(sys.argv[1]), 30)
for n in itertools.count():
    history.add([{"id": f"{n}-{k}", "at": 1e9, "label": "push"} for k in range(100)])
    print(n, flush=True)
"""


def test_it_is_whole_after_a_kill(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", WRITER, tmp_path / FILE], stdout=subprocess.PIPE
    ) as writer:
        for _ in range(20):
            writer.stdout.readline()
        writer.kill()
    history = History(tmp_path / FILE, 30)
    [counts] = history.summary(1e9)["days"].values()
    assert len(read(history)) == counts["push"] >= 2000


def test_a_full_disk_loses_nothing_once_there_is_room(tmp_path, room_model, caplog):
    archive, model = Archive(tmp_path, 30), load_model(room_model)
    with archive.current() as history:
        history._db.execute("PRAGMA max_page_count = 20")
    for number in range(2000):
        archive.add(model, Decision("push", 1, 0, {}, id=str(number)), time.time())
    with archive.current() as history:
        assert "disk is full" in caplog.text
        history._db.execute("PRAGMA max_page_count = 100000")
    with archive.current() as history:
        assert [int(record["id"]) for record in read(history)] == list(range(2000))


def test_with_no_days_the_old_history_goes_and_no_new_one_comes(tmp_path, room_model):
    model = load_model(room_model)
    for days, count in ((30, 1), (0, 0)):
        with closing(Archive(tmp_path, days)) as archive:
            archive.add(model, Decision("push", 1, 0, {}, id=str(days)), time.time())
            with archive.current() as history:
                assert len(read(history)) == count


def test_a_damaged_file_is_set_aside_and_a_later_one_is_refused(tmp_path):
    (tmp_path / FILE).write_bytes(b"not a database" * 100)
    Archive(tmp_path, 30).close()
    assert (tmp_path / "history.damaged").exists()
    with closing(sqlite3.connect(tmp_path / FILE)) as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="later Quorad"):
        Archive(tmp_path, 30)
