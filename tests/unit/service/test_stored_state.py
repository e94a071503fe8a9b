"""What services and `install site` stored in format 1. From 0.2.0 on, never remake these."""

import shutil

import pytest

from places import ROOT
from quorad import load_model
from quorad.model.file import load_share
from quorad.protocol.queries import Ask, Query
from quorad.service.bundles import Bundle
from quorad.service.models import Models
from quorad.service.site_plan import SitePlan
from quorad.site.history import History
from quorad_edge.kept import KeptMotions


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(
        ROOT / "tests/format2/state", tmp_path / "state", copy_function=shutil.copy
    )


def test_history(stored):
    history = History(stored / "history.sqlite", 30)
    assert b'"label":"push"' in history.decisions(Query("", Ask.DECISIONS, decision="run-1"))[0]
    assert history.outages(0) == [{"radar": "radar1", "state": "offline", "start": 5, "stop": None}]


def test_a_model_store_with_a_radar_s_share(stored):
    share = Models(None, stored, lambda path: load_share(path, "radar1")).load()
    whole = load_model(ROOT / "tests/format2/room.quorad")
    assert (share.id, share.radar.block.data) == (whole.id, whole.radar("radar1").block.data)


def test_a_kept_motion(stored):
    motion = KeptMotions(stored, 7).find("run", 10.5, 1)
    assert (motion.acquisition.carrier, motion.samples[-1]) == (5.8e9, 99 + 1j)


def test_a_site_and_a_bundle(stored):
    assert SitePlan.load(stored).radars["left"]["carrier"] == 5.76e9
    bundle = Bundle.decode((stored / "left.bundle").read_bytes(), "it")
    assert "etc/quorad/edge-left.toml" in [file.path for file in bundle.files(stored)]


def test_the_last_good_model_outlives_a_damaged_file_and_a_restart(tmp_path):
    path = tmp_path / "site.quorad"
    shutil.copy(ROOT / "tests/format2/room.quorad", path)
    good = Models(path, tmp_path / "state", load_model).load()
    path.write_bytes(b"half a copy")
    assert Models(path, tmp_path / "state", load_model).load().id == good.id
