"""A site that remembers: history, kept motions, review, teaching and the controls."""

import json
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from bench.live_room import LiveRoom
from bench.recognition import score_scene, trained_in
from brokers import wait_until
from learning_site import RADARS
from page_tools import fetch, page_url
from quorad import load_model
from quorad.datasets import load_dataset
from quorad.matching import StreamScore
from quorad.mqtt.link import Link
from quorad.simulation import GESTURES, Person, Radar, Room, Scene, write_scene

ROOM = Room.spread_out()


@pytest.fixture
def takes(room_dataset, tmp_path):
    return shutil.copytree(room_dataset, tmp_path / "takes")


def test_a_wrong_decision_is_corrected_from_the_page_in_four_steps(
    learning_site, browser, takes, tmp_path
):
    site = learning_site
    person = replace(Person.random(np.random.default_rng(3)), left_handed=True, facing=35)
    write_scene(tmp_path / "scene", scene := Scene.from_labels(ROOM, person, GESTURES * 2, lead=4))
    site.start("fusion")

    def truth(decision):
        return next(m.label for m in scene.script if m.start < decision["time"] < m.stop)

    wrong = next(d for d in site.replay(tmp_path / "scene") if d["label"] != truth(d))
    site.stop("fusion", how="kill")
    site.start_all()
    url = site.begin("review", takes).stdout.readline().split()[1]
    browser.get(url)
    browser.click(f'li[data-id="{wrong["id"]}"]')
    wait_until(lambda: wrong["id"] in browser.texts("#decision")[0], "the decision")
    wait_until(
        lambda: browser.value("[...document.images].filter(i => i.naturalWidth).length") == 3,
        "pictures",
    )
    sheet = (takes / "labels.csv").read_text()
    browser.press("0")
    browser.await_texts(".given:not(:empty)", ["unknown"])
    browser.press("u")
    browser.await_texts(".given:not(:empty)", [])
    assert (takes / "labels.csv").read_text().splitlines()[1:] == sheet.splitlines()[1:]
    assert not list(takes.glob("take-*"))

    browser.press(str(1 + sorted(GESTURES).index(truth(wrong))) + "t")
    wait_until(lambda: browser.texts("#comparison") or browser.texts("#step.note"), "the training")
    assert browser.texts("#comparison td")[0] == "0 of 1"
    browser.press("d")
    wait_until(lambda: "runs on fusion, radar1" in "".join(browser.texts("#step")), "the deploy")
    assert not browser.get_log("browser")

    root, token = url.rsplit("/", 2)[:2]
    assert fetch(f"{root}/{token[::-1]}/")[0] == fetch(url, Host="other.example")[0] == 403
    assert fetch(f"{url}train", "POST", Origin="http://other.example")[0] == 403
    assert fetch(f"{url}train", "POST")[0] == 415
    site.stop(*RADARS)
    again = [
        d["label"] for d in site.replay(tmp_path / "scene") if abs(d["time"] - wrong["time"]) < 0.5
    ]
    assert again == [truth(wrong)]


@pytest.mark.parametrize(
    "pupil",
    [Radar("radar1", (-1.2, 1.4, 1.3), 5.75e9), Radar("radar4", (0.3, -1.8, 1.6), 5.87e9)],
    ids=["moved", "new"],
)
def test_the_others_teach_a_radar_about_as_well_as_true_labels(
    learning_site, takes, tmp_path, spawn, pupil
):
    site = learning_site
    room = replace(
        ROOM, radars=list(({r.name: r for r in ROOM.radars} | {pupil.name: pupil}).values())
    )
    site.start("fusion")

    def use(room, seed, rounds):
        person = Person.random(np.random.default_rng(seed))
        write_scene(
            folder := tmp_path / f"use{seed}",
            Scene.from_labels(room, person, GESTURES * rounds, lead=4, seed=seed),
        )
        return site.replay(folder, room.names[::-1])

    use(ROOM, 199, 3)  # before the change
    for seed in range(200, 205):
        use(room, seed, 3)
    site.stop("fusion")
    site.start_all()
    if pupil.name not in RADARS:
        site.start(pupil.name, model=False)
        wait_until(lambda: site.state(pupil.name) == "faulty", "the new radar")
    [taught] = site.run("teach", takes, "--radar", pupil.name)
    assert 75 <= taught["added"] <= 92 and taught["retired"] == 180 * (pupil.name in RADARS)
    assert len(list(takes.rglob("radar1.sigmf-data"))) == 180
    assert site.run("teach", takes, "--radar", pupil.name)[0]["added"] == 0

    training = spawn(
        "quorad", "train", takes, "-o", tmp_path / "new.quorad", "--json", stdout=subprocess.PIPE
    )
    scores = json.loads(training.communicate()[0])
    assert scores["takes"] == 180 and scores["radars"][pupil.name] is None
    scenes = [
        Scene.from_labels(
            room, Person.random(np.random.default_rng(s)), GESTURES * 2, lead=4, seed=s
        )
        for s in range(300, 310)
    ]
    ours, true = (
        sum((score_scene(model, scene, [pupil.name]) for scene in scenes), StreamScore()).figures()[
            "right"
        ]
        for model in (load_model(tmp_path / "new.quorad"), trained_in(room, 0, people=5, repeats=3))
    )
    print(f"taught {ours:.1%}, true labels {true:.1%}")
    assert ours >= true - 0.05
    assert site.run("deploy", tmp_path / "new.quorad")[0]["switched"] == [
        "fusion",
        *sorted(room.names),
    ]


