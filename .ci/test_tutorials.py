"""The tutorials to the letter, from the wheel, in an empty folder."""

import ctypes.util
import json
import os
import re
import signal
import subprocess
import time
from contextlib import contextmanager

import psutil
import pytest

from booting import Systemd
from brokers import lack, wait_until
from manual import BLOCK
from n210.control import Emulator, address_of
from places import ROOT
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import probe
from sound_card import SoundCard

pytestmark = pytest.mark.timeout(900)  # the takes are recorded in real time


def shape(line):
    """A line's words, without the ids, figures and voters that differ from run to run."""
    line = re.sub(r"(?<=\d\.\d\d)  (back|left|right).*", "", line)
    return re.sub(r"\b[0-9a-f]{16}\b|\b[0-9a-f]{8}-\d+|[-+]?\d+(?:\.\d+)?", "0", line).split()


class Reader:
    """Types a page's commands one by one, and moves when prompted to."""

    def __init__(self, text, shell, play):
        self._shell, self._play, self._printed = shell, play, []
        blocks = BLOCK.findall(text.replace("\\\n", ""))
        self.commands = [c for kind, lines in blocks if kind == "sh" for c in lines.splitlines()]
        self._shown = [s for kind, lines in blocks if kind == "text" for s in lines.splitlines()]

    @contextmanager
    def running(self, program, *replacements):
        """Starts the next command, which must name `program`. Gives a wait for a line of it."""
        command = self.commands.pop(0)
        assert program in command
        for old, new in replacements:
            command = command.replace(old, new)
        print("$", command)
        self._process = subprocess.Popen(
            self._shell(command),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        try:
            yield self._await_line
            self._printed += self._lines()
            assert self._process.wait() == 0
        finally:
            self._process.kill()

    def run(self, program, *replacements):
        """Runs the next command to its end, and returns what it printed."""
        start = len(self._printed)
        with self.running(program, *replacements):
            pass
        return "".join(self._printed[start:])

    def press_ctrl_c(self):
        first = psutil.Process(self._process.pid)
        family = [first, *first.children(recursive=True)]
        next(p for p in family if p.name() == "quorad").send_signal(signal.SIGINT)

    def finish(self):
        """Checks that no command is left, and that all the output shown was printed."""
        assert not self.commands
        printed = [shape(line) for line in self._printed]
        assert not [line for line in self._shown if line != "..." and shape(line) not in printed]

    def _lines(self):
        for line in self._process.stdout:
            print(line, end="")
            if prompt := re.match(r" *Go: (\w+)", line):
                self._play(prompt[1])
            yield line

    def _await_line(self, pattern):
        for line in self._lines():
            self._printed.append(line)
            if re.search(pattern, line):
                return line
        pytest.fail(f"the command ended without printing {pattern}")


def make_until_named(label, play, decided):
    """A model of so few takes may call a gesture unknown, but never another class."""
    for _ in range(3):
        time.sleep(3)  # the detectors learn their floors
        play(label)
        if (answer := decided()) != "unknown":
            break
    assert answer == label


def test_one_module_on_a_sound_card(workstation, tmp_path):
    with SoundCard(tmp_path) as card:
        settings = [f"{name}={value}" for name, value in card.environment.items()]
        settings.append(f"PATH={workstation}:{os.environ['PATH']}")

        def shell(command):
            return ["env", "-C", tmp_path, *settings, "bash", "-c", command]

        wrong = subprocess.run(shell("quorad scope --source sound:PCH"), capture_output=True)
        assert b"0: USB" in wrong.stderr

        reader = Reader((ROOT / "docs/sound-card.md").read_text(), shell, card.play)
        with reader.running("scope") as await_line:
            await_line("(?i)headroom")
            reader.press_ctrl_c()
        reader.run("record")
        reader.run("train")
        with reader.running("listen") as await_line:
            await_line("radar0: voting")
            for label in ("clap", "push", "clap"):
                make_until_named(label, card.play, lambda: await_line(r"^\d\d:\d\d").split()[1])
            reader.press_ctrl_c()
    reader.finish()


def test_a_site_and_its_first_month(workstation, tmp_path, observe):
    if not ctypes.util.find_library("uhd"):
        lack("libuhd")
    steps = (ROOT / "docs/deploying.md").read_text().split("## 3.")[1].split("## Other")[0]
    (tmp_path / "etc").mkdir()
    (tmp_path / "etc/hosts").write_text("127.0.0.1 localhost hub.local\n")
    # All machines are this one, so each radio needs an address of its own.
    one_machine = f"""set -eo pipefail; cd /run/t; PATH={workstation}:$PATH
        sudo() {{ "$@"; }}; ssh() {{ shift; "$@"; }}; """
    carriers = ("5.76e9", "5.80e9", "5.84e9")
    addresses = [(f"192.168.10.2 {c}", f"{address_of(n)} {c}") for n, c in enumerate(carriers)]

    with Systemd(tmp_path) as systemd, Emulator() as emulator:

        def shell(command):
            return systemd.inside("bash", "-c", one_machine + command)

        reader = Reader(steps, shell, emulator.play)
        assert next(n for n, c in enumerate(reader.commands, 1) if "monitor" in c) <= 20
        reader.run("install site", *addresses)
        for _ in ("hub", "left", "right", "back", "operator"):
            assert "FIX" not in reader.run("--bundle")
        with reader.running("scope") as await_line:
            await_line("(?i)headroom")
            reader.press_ctrl_c()
        for person in (1, 2, 3):
            emulator.change_person(person)
            reader.run("record")
        reader.run("train")
        reader.run("deploy")

        password = (tmp_path / "operator.password").read_text().strip()
        login = Broker("mqtts", "127.0.0.1", 8883, "operator", password, tmp_path / "broker.crt")
        operator = observe(login, "quorad/default/capture/request")

        def fusion():
            return operator.latest("fusion/status")

        def voting():
            return [r["state"] for r in fusion().get("radars", {}).values()].count("voting")

        wait_until(lambda: voting() == 3, "the radars")
        first_model = fusion()["model"]
        with reader.running("monitor") as await_line:
            await_line('"voting"')

            def decided():
                return json.loads(await_line('"event": "decision"'))["label"]

            for label in ("push", "swipe"):
                make_until_named(label, emulator.play, decided)
            reader.press_ctrl_c()

        decision = operator.json("decision")[-1]["id"]
        assert decision in reader.run("history")
        reader.run("--decision", ("39b54151-2", decision))
        emulator.change_person(4)
        for program in ("record", "train", "deploy"):
            reader.run(program)
        wait_until(lambda: fusion()["model"] != first_model, "the new model")
        assert first_model in reader.run("--list")
        reader.run("--rollback")
        wait_until(lambda: fusion()["model"] == first_model and voting() == 3, "the old model")
        reader.finish()

        assert "refused" in probe(Broker("mqtts", "127.0.0.1", 8883, ca_file=login.ca_file), None)
        subprocess.run(shell("quorad install site --revoke back"), check=True)
        wait_until(lambda: "refused user back" in systemd.log(), "the refusal")
        wait_until(lambda: voting() == 2, "the others")
        assert password not in systemd.log()


def test_python(workstation, tmp_path):
    check = [workstation / "python", ROOT / "tests/support/manual.py", ROOT / "docs/python.md"]
    script = next(text for kind, text in BLOCK.findall(check[-1].read_text()) if kind == "sh")
    subprocess.run(f"{workstation}/{script}", shell=True, cwd=tmp_path, check=True)
    subprocess.run(check, cwd=tmp_path, check=True)
