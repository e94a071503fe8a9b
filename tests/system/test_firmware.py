"""The firmware on an emulated Cortex-M4F, against the host, and relayed to a site."""

import dataclasses
import os
import re
import shutil
import subprocess
import time
import tty
from unittest.mock import ANY

import numpy as np
import pytest
from click.testing import CliRunner

from brokers import PATIENCE, lack, wait_until
from builders import as_dataset
from places import ROOT
from quorad import load_model
from quorad.cli.export import command as export_command
from quorad.datasets import load_dataset
from quorad.errors import InputError
from quorad.evaluation.trial import Trial
from quorad.listening.gathering import decide_recorded
from quorad.listening.stamps import read_motion_stamp
from quorad.model.c_source import export
from quorad.simulation import GESTURES, Disturbances, Person, Room, Scene, takes, write_scene
from quorad.training import TrainSettings, train
from quorad_edge.sources.board.frames import MOTION, Deframer, Kind
from quorad_edge.sources.board.line import SerialLine

FIRMWARE = ROOT / "firmware"
ROOM = Room.spread_out()
RADAR = ROOM.names[0]


def scene_of(seed, labels):
    person = Person.random(np.random.default_rng(seed))
    return Scene.from_labels(ROOM, person, labels, (1, 2), lead=5, seed=seed)


def motions_of(model, radar, samples):
    listener = model.radar(radar).listen(ROOM.rate)
    return listener.feed(samples) + listener.flush()


@dataclasses.dataclass
class Run:
    line: bytes
    figures: dict

    @property
    def frames(self):
        return Deframer().feed(self.line)

    @property
    def votes(self):
        return [frame for frame in self.frames if frame.kind == Kind.VOTE]


@pytest.fixture(scope="module")
def model_path(room_dataset, tmp_path_factory):
    path = tmp_path_factory.mktemp("small") / "room.quorad"
    train(load_dataset(room_dataset), TrainSettings(max_model_kb=80)).save(path)
    return path


@pytest.fixture(scope="module")
def model(model_path):
    return load_model(model_path)


@pytest.fixture(scope="module")
def emulate(model, tmp_path_factory):
    for tool in ("make", "arm-none-eabi-gcc", "qemu-system-arm"):
        if not shutil.which(tool):
            lack(tool)
    folder = tmp_path_factory.mktemp("board")

    def run(samples, *settings, radar=RADAR, live=False):
        export(model, radar, folder)
        data = samples.astype(np.complex64).tobytes()
        (folder / "samples").write_bytes(data)
        make = ["make", "-sj2", "-f", FIRMWARE / "Makefile", "run", f"DIR={folder}"]
        make += [f"RATE={ROOM.rate}", f"SAMPLES={'/dev/stdin' if live else folder / 'samples'}"]
        done = subprocess.run([*make, *settings], input=data if live else b"", capture_output=True)
        output = (done.stdout + done.stderr).decode()
        figures = {k: int(n) for k, n in re.findall(r"^ *(\w[\w ]*): +(\d+)", output, re.M)}
        assert "instructions" in figures and "warning:" not in output, output
        return Run((folder / "uart.bin").read_bytes(), figures)

    return run


@pytest.fixture(scope="module")
def short():
    scene = scene_of(700, GESTURES)
    return scene, scene.render()


@pytest.fixture(scope="module")
def live_line(emulate, short):
    run = emulate(short[1][RADAR], live=True)
    assert len(run.votes) >= len(GESTURES) and not any(frame.recorded for frame in run.frames)
    return run.line


def compare(model, radar, run, samples):
    """Checks the motions, and returns how many lattice steps each vote is from the host's."""
    part, steps = model.radar(radar), []
    for frame, motion in zip(run.votes, motions_of(model, radar, samples), strict=True):
        start, stop, peak, continues = MOTION.unpack_from(frame.body)
        assert (start, stop, frame.clock) == pytest.approx(
            (motion.start, motion.stop, motion.emitted)
        )
        assert (peak, continues) == (pytest.approx(motion.peak, abs=0.5), motion.continues)
        messages = frame.body[MOTION.size :], part.pack(model.tag, 0, motion.vote)
        if messages[0] == messages[1]:
            steps.append(0)
        else:
            board, host = (part.unpack(message)[2] for message in messages)
            k = part.block._model.book.k
            steps.append(round(k * np.abs(board - host).sum() / 2))
    return steps


