"""Sets an agent up for its kind of source, and runs it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.model import Model
from quorad.mqtt.broker import Broker
from quorad.names import check_topic_level
from quorad.protocol.topics import Topics
from quorad.service.lifecycle import ModelFile
from quorad.service.systemd import Notifier
from quorad_edge.agent import StreamAgent, vote_on_takes
from quorad_edge.checkup import diagnose_model, report
from quorad_edge.sources.stream import Source
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Dataset
    from quorad_edge.sources.board.line import SerialLine


@dataclass(frozen=True)
class Job:
    """What the command line asks of the agent."""

    name: str
    model_path: Path | None
    broker: Broker
    topics: Topics
    heartbeat: float
    wait: float
    captures: bool
    capture_rate: float | None
    previews: bool
    check: bool

    def __post_init__(self) -> None:
        check_topic_level("radar", self.name)
        if not (self.model_path or self.captures):
            raise InputError("give --model FILE to vote, or --captures to serve record and scope")
        if self.capture_rate is not None and not self.captures:
            raise InputError("--capture-rate needs --captures")

    def run(self, source: Source | Dataset | SerialLine, speed: float | None) -> None:
        if isinstance(source, Source):
            self._listen(source)
            return
        from quorad.datasets import Dataset

        if isinstance(source, Dataset):
            self._play_takes(source, 1.0 if speed is None else speed)
        else:
            self._relay(source)

    def _uplink(self, *troubles: Callable[[], str]) -> Uplink:
        return Uplink(self.name, self.broker, self.topics, self.heartbeat, *troubles)

    def _listen(self, source: Source) -> None:
        def check_model(model: Model) -> None:
            model.radar(self.name).check_signal(source.name, source.acquisition)
            model.radar(self.name).listen(source.acquisition.rate)

        file = ModelFile(self.model_path, check_model)
        if self.check:
            model = diagnose_model(self.name, source, file.load if self.model_path else None)
            with closing(source):
                report(self.name, self.broker, self.topics, model=model, source=source.check())
            return
        notifier = Notifier()
        taps: list[Callable[[Chunk], None]] = [lambda _: notifier.alive()]
        uplink = self._uplink(source.fault, source.warning)
        agent = StreamAgent(self.name, source, uplink, taps, self.previews)
        if self.model_path:
            agent.use(file.load())
        with ExitStack() as stack:
            if self.captures:
                from quorad_edge.captures import CaptureServer

                where = self.name, self.broker, self.topics
                server = CaptureServer(
                    source.acquisition, *where, self.capture_rate, self.heartbeat
                )
                taps.append(stack.enter_context(server).feed)
            # The source closes first, so that the carrier does not wait for a slow broker.
            with uplink, closing(source):
                notifier.ready()
                agent.run(self.wait, file.reloaded)

    def _play_takes(self, dataset: Dataset, speed: float) -> None:
        path = dataset.path
        if self.check or self.captures:
            raise InputError(f"{path} is a data set; --check and --captures need a stream")
        model = ModelFile(self.model_path).load()
        radar = model.radar(self.name)
        if self.name not in dataset.radars:
            raise InputError(
                f"{path}: no takes by radar {self.name}, only by {', '.join(dataset.radars)}"
            )
        clips = [take.clips.get(self.name) for take in dataset.takes]
        for clip in filter(None, clips):
            radar.check_signal(str(getattr(clip, "source", path)), clip.acquisition)
        uplink = self._uplink()
        uplink.use(model)
        with uplink:
            vote_on_takes(radar, clips, speed, uplink, self.wait)

    def _relay(self, line: SerialLine) -> None:
        from quorad_edge.relay import Relay

        file = ModelFile(
            self.model_path,
            lambda model: model.radar(self.name).check_carrier(line.name, line.acquisition),
        )
        relay, notifier = Relay(self.name, line, file.load()), Notifier()
        with closing(line):
            if self.check:
                report(self.name, self.broker, self.topics, source=relay.check())
                return
            with self._uplink(relay.fault, relay.warning) as uplink:
                notifier.ready()
                relay.run(uplink, self.wait, file.reloaded, notifier.alive)
