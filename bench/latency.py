"""How soon a decision follows a motion: three agents, Mosquitto and fusion, on loopback."""

import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

import click
import numpy as np

from bench.live_room import LiveRoom
from bench.recognition import trained_in
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.topics import Message
from quorad.simulation import GESTURES, Room

SETTLING = 8  # seconds


def start(stack: ExitStack, *command: object) -> subprocess.Popen[bytes]:
    process = subprocess.Popen(
        [*map(str, command)], stdin=subprocess.PIPE, stderr=subprocess.DEVNULL
    )
    stack.callback(process.wait)
    stack.callback(process.kill)
    return process


def start_mosquitto(stack: ExitStack, folder: Path) -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    config = folder / "mosquitto.conf"
    config.write_text(f"listener {port} 127.0.0.1\nallow_anonymous true\nset_tcp_nodelay true\n")
    start(stack, "mosquitto", "-c", config)
    return f"mqtt://127.0.0.1:{port}"


@click.command()
@click.option("--motions", "count", default=100)
def main(count: int) -> None:
    """Plays simulated gestures in real time."""
    room, messages = Room.spread_out(), list[Message]()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        trained_in(room, 0).save(folder / "model")
        url = start_mosquitto(stack, folder)
        shared = ["--model", folder / "model", "--broker", url]
        start(stack, sys.executable, "-m", "quorad_fusion", *shared)
        live = stack.enter_context(LiveRoom(room, GESTURES * 8))
        for name in room.names:
            agent = ["-m", "quorad_edge", "--radar", name, *live.source, *shared]
            live.connect(name, start(stack, sys.executable, *agent))
        topics = {"quorad/default/decision": 0, "quorad/default/radar/+/vote": 0}
        Link(Broker.parse(url), topics, messages.append).open()
        motions = list(islice(live.motions(time.time() + SETTLING), count))
        time.sleep(motions[-1].stop + 2 - time.time())

    epoch, last_vote = time.time() - time.monotonic(), 0.0
    after_motion, after_vote = [], []
    for message in messages:
        if message.topic.endswith("vote"):
            last_vote = message.arrived
            continue
        decision = json.loads(message.payload)
        for motion in motions:
            if motion.start <= decision["time"] <= motion.stop:
                after_motion.append(epoch + message.arrived - motion.stop)
                if len(decision["radars"]) == len(room.names):
                    after_vote.append(message.arrived - last_vote)
    for name, delays in (("the motion's end", after_motion), ("the last vote", after_vote)):
        median, p99 = 1e3 * np.quantile(delays, [0.5, 0.99])
        click.echo(f"After {name}: median {median:.1f} ms, p99 {p99:.1f} ms, of {len(delays)}")


if __name__ == "__main__":
    main()
