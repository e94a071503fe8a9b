import json
import random
import resource
import time
import tracemalloc

import numpy as np
import pytest
import sigmf

from brokers import wait_until
from capture_rig import TOPICS, rig  # noqa: F401
from quorad.acquisition import Acquisition
from quorad.datasets import load_dataset
from quorad.datasets.sheet import MARK, MODEL_LABELLED
from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.model import load_model
from quorad.mqtt.broker import Broker
from quorad.protocol.captures import REPLY, Reply, Request
from quorad.protocol.topics import Message
from quorad.simulation import Room, takes
from quorad.tools.capture.client import Capture, CaptureClient
from quorad.tools.capture.folder import TakeFolder
from quorad.training import train
from quorad_edge.captures import CaptureServer
from quorad_edge.recent import Recent, Ring

# ruff: noqa: F811
QUICK = ("--person", "p1", "--day", "monday", "--seconds", 1.5, "--countdown", 0, "--repeats", 1)


def of_kind(events, kind):
    return [event for event in events if event["event"] == kind]


def capture(samples=(1, 2, 3), tuning=(5.8e9, 10, 0)):
    samples = np.array(samples, np.complex64)
    about = Reply("id", "boot", Acquisition(2000.0, True, *tuning), 0, 3, 0.0, 0.5, samples[:3])
    return Capture(about, samples, 0.5)


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_takes_are_redone_survive_a_kill_and_resume(rig, tmp_path):
    folder = tmp_path / "takes"
    rig.radar("..\\east", carrier=5.74e9, rx_gain=10, tx_gain=3)
    rig.radar("west", past=9, carrier=5.7401e9, complex=False)
    rig.radar("blind", echo=0)
    record = ("record", folder, "--labels", "push,pull", *QUICK)
    cues = []

    def act(event, process):
        if event["event"] == "go":
            cues.append(event["label"])
            if cues == ["push", "push", "pull"]:
                process.kill()
            elif len(cues) > 1:  # the first cue is missed
                rig.motions.append(time.monotonic())

    _, events, _ = rig.run(*record, "--radars", "..\\east,west,blind", on_event=act)
    assert "hear each other" in of_kind(events, "warning")[0]["warning"]
    assert of_kind(events, "redo")[0]["reason"] == "no radar saw a motion"
    seen = {name: view["seen"] for name, view in of_kind(events, "take")[-1]["radars"].items()}
    assert seen == {"..\\east": True, "west": True, "blind": False}
    earlier = files_in(folder / "take-0001")

    status, events, _ = rig.run(*record, "--ask", on_event=act, answers="\nn\n\n\n")
    assert status == 0
    assert [event["label"] for event in of_kind(events, "take")] == ["pull", "pull"]
    assert files_in(folder / "take-0001") == earlier
    assert {path.stem for path in files_in(folder)} == {"labels", "1", "2", "3"}
    push, pull = load_dataset(folder).takes
    assert (push.label, pull.label, pull.person, pull.day) == ("push", "pull", "p1", "monday")
    east, west = pull.clips["..\\east"], pull.clips["west"]
    assert east.acquisition == Acquisition(2000, True, 5.74e9, 10, 3)
    assert west.acquisition == Acquisition(2000, False, 5.7401e9)
    # The agents' sample counts differ by 4 s, yet the motion lies at the same place in both.
    middles = [np.abs(clip.read().real - 0.1).argmax() / clip.rate for clip in (east, west)]
    assert middles[0] == pytest.approx(middles[1], abs=0.4)
    sigmf.fromfile(str(east.recording.path)).validate()


def test_a_missed_motion_is_added_from_the_ring(rig, tmp_path):
    folder, now = tmp_path / "takes", time.monotonic()
    rig.motions += [now - 9, now - 4]
    rig.radar("a", past=14, carrier=5.74e9, rx_gain=10)
    rig.radar("b", past=12)
    last = ("record", folder, "--last", 120, "--label", "push", "--radars", "a,b")
    status, events, errors = rig.run(*last)
    assert (status, len(of_kind(events, "motion"))) == (2, 2)
    assert "--motion" in errors
    assert rig.run(*last, "--motion", 2)[0] == 0
    (take,) = load_dataset(folder).takes
    for clip in take.clips.values():
        assert 1.2 < clip.seconds < 2.2
        assert np.abs(clip.read() - 0.1).max() == pytest.approx(0.01, rel=0.1)

    def full_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))

    earlier = files_in(folder)
    status, _, errors = rig.run(*last, "--motion", 1, preexec_fn=full_disk)
    assert (status, files_in(folder)) == (1, earlier)
    assert "take-0002" in errors


def test_unfit_radars_are_named(rig, tmp_path):
    record = ("record", tmp_path / "takes", "--labels", "push", *QUICK)
    with TakeFolder(tmp_path / "takes") as folder:
        folder.add({"a": capture()}, "pull", "p1", "monday")
    status, _, errors = rig.run(*record, "--radars", "a", "--patience", 2)
    assert status == 1
    assert "--captures" in errors
    rig.radar("a", carrier=2.45e9)
    assert "retune" in rig.run(*record)[2]
    rig.radar("a")
    assert "two agents use the name a" in rig.run(*record, "--patience", 30, "--radars", "a,b")[2]


