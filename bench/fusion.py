"""One fusion process under 64 radars' votes, numbered as takes, through Mosquitto on loopback."""

import dataclasses
import json
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
import psutil

from bench.history import fill
from bench.latency import start, start_mosquitto
from bench.recognition import trained_in
from quorad.model import Model
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.statuses import QUICK_HEARTBEAT, RadarStatus, Timing
from quorad.protocol.topics import Message, Topics
from quorad.simulation import Room

RADARS = 64
TOPICS = Topics("default")


def _votes(model: Model, take: int, rng: np.random.Generator) -> list[tuple[str, bytes]]:
    head = bytes([model.tag]) + (take % 65536).to_bytes(2, "little")
    indices = rng.integers(200, size=RADARS).tolist()
    return [
        (TOPICS.radar(name, "vote"), head + bytes([index]))
        for name, index in zip(model.radars, indices, strict=True)
    ]


@click.command()
@click.option("--rate", default=5000, help="Votes a second.")
@click.option("--seconds", default=60)
def main(rate: int, seconds: int) -> None:
    """Floods a fusion service that has its page on, and a million decisions in its history."""
    model, rng = trained_in(Room.spread_out(RADARS), 0), np.random.default_rng(0)
    takes, messages = round(rate * seconds / RADARS), list[Message]()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        model.save(folder / "model")
        fill(folder / "state", model, 1_000_000)
        url = start_mosquitto(stack, folder)
        link = Link(
            Broker.parse(url), {TOPICS.decision: 0, TOPICS.fusion_status: 0}, messages.append
        )
        link.open()
        stack.callback(link.close)
        options = [
            "--model",
            folder / "model",
            "--broker",
            url,
            "--http",
            "0",
            "--state",
            folder / "state",
        ]
        fusion = psutil.Process(start(stack, sys.executable, "-m", "quorad_fusion", *options).pid)
        while not messages:
            time.sleep(0.1)

        status = RadarStatus(True, model.id, "1", Timing.TAKES)
        began, cpu, memory = time.monotonic(), sum(fusion.cpu_times()[:2]), []
        for take in range(takes):
            time.sleep(max(began + take * RADARS / rate - time.monotonic(), 0))
            link.wait_for_room()
            if take % round(QUICK_HEARTBEAT * rate / RADARS) == 0:
                memory.append(fusion.memory_info().rss / 1e6)
                beat = dataclasses.replace(status, clock=take).encode()
                for name in model.radars:
                    link.publish(TOPICS.radar(name, "status"), beat)
            for topic, vote in _votes(model, take, rng):
                link.publish(topic, vote)
        sent = time.monotonic()
        time.sleep(1)
        cpu = sum(fusion.cpu_times()[:2]) - cpu

    decisions = [message for message in messages if message.topic == TOPICS.decision]
    fused = sum(len(json.loads(message.payload)["radars"]) for message in decisions)
    click.echo(
        f"{fused:,} of {takes * RADARS:,} votes fused, {fused / (sent - began):,.0f} a second"
    )
    click.echo(
        f"The last decision came {1e3 * (decisions[-1].arrived - sent):.0f} ms after its votes"
    )
    click.echo(f"Fusion took {cpu / (sent - began):.0%} of a core")
    click.echo(f"Memory went from {memory[len(memory) // 4]:.1f} to {memory[-1]:.1f} MB")


if __name__ == "__main__":
    main()
