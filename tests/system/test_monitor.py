"""`quorad monitor` in a real terminal, tmux, and into a pipe."""

import json
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from rich.cells import cell_len
from rich.console import Console

from brokers import find_program, wait_until
from quorad.model import load_model
from quorad.protocol.fields import encode
from quorad.protocol.statuses import FusionStatus, RadarStatus
from quorad.protocol.topics import Message, Topics
from quorad.site.overview import Overview
from quorad.tools.monitor.screen import draw

TOPICS = Topics("default")
ESCAPES = "\x1b]2;owned\x07\x1b[2J"


class Terminal:
    def __init__(self, folder):
        socket = str(folder / "tmux")
        self._tmux = [find_program("tmux"), "-u", "-f", "/dev/null", "-S", socket]

    def tmux(self, *arguments):
        done = subprocess.run([*self._tmux, *map(str, arguments)], capture_output=True)
        return done.stdout.decode()

    def monitor(self, *arguments, size=(80, 24)):
        command = ["env", "PYTHONUTF8=1", sys.executable, "-m", "quorad", "monitor", *arguments]
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], *command)

    def shows(self, pattern):
        def found():
            screen = self.tmux("capture-pane", "-p")
            return re.search(pattern, screen) and screen

        return wait_until(found, pattern)


@pytest.fixture
def terminal(tmp_path_factory):
    terminal = Terminal(tmp_path_factory.mktemp("tty"))
    yield terminal
    terminal.tmux("kill-server")


def test_a_live_site_on_the_screen_and_in_a_pipe(live_site, terminal, spawn, tmp_path):
    options = ("--broker", live_site.broker.url)
    terminal.monitor(*options, "--model", live_site.model)
    with (tmp_path / "events").open("wb") as file:
        piped = spawn("quorad", "monitor", *options, stdout=file)
    live_site.start_all()
    terminal.shows("3 of 3 voting  fusion online")
    terminal.shows(r"Decided +[\d:]+ +\w+ +\d+% +\d: radar")
    terminal.shows(r"radar\d .*█")
    terminal.shows(r"[1-9]\d* codeword bits")

    def events(kind):
        lines = (tmp_path / "events").read_text().split("\n")[:-1]
        return [event for event in map(json.loads, lines) if event["event"] == kind]

    live_site.room.disconnect("radar2")
    live_site.processes["radar3"].kill()
    terminal.shows(r"radar3 +offline")
    terminal.shows(r"radar2 +faulty")
    wait_until(
        lambda: ("radar2", "faulty") in {(e["name"], e["state"]) for e in events("radar")},
        "the fault",
    )
    decision = wait_until(lambda: events("decision"), "a decision")[0]
    vote = wait_until(lambda: events("vote"), "a vote")[0]
    assert vote["index"] is not None
    wait_until(
        lambda: any(vote["probabilities"] for vote in events("vote")),
        "a vote read with the model that the monitor fetched",
    )
    assert decision["time"] in [d["time"] for d in live_site.observer.json("decision")]

    live_site.broker.stop()
    terminal.shows("Broker trouble")
    assert live_site.broker.url in wait_until(lambda: events("broker"), "the loss")[0]["trouble"]
    piped.terminate()
    assert piped.wait() == 0


def test_names_stay_text_and_silence_is_offline(mosquitto, observe, terminal):
    link = observe(mosquitto.url).link
    for name in ("<script>", "[red]", "손뼉"):
        link.publish(TOPICS.radar(name, "status"), RadarStatus(True, "m", "b").encode(), 1, True)
    faulty = RadarStatus(True, "m", "b", fault=ESCAPES, warning="[/bold] :smile:")
    link.publish(TOPICS.radar("bad", "status"), faulty.encode(), 1, True)
    fusion = FusionStatus(True, "m", {}, 0, {ESCAPES: 1})
    link.publish(TOPICS.fusion_status, fusion.encode(), 1, True)
    terminal.monitor("--broker", mosquitto.url, size=(120, 30))
    terminal.shows("bad +faulty")
    decision = {"label": "[blink]a/b#", "confidence": 1, "time": 0, "radars": [ESCAPES]}
    link.publish(TOPICS.decision, encode(decision), 1)
    screen = terminal.shows(r"\[blink\]a/b#")
    assert all(text in screen for text in ("<script>", "[red]", "손뼉", "[/bold] :smile:"))
    assert screen.count(r"\x1b]2;owned\x07\x1b[2J") == 4
    assert "owned" not in terminal.tmux("display-message", "-p", "#{pane_title}")
    terminal.shows("0 of 4 voting  fusion offline")  # no will fires for any of these


@pytest.mark.parametrize("size", [(80, 24), (200, 50), (40, 12), (1, 1)])
@pytest.mark.parametrize("count", [3, 16, 64])
def test_it_fits_and_a_faulty_radar_is_never_cut_off(room_model, size, count):
    model = load_model(room_model)
    names = [f"r{number}" for number in range(count - 1)] + [f"z{ESCAPES}"]
    overview = Overview(TOPICS, None)
    healthy = RadarStatus(True, model.id, "b")
    for name in names:
        status = replace(healthy, fault="no samples") if name == names[-1] else healthy
        overview.receive(Message(TOPICS.radar(name, "status"), status.encode(), False, 0))
    view = overview.snapshot(1) | {"classes": list(model.classes)}
    screen = draw(Console(width=size[0], height=size[1]), view, "").plain
    lines = screen.split("\n")
    assert len(lines) <= size[1] and max(map(cell_len, lines)) <= size[0] and "\x1b" not in screen
    if size[0] >= 80:
        assert "faulty" in screen and "codeword bits" in screen and "Decided" in screen
        assert count > 16 or all(f"\n{name} " in screen for name in names[:-1])
