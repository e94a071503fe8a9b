"""Sets an agent up for its kind of source, and runs it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from quorad.errors import InputError
from quorad.listening import Chunk
from quorad.model import RadarModel
from quorad.model.file import load_share
from quorad.model.share import Share
from quorad.mqtt.broker import Broker
from quorad.mqtt.local import Exchange
from quorad.names import check_topic_level
from quorad.protocol.statuses import HEARTBEAT
from quorad.protocol.topics import Topics
from quorad.service.follower import DeployFollower
from quorad.service.model_store import ModelStore
from quorad.service.models import Models
from quorad.service.options import check_state
from quorad.service.systemd import Notifier
from quorad_edge.agent import StreamAgent, vote_on_takes
from quorad_edge.captures import CaptureServer
from quorad_edge.checkup import diagnose_model, report
from quorad_edge.keeper import Keeper
from quorad_edge.kept import KeptMotions
from quorad_edge.recent import Recent
from quorad_edge.sources.stream import Diagnosis, Source
from quorad_edge.uplink import Uplink

if TYPE_CHECKING:
    from quorad.datasets import Dataset
    from quorad_edge.sources.board.line import SerialLine

# Seconds that a recording waits for the rest of the site: time for processes that were launched
# together to start.
WAIT = 3.0


@dataclass(frozen=True)
class AgentJob:
    """What the command line asks of the agent."""

    name: str
    model_path: Path | None
    broker: Exchange
    topics: Topics
    heartbeat: float = HEARTBEAT
    wait: float = WAIT
    captures: bool = False
    capture_rate: float | None = None
    previews: bool = False
    check: bool = False
    state: Path | None = None
    deploy_key: Path | None = None
    keep_motions: float | None = None

    def __post_init__(self) -> None:
        check_topic_level("radar", self.name)
        if not (self.model_path or self.captures or self.deploy_key or self.keep_motions):
            raise InputError("give --model FILE to vote, or --captures to serve record and scope")
        if self.capture_rate is not None and not (self.captures or self.keep_motions):
            raise InputError("--capture-rate needs --captures or --keep-motions")
        if not self.check:
            check_state(self.state, deploy_key=self.deploy_key, keep_motions=self.keep_motions)

    def run(
        self,
        source: Source | Dataset | SerialLine,
        speed: float | None,
        on_chunk: Callable[[], None] = lambda: None,
    ) -> None:
        """Run the agent until its source ends. For a stream, `on_chunk` may stop it by raising."""
        if isinstance(source, Source):
            self._listen(source, on_chunk)
            return
        from quorad.datasets import Dataset

        if isinstance(source, Dataset):
            self._play_takes(source, 1.0 if speed is None else speed)
        else:
            self._relay(source)

    def trained(self) -> RadarModel | None:
        """Load the radar's model early, since it tells how to read some sources.

        None if there is no usable one; `run` reports why.
        """
        store = ModelStore(self.state) if self.state and not self.check else None
        current = store.index.current if store else ""
        deployed = store.path(current) if store and current else None
        for path in filter(None, (deployed, self.model_path)):
            with suppress(InputError, OSError):
                return load_share(path, self.name).radar
        return None

    def _report(self, **parts: Iterator[Diagnosis]) -> None:
        assert isinstance(self.broker, Broker)
        report(self.name, self.broker, self.topics, **parts)

    def _models(self, check: Callable[[RadarModel], object]) -> Models[Share]:
        def read(path: Path) -> Share:
            share = load_share(path, self.name)
            check(share.radar)
            return share

        return Models(self.model_path, None if self.check else self.state, read)

    def _uplink(
        self, models: Models[Share], *fault_and_warning: Callable[[], str], note: str = ""
    ) -> Uplink:
        uplink = Uplink(self.name, self.broker, self.topics, self.heartbeat, *fault_and_warning)
        if self.deploy_key:
            uplink.take_deploys(
                DeployFollower(self.name, models, self.deploy_key, self.topics, note)
            )
        return uplink

    def _listen(self, source: Source, on_chunk: Callable[[], None]) -> None:
        def check_model(radar: RadarModel) -> None:
            radar.check_signal(source.name, source.acquisition)
            radar.listen(source.acquisition.rate)

        models = self._models(check_model)
        if self.check:
            model = diagnose_model(source, models.load)
            with closing(source):
                self._report(model=model, source=source.check())
            return
        notifier, share = Notifier(), models.load()
        taps: list[Callable[[Chunk], None]] = [lambda _: notifier.alive(), lambda _: on_chunk()]
        uplink = self._uplink(models, source.fault, source.warning)
        with ExitStack() as stack:
            keeper = self._serve_samples(source, uplink, taps, stack)
            agent = StreamAgent(self.name, source, uplink, taps, self.previews, keeper)
            if share:
                agent.use(share)
            # The source closes first, so that the carrier does not wait for a slow broker.
            with uplink, closing(source):
                notifier.ready()
                agent.run(self.wait, models.reloaded)

    def _serve_samples(
        self, source: Source, uplink: Uplink, taps: list[Callable[[Chunk], None]], stack: ExitStack
    ) -> Keeper | None:
        """Start the ring buffer, the capture server and the keeper, as far as they are asked for.

        Motions that an earlier run kept expire even if this one keeps none.
        """
        kept = KeptMotions(self.state, self.keep_motions or 0) if self.state else None
        if not (self.captures or self.keep_motions):
            return None
        recent = Recent(source.acquisition, self.capture_rate)
        taps.append(recent.feed)
        server = CaptureServer(
            recent, self.name, self.broker, self.topics, self.heartbeat, self.captures, kept
        )
        stack.enter_context(server)
        if not (kept and self.keep_motions):
            return None
        keeper = stack.enter_context(Keeper(recent, kept, uplink.boot))
        uplink.keep_motions(keeper.on_heard)
        return keeper

    def _play_takes(self, dataset: Dataset, speed: float) -> None:
        path, models = dataset.path, self._models(lambda _: None)
        if self.check or self.captures or self.keep_motions or self.deploy_key:
            raise InputError(
                f"{path} is a data set; --check, --captures, --keep-motions and --deploy-key "
                "need a stream"
            )
        share = models.load()
        assert share
        if self.name not in dataset.radars:
            raise InputError(
                f"{path}: no takes by radar {self.name}, only by {', '.join(dataset.radars)}"
            )
        clips = [take.clips.get(self.name) for take in dataset.takes]
        for clip in filter(None, clips):
            share.radar.check_signal(str(getattr(clip, "source", path)), clip.acquisition)
        uplink = self._uplink(models)
        uplink.use(share)
        with uplink:
            vote_on_takes(share.radar, clips, speed, uplink, self.wait)

    def _relay(self, line: SerialLine) -> None:
        from quorad_edge.relay import Relay

        models = self._models(lambda radar: radar.check_carrier(line.name, line.acquisition))
        relay, notifier = Relay(self.name, line, models.load()), Notifier()
        with closing(line):
            if self.check:
                self._report(source=relay.check())
                return
            note = f"its board votes only once flashed with quorad export --radar {self.name}"
            with self._uplink(models, relay.fault, relay.warning, note=note) as uplink:
                notifier.ready()
                relay.run(uplink, self.wait, models.reloaded, notifier.alive)