def test_the_board_votes_as_the_host_does_within_its_budgets(model, emulate):
    scene = scene_of(701, [*GESTURES * 6, ("wave", 6), "scratch_head"])
    steps = []
    for radar, samples in scene.render().items():
        run = emulate(samples, radar=radar)
        steps += compare(model, radar, run, samples)
        figures = run.figures
        assert len(model.radar(radar).block.data) < figures["FLASH"] <= 256 * 1024
        assert figures["RAM needed"] <= 96 * 1024
        assert figures["stack used"] < figures["stack reserved"]
        assert 1e5 < figures["instructions"] / scene.duration <= 10e6
        print(f"{radar}, {scene.duration:.0f} s: {figures}")
    print(f"{steps.count(0)} of {len(steps)} votes equal the host's")
    assert len(steps) >= 100 and max(steps) <= 1 and steps.count(0) >= 0.99 * len(steps)


def test_a_stack_overflow_stops_the_board(emulate, short):
    with pytest.raises(AssertionError, match="hard fault"):
        emulate(short[1][RADAR], "STACK=2560")


def test_a_board_with_one_channel_refuses_a_model_of_i_and_q(emulate, short):
    run = emulate(short[1][RADAR].real)
    assert not run.votes and run.frames[-1].kind == Kind.UNFIT


def test_the_board_cleans_and_spots_as_the_host_does(model, emulate):
    untidy = Disturbances(clicks=1, carrier_offset=7)
    scene = Scene.from_labels(ROOM, Person(), GESTURES, 0.3, lead=5, disturbances=untidy)
    samples = scene.render()[RADAR]
    steps = compare(model, RADAR, emulate(samples), samples)
    assert len(steps) >= len(GESTURES) - 1 and max(steps) <= 1


def test_lost_samples_are_a_gap(model, emulate, short):
    samples = short[1][RADAR].copy()
    samples[7001:7300] = np.nan
    steps = compare(model, RADAR, emulate(samples), samples)
    assert len(steps) >= len(GESTURES) and max(steps) <= 1


def test_the_small_model_is_nearly_as_accurate(model, room_model):
    unseen = as_dataset(ROOM, takes(ROOM, people=25, repeats=1, seed=710)).takes

    def accuracy(model):
        return np.mean([o.verdict.label == o.truth for o in Trial.of(model, unseen).outcomes()])

    small, full = accuracy(model), accuracy(load_model(room_model))
    print(f"the small model names {small:.1%}, the full one {full:.1%}")
    assert small >= full - 0.02


def test_noise_costs_only_the_frames_that_it_hits(live_line):
    frames, rng = Deframer().feed(live_line), np.random.default_rng(0)
    damaged = bytearray(live_line)
    for at in range(100, len(damaged), 500):
        damaged[at] ^= 0x10
    noisy, deframer = rng.bytes(5000) + bytes(5000) + damaged, Deframer()
    kept = [f for at in range(0, len(noisy), 7) for f in deframer.feed(noisy[at : at + 7])]
    assert set(kept) < set(frames)
    assert len(frames) - len(kept) == len(range(100, len(damaged), 500))


class Cable:
    """A pseudo-terminal under a fixed name, as udev gives a USB adapter."""

    def __init__(self, path):
        self.path, self._ends = path, ()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        self.path.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self.path.unlink(missing_ok=True)
        for end in self._ends:
            os.close(end)
        self._ends = ()

    def send(self, data):
        while data:
            data = data[os.write(self._ends[0], data) :]


@pytest.fixture
def cable(tmp_path):
    cable = Cable(tmp_path / "tty")
    cable.plug()
    yield cable
    cable.unplug()


@pytest.fixture
def observer(mosquitto, observe):
    return observe(mosquitto.url)


def await_fault(observer, words, radar=RADAR):
    wait_until(
        lambda: re.search(words, observer.latest(f"{radar}/status").get("fault", "?")), words
    )


@pytest.fixture
def relay(mosquitto, observer, spawn, model_path, cable):
    def start(*arguments, radar=RADAR, model=model_path):
        own = ("--radar", radar, "--source", f"serial:{cable.path}", *arguments)
        agent = spawn("quorad_edge", "--broker", mosquitto.url, "--model", model, *own)
        await_fault(observer, "no word", radar)
        return agent

    return start


@pytest.mark.parametrize("speed", [0, 20], ids=["others ahead", "others behind"])
def test_the_board_takes_part_in_decisions(
    speed, model, model_path, emulate, short, mosquitto, observer, spawn, relay, cable, tmp_path
):
    scene, samples = short
    write_scene(tmp_path / "stream", scene)
    shared = ("--broker", mosquitto.url, "--model", model_path)
    spawn("quorad_fusion", *shared)
    for name in ROOM.names[1:]:
        source = ("--source", tmp_path / "stream" / f"{name}.sigmf-meta", "--speed", speed)
        spawn("quorad_edge", *shared, "--radar", name, *source, "--wait", PATIENCE)
    agent = relay("--wait", PATIENCE)
    cable.send(b"bootloader 1.0\r\n" + emulate(samples[RADAR]).line)
    assert agent.wait(PATIENCE) == 0

    expected = list(decide_recorded(model, {n: motions_of(model, n, samples[n]) for n in samples}))
    assert sum(decision.radars == list(ROOM.names) for decision in expected) >= len(GESTURES) - 1
    wait_until(lambda: len(observer.json("decision")) >= len(expected), "the decisions")
    assert observer.json("decision") == [decision.fields() | {"id": ANY} for decision in expected]


