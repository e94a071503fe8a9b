"""Runs a broker, the fusion service and the agents, and listens to the decisions."""

import json
import queue
import re
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from quorad.datasets import is_dataset
from quorad.errors import RunError
from quorad.mqtt.broker import Broker
from quorad.mqtt.link import Link
from quorad.protocol.statuses import FusionStatus, State
from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.tools.demo.processes import Child, Processes

PATIENCE = 60.0  # seconds for any one step but the playing, on a busy machine
POLL = 0.1


class Stage:
    def __init__(self, processes: Processes, on_decision: Callable[[dict[str, Any]], None]) -> None:
        self._processes = processes
        self._on_decision = on_decision
        self.votes = self.vote_bytes = 0
        self._topics = Topics("default")
        self._inbox = queue.SimpleQueue[Message]()
        self._shared: list[str] = []
        self._services: list[Child] = []
        self._agents: list[Child] = []
        self._fusion: FusionStatus | None = None
        self._decisions = 0
        self._live = False
        self._began = 0.0

    def start_broker(self) -> str:
        self._services.append(self._processes.start("the broker", "quorad.tools.demo.broker"))
        return self._services[0].first_line()

    @contextmanager
    def fusion(self, url: str, model: Path) -> Iterator[str]:
        """Start the fusion service, and yield its page's address."""
        subscriptions = {self._topics.decision: 1, self._topics.fusion_status: 0}
        subscriptions |= {self._topics.radar("+", kind): 0 for kind in VOTE_KINDS.values()}
        link = Link(Broker.parse(url), subscriptions, self._inbox.put)
        link.open()
        try:
            self._shared = [f"--model={model}", f"--broker={url}"]
            start = self._processes.start
            service = start("the fusion service", "quorad_fusion", *self._shared, "--http=0")
            self._services.append(service)
            self._listen_until(lambda: self._fusion is not None, "the fusion service to start")
            # It logs the address before it connects.
            yield re.findall(r"page at (\S+)", service.log.read_text(errors="replace"))[0]
        finally:
            link.close()

    def play(self, sources: Mapping[str, Path], speed: float) -> None:
        """Run an agent on each source, until all have ended and the last decision is heard."""
        self._live = speed == 1
        shared = (*self._shared, f"--speed={speed}", f"--wait={PATIENCE}")
        start = self._processes.start
        for name, source in sources.items():
            own = [f"--radar={name}", f"--source={source}"]
            if not is_dataset(source):
                own.append("--previews")
            self._agents.append(start(f"agent {name}", "quorad_edge", *shared, *own))
        while any(agent.process.poll() != 0 for agent in self._agents):
            self._listen()
        self._listen_until(self._all_heard, "the last decisions")

    def _all_heard(self) -> bool:
        assert self._fusion
        offline = sum(radar.state == State.OFFLINE for radar in self._fusion.radars.values())
        return offline == len(self._agents) and self._decisions >= self._fusion.decisions

    def _listen_until(self, done: Callable[[], bool], what: str) -> None:
        deadline = time.monotonic() + PATIENCE
        while not done():
            if time.monotonic() > deadline:
                raise RunError(f"gave up waiting for {what}")
            self._listen()

    def _listen(self) -> None:
        for child in self._services + self._agents:
            status = child.process.poll()
            if status or (status == 0 and child in self._services):
                raise child.failure()
        with suppress(queue.Empty):
            self._handle(self._inbox.get(timeout=POLL))

    def _handle(self, message: Message) -> None:
        if message.topic == self._topics.decision:
            decision = json.loads(message.payload)
            if self._live and "take" not in decision:
                decision["time"] = round(decision["time"] - self._began, 3)
            self._decisions += 1
            self._on_decision(decision)
        elif message.topic == self._topics.fusion_status:
            self._fusion = FusionStatus.decode(message.payload)
            voting = any(radar.state == State.VOTING for radar in self._fusion.radars.values())
            if voting and not self._began:
                self._began = time.time()
        else:
            self.votes += 1
            self.vote_bytes += len(message.payload)