def test_a_sheet_keeps_the_layout_that_a_spreadsheet_gave_it(tmp_path):
    saved = b"\xef\xbb\xbfMy takes\r\nLabel;File;Notes;Radar;Take;Person;Date"
    (tmp_path / "labels.csv").write_bytes(saved)
    (tmp_path / "take-0007").mkdir()  # left by a kill
    with TakeFolder(tmp_path) as folder:
        assert folder.add({"a;b": capture()}, "push", "p1", "monday") == "take-0008"
        assert folder.counts("P1", "monday") == {"push": 1}
        assert not folder.counts("p1", "tuesday")
        with pytest.raises(InputError, match="another quorad command"), TakeFolder(tmp_path):
            pass
    assert (tmp_path / "labels.csv").read_bytes().startswith(saved + b'\r\n"push";"take-0008/')
    assert load_dataset(tmp_path).radars == ("a;b",)
    sheet = tmp_path / "labels.csv"
    sheet.write_bytes(sheet.read_bytes().replace(b';"";', b';"two\r\nlines";'))
    with TakeFolder(tmp_path) as folder:
        assert folder.change(lambda row: row["label"] == "push", {MARK: MODEL_LABELLED}) == 1
    assert sheet.read_bytes().startswith(saved + b";quorad_mark\r\n")
    assert (
        b'"two\r\nlines"' in sheet.read_bytes() and load_dataset(tmp_path).takes[0].model_labelled
    )


def test_a_data_set_of_folders_is_not_hidden_by_a_new_sheet(tmp_path):
    (tmp_path / "push").mkdir()
    with pytest.raises(InputError, match="new folder"), TakeFolder(tmp_path):
        pass


def test_gains_reach_the_model(tmp_path):
    room = Room.spread_out(1)
    with TakeFolder(tmp_path) as folder:
        for take in takes(room, ["push", "wave"], 1, 4):
            captures = {"a": capture(take.iq[room.names[0]])}
            folder.add(captures, take.label, "p1", "monday")
    train(load_dataset(tmp_path)).save(tmp_path / "m.quorad")
    radar = load_model(tmp_path / "m.quorad").radar("a")
    assert radar.acquisition == Acquisition(0, True, 5.8e9, 10, 0)
    assert radar.differences(Acquisition(0, True, 5.8e9, 10)) == []
    assert radar.differences(Acquisition(0, True, 5.81e9, 10, 6)) == [
        "the carrier of a is 5810 MHz, but was 5800 MHz in training",
        "the transmit gain of a is 6 dB, but was 0 dB in training",
    ]


def test_the_ring_wraps_and_forgets():
    ring = Ring(10, Acquisition())
    ring.add(np.arange(7, dtype=np.complex64), 0.25)
    ring.add(np.arange(7, 14, dtype=np.complex64), 0.5)
    assert ring.read(4, 100)[0].tolist() == list(range(4, 14))
    assert (ring.read(4, 3)[1], ring.read(4, 4)[1], len(ring.read(3, 5)[0])) == (0.25, 0.5, 0)
    ring.lose(10**12)
    assert np.isnan(ring.read(ring.first, 10)[0]).sum() == 10


def test_a_gap_keeps_its_place_and_a_flood_stops_nothing(mosquitto, observe):
    broker = Broker.parse(mosquitto.url)
    recent = Recent(Acquisition(200_000, True, 5.8e9), None)
    server = CaptureServer(recent, "a", broker, TOPICS)
    second = np.full(200_000, 0.5, np.complex64)
    with server, CaptureClient(broker, TOPICS, 60) as client:
        for chunk in (Chunk(second), Chunk(second[:0], gap=100_000), Chunk(second)):
            recent.feed(chunk)
        topics = TOPICS.capture_request, TOPICS.radar("a", REPLY)
        link, rng = observe(mosquitto.url).link, random.Random(0)
        for number in range(2000):
            link.wait_for_room()
            link.publish(topics[number % 2], rng.randbytes(rng.randrange(200)))
        about = wait_until(lambda: client.roll_call(["a"], 5).get("a"), "the agent").reply
        got = client.fetch("a", about, 0, about.end)
    assert (about.acquisition.rate, about.end, got.peak) == (2000, 5000, 0.5)
    assert np.isnan(got.samples[2000:3000]).all()
    assert np.isnan(got.samples).sum() < 1020
    assert np.nanmax(np.abs(got.samples - 0.5)) < 1e-4


def test_random_payloads_raise_nothing_and_keep_no_memory():
    broker, rng = Broker.parse("mqtt://127.0.0.1"), random.Random(0)  # never opened
    recent = Recent(Acquisition(2000, True), None)
    server = CaptureServer(recent, "a", broker, TOPICS)
    recent.feed(Chunk(np.ones(100, np.complex64)))
    client = CaptureClient(broker, TOPICS, 1)
    valid = [Request("id", "a", 0, 5).encode(), capture().about.encode().partition(b"\n")[0]]
    odd = [None, True, -1, 0.5, 2**53, 10**400, float("nan"), "", "\ud800", [], {}]
    payloads = [b"[" * 2000, *(rng.randbytes(rng.randrange(99)) for _ in range(100_000))]
    for fields in map(json.loads, valid):
        payloads += [json.dumps(fields | {key: v}).encode() for key in fields for v in odd]
    for number, payload in enumerate(payloads):
        if number == 90_000:
            tracemalloc.start()
        message = Message(TOPICS.radar(str(number), REPLY), payload, False, 0.0)
        server._answer(message)
        client._on_message(message)
    kept = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert kept < 200_000


def test_the_same_motion_is_not_added_twice(rig, tmp_path):
    rig.radar("a")
    rig.motions.append(time.monotonic() + 1)
    time.sleep(3)
    last = "record", tmp_path / "takes", "--last", 30, "--label", "push", "--person", "p1"
    assert rig.run(*last)[0] == 0
    assert "already in" in rig.run(*last)[2]