def test_a_live_board_is_stamped_by_arrival_through_a_reset_and_an_unplugging(
    model, live_line, observer, relay, cable
):
    pieces = [b"\xc0" + piece + b"\xc0" for piece in live_line.split(b"\xc0") if piece]
    frames = Deframer().feed(live_line)
    first = next(n for n, frame in enumerate(frames) if frame.kind == Kind.VOTE)
    age = frames[first].clock - np.mean(MOTION.unpack_from(frames[first].body)[:2])

    def boot_and_vote():
        before = observer.latest(f"{RADAR}/status")["clock"]
        seen = len(observer.payloads("vote"))
        cable.send(b"\x00\xff" + b"".join(pieces[: first + 1]))
        [payload] = wait_until(lambda: observer.payloads("vote")[seen:], "a vote")
        middle, _ = read_motion_stamp(model.radar(RADAR).unpack(payload)[1], before)
        # The agent began its clock after we began ours.
        assert before - 0.3 <= middle + age <= time.monotonic() - began + 0.02
        assert payload[3:] == frames[first].body[MOTION.size + 3 :]

    began = time.monotonic()
    agent = relay()
    boot_and_vote()
    boot_and_vote()
    cable.unplug()
    await_fault(observer, "cannot read")
    cable.plug()
    await_fault(observer, "^$|no word")
    boot_and_vote()
    assert agent.poll() is None
    wait_until(lambda: observer.latest(f"{RADAR}/status").get("gaps") == 2, "both resets")


@pytest.mark.parametrize("wrong", ["model", "radar"])
def test_a_board_with_something_else_is_reported(
    wrong, room_model, live_line, observer, relay, cable
):
    radar = ROOM.names[1] if wrong == "radar" else RADAR
    relay(radar=radar, **({"model": room_model} if wrong == "model" else {}))
    cable.send(live_line)
    await_fault(observer, f"the board holds (another )?{wrong}", radar)
    observer.sync()
    assert not observer.payloads("vote")


def test_a_board_short_of_memory_says_so(emulate, short, observer, relay, cable):
    run = emulate(short[1][RADAR], "RAM_KB=32")
    assert {frame.kind for frame in run.frames} == {Kind.UNFIT}
    relay()
    cable.send(run.line)
    await_fault(observer, r"needs \d+ bytes of RAM")


def test_the_check_hears_the_board(live_line, mosquitto, spawn, model_path, cable):
    own = ("--model", model_path, "--radar", RADAR, "--source", f"serial:{cable.path}", "--check")
    agent = spawn("quorad_edge", "--broker", mosquitto.url, *own, stdout=subprocess.PIPE, text=True)
    beat = live_line[: live_line.index(b"\xc0", 1) + 1]
    wait_until(lambda: cable.send(beat) or time.sleep(0.2) or agent.poll() is not None, "the check")
    assert "holds this model" in agent.communicate()[0] and agent.returncode == 0


@pytest.mark.parametrize("source", ["serial:", "serial:/dev/x,9600", "serial:/dev/x,baud=0"])
def test_a_malformed_source_is_refused(source):
    with pytest.raises(InputError, match="serial:PORT"):
        SerialLine(source)


def test_a_name_stays_text_in_c(model, tmp_path):
    if not shutil.which("gcc"):
        lack("gcc")
    name = 'Küche"; *\\ ??= %s 1'
    radar = dataclasses.replace(model.radar(RADAR), name=name)
    source = export(dataclasses.replace(model, radars={name: radar}), name, tmp_path)
    main = tmp_path / "main.c"
    main.write_text(
        '#include <stdio.h>\n#include "radar.h"\nint main(void) { puts(quorad_exported.radar); }'
    )
    program = tmp_path / "program"
    subprocess.run(["gcc", "-std=c11", "-I", FIRMWARE, source, main, "-o", program], check=True)
    assert subprocess.check_output(program).decode() == f"{name}\n"


def test_export_overwrites_only_its_own_file(model_path, tmp_path):
    def run(radar):
        arguments = [str(model_path), "--radar", radar, "-o", str(tmp_path)]
        return CliRunner().invoke(export_command, arguments)

    path = tmp_path / "quorad_model.c"
    for radar in ROOM.names:
        assert run(radar).exit_code == 0 and f'"{radar}"' in path.read_text()
    path.write_text("int mine;")
    assert "not an earlier export" in str(run(RADAR).exception)
    assert path.read_text() == "int mine;"