def test_a_live_site_keeps_what_it_heard_until_it_is_erased(learning_site, tmp_path, browser):
    site, folder = learning_site, tmp_path / "takes"
    with LiveRoom(ROOM) as room:
        room.gains["radar3"] = 0.0  # so it keeps only what the site tells it of
        site.start_all("--http", 0, room=room)
        decision = wait_until(lambda: site.observer.json("/decision")[1:], "decisions")[0]
        record = "record", folder, "--decision", decision["id"], "--label"
        assert site.run(*record, "clap")[-1]["event"] == "saved"
        assert site.run(*record, "push")[-1]["event"] == "relabelled"
        [take] = load_dataset(folder).takes
        assert (take.label, sorted(take.clips), decision["radars"]) == ("push", RADARS, RADARS[:2])
        assert (
            load_model(site.model)
            .fuse(
                {
                    "radar1": load_model(site.model)
                    .radar("radar1")
                    .vote(take.clips["radar1"])
                    .probabilities
                }
            )
            .label
            == decision["label"]
        )
        assert "no decision 'x'" in site.refusal(
            "record", folder, "--decision", "x", "--label", "a"
        )
        site.stop("radar2")

    stored = site.run("history", "--since", "1h", "--label", decision["label"].upper())[0]
    assert decision.items() <= stored.items() and stored["model"] == load_model(site.model).id
    assert [vote["label"] for vote in stored["votes"]] == [decision["label"]] * 2
    assert decision["id"] in site.begin("history").communicate()[0]
    assert any(
        o["radar"] == "radar2" and o["state"] == "offline" for o in site.run("history", "--outages")
    )
    browser.get(page_url(site.folder / "fusion.log"))
    wait_until(
        lambda: browser.texts(".days td") and "radar2" in browser.texts("#history")[0], "the counts"
    )

    overheard = []
    for user in ("homeassistant", "radar2"):
        link = Link(site.hub.broker(user), {"#": 0}, overheard.append)
        link.open()
        link.wait_for_room()
    site.run(*record, "wave")
    assert not [m for m in overheard if re.search("reply|query", m.topic)]

    assert "radar2 is offline, so it still has" in site.refusal("history", "--erase")
    assert [bool(list((site.folder / name).rglob("*.motion"))) for name in RADARS] == [
        False,
        True,
        False,
    ]
    assert decision["id"] not in (d["id"] for d in site.run("history"))
    assert not any(
        decision["id"].encode() + b'"' in path.read_bytes()
        for path in (site.folder / "fusion").glob("history*")
    )


def test_decisions_are_muted_while_record_prompts_and_no_longer_if_it_dies(
    live_site, spawn, tmp_path
):
    site = live_site
    site.start_fusion("--motion-minutes", 0.1)
    for radar in RADARS:
        site.start_agent(radar, "--captures", "--state", tmp_path / radar)
    site.next_decision(5)
    record = spawn(
        "quorad",
        "record",
        tmp_path / "takes",
        "--labels",
        "a",
        "--broker",
        site.broker.url,
        "--no-ask",
    )
    wait_until(lambda: site.observer.latest("fusion/status")["muted"], "the muting")
    count = len(site.observer.payloads("/decision"))
    wait_until(
        lambda: site.observer.latest("fusion/status")["rejected"].get("muted", 0) >= 6,
        "two motions",
    )
    assert len(site.observer.payloads("/decision")) == count
    assert site.observer.latest("fusion/status")["motion"]
    record.kill()
    site.next_decision(3)
    for radar in RADARS:
        site.processes[radar].terminate()
    wait_until(lambda: not site.observer.latest("fusion/status")["motion"], "the end of the motion")
    assert not list(tmp_path.rglob("*.motion"))
