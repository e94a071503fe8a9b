"""The fusion service's main loop, which connects a site's state to the broker and the clock."""

import logging
import math
import queue
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from quorad.acquisition import collisions
from quorad.errors import InputError
from quorad.limits import UNKNOWN
from quorad.listening.controls import Controls
from quorad.listening.gathering import Decision
from quorad.model import Model, load_model
from quorad.model.model import NO_MODEL
from quorad.mqtt.local import Exchange, link_to
from quorad.protocol.captures import Heard
from quorad.protocol.states import problem_of
from quorad.protocol.statuses import (
    HEARTBEAT,
    QUICK_HEARTBEAT,
    FusionStatus,
    State,
    decode_call,
    encode_call,
)
from quorad.protocol.topics import Message, Topics
from quorad.service.models import Models
from quorad.service.options import check_state
from quorad.service.systemd import Notifier
from quorad.site.descriptions import reach_of
from quorad.site.election import Election, Role
from quorad.site.history import DAY
from quorad.site.state import Site
from quorad_fusion.archive import FILE, Archive
from quorad_fusion.deploys import DeployDistributor
from quorad_fusion.gate import Gate
from quorad_fusion.home_assistant import discovery, discovery_filter
from quorad_fusion.outbox import Outbox
from quorad_fusion.queries import QueryServer
from quorad_fusion.web.shared_overview import SharedOverview

MAX_INBOX = 10_000  # messages; beyond it the network thread waits, and so does the broker
STATUS_GAP = 0.05  # seconds between statuses, at least, so that a burst of changes makes one
TICK = 0.25  # seconds between steps, at most, so that a reload or a deploy is soon noticed
# Seconds without a step that fail /healthz; well before systemd's watchdog, at 30.
STUCK_AFTER = 7.0
HISTORY_DAYS, MOTION_MINUTES = 30.0, 5.0  # by default

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Options:
    """What the command line asks of the service."""

    model_path: Path | None
    broker: Exchange
    topics: Topics
    controls: Controls
    heartbeat: float = HEARTBEAT
    home_assistant: bool = False
    state: Path | None = None
    deploy_key: Path | None = None
    history_days: float = HISTORY_DAYS
    motion_minutes: float = MOTION_MINUTES

    def __post_init__(self) -> None:
        if not (self.model_path or self.deploy_key):
            raise InputError("give --model FILE, or --deploy-key FILE to wait for a deploy")
        check_state(self.state, deploy_key=self.deploy_key)


class Service:
    def __init__(self, options: Options, show: Callable[[Decision], None]) -> None:
        self._options, self._show = options, show
        topics = self._topics = options.topics
        self._models = Models(options.model_path, options.state, load_model)
        self._model = self._models.load() or NO_MODEL
        self._notifier = Notifier()
        self._site = Site(self._model, topics)
        self._election = Election(self._site.boot)
        self._role = Role.CANDIDATE
        self._gate = Gate(options.controls, 60 * options.motion_minutes, self._site.rejected)
        self._archive = None
        # With 0 days, what an earlier run stored must still go.
        if options.state and (options.history_days or (options.state / FILE).exists()):
            self._archive = Archive(options.state, options.history_days)
            self._gate.restore_last_motion(self._archive.last_time)
        self._queries = QueryServer(
            options.broker, topics, lambda: self._model, self._archive, self._models.store
        )
        self._deploys = options.deploy_key and DeployDistributor(
            self._models, options.deploy_key, topics, self._leads
        )
        self._overview: SharedOverview | None = None
        self._entities: set[str] = set()
        self._inbox = queue.Queue[Message | None](MAX_INBOX)  # None: connected afresh
        wanted = [
            topics.fusion_status,
            topics.roll_call,
            topics.every_radar,
            topics.query,
            topics.mute,
        ]
        wanted += [discovery_filter(topics)] if options.home_assistant else []
        wanted += self._deploys.topics if self._deploys else []
        self._link = link_to(
            options.broker,
            dict.fromkeys(wanted, 0),
            self._inbox.put,
            on_connect=lambda: self._inbox.put(None),
            will=(topics.fusion_status, self._site.status(online=False).encode()),
            heartbeat=options.heartbeat,
        )
        self._outbox = Outbox(self._link, topics.decision)
        self._announced = self._site.status(online=False)
        self._stepped_at = self._announced_at = self._checked_at = 0.0
        self._checked_key: object = None
        self._logged: set[str] = set()

    def share_overview(self) -> SharedOverview:
        """Makes the overview that the page reads. Call it before `run`."""
        self._overview = SharedOverview(
            self._model, self._topics, self._outbox.published, self._archive
        )
        return self._overview

    def health(self) -> str:
        """What keeps the site from deciding, if anything. Called from other threads."""
        if not self._link.wait_for_room(0):
            return self._link.trouble or "waiting for the broker"
        if time.monotonic() - self._stepped_at > STUCK_AFTER:
            return "the service is stuck"
        if not self._model.id:
            return "no model has been deployed"
        return self._link.trouble or ("" if self._site.can_decide else "no radar can vote")

    def run(self, until: Callable[[], bool] = lambda: False) -> None:
        """Serve until interrupted, or until `until` says that no radar will send anything more."""
        log.info(
            "model %s, awaiting %s",
            self._model.id or "none",
            ", ".join(self._model.voters) or "a deploy",
        )
        if self._deploys:
            self._deploys.start(self._link, self._site.boot)
        self._link.open()
        self._notifier.ready()
        try:
            while not (until() and self._inbox.empty()):
                self._step()
            self._finish_votes(self._model)
        finally:
            last_status = self._topics.fusion_status, self._status(online=False).encode()
            self._link.close(last_status if self._leads() else None)
            if self._archive:
                self._archive.close()

    def _leads(self) -> bool:
        return self._role == Role.LEADER

    def _step(self) -> None:
        self._notifier.alive()
        if model := self._models.reloaded():
            self._finish_votes(model)
            self._model = model
            if self._overview:
                self._overview.use(model)
            self._publish_retained()
        decisions = self._next_decisions()
        now = self._stepped_at = time.monotonic()
        self._follow_election(now)
        self._dispatch(decisions, now)
        self._outbox.flush(now, self._leads())
        for radar, number in self._site.calls():
            self._link.publish(self._topics.call(radar), encode_call(number))
        if now >= self._status_check_due():
            self._check_status(now)

    def _finish_votes(self, next_model: Model) -> None:
        """Decide on the votes that are still being gathered, and give the site its next model."""
        self._site.use(next_model)
        self._dispatch(self._site.advance(-math.inf), time.monotonic())

    def _dispatch(self, decisions: list[Decision], now: float) -> None:
        """Pass decisions through the gate, then publish, show and store them, unless on standby."""
        admitted = [self._gate.admit(made, now) for made in decisions]
        for decision in filter(None, admitted):
            if self._overview:
                self._overview.decided(decision)
            if self._role == Role.STANDBY:
                continue
            self._outbox.add(decision, now)
            self._outbox.flush(now, self._leads())
            self._show(decision)
            if self._archive:
                wall = time.time()  # a replay's own time counts from its start
                at = decision.time if abs(decision.time - wall) < DAY else wall
                self._archive.add(self._model, decision, at)
                self._ask_to_keep(decision)

    def _ask_to_keep(self, decision: Decision) -> None:
        """Ask the radars that keep motions to keep this one, where they may not have already."""
        named = decision.label != UNKNOWN
        for name, (_, at) in decision.places.items():
            missed = name not in decision.ballots or (named and decision.ballots[name] is None)
            if missed or self._model.stride:  # no radar keeps its sliding windows unasked
                heard = Heard(at, reach_of(self._model), named)
                self._link.publish(self._topics.heard(name), heard.encode())

    def _next_decisions(self) -> list[Decision]:
        """Wait for one message or the next deadline, and return the decisions that follow."""
        wait = min(self._site.deadline, self._status_check_due()) - time.monotonic()
        try:
            message = self._inbox.get(timeout=min(max(wait, 0), TICK))
        except queue.Empty:
            message = None
        else:
            if message is None:
                self._send_roll_call()
        now = time.monotonic()
        self._site.epoch = time.time() - now
        if message and self._topics.split(message.topic)[0]:
            if self._overview:
                self._overview.receive(message)
            return self._site.receive(message)
        if message:
            with suppress(ValueError):
                self._on_other_message(message)
        return self._site.advance(message.arrived if message else now)

    def _send_roll_call(self) -> None:
        """Call every radar. The call is retained, to show later agents that calls get through."""
        now = time.monotonic()
        number = self._site.roll_call(now).number
        self._election.connect(number, now)
        self._link.publish(self._topics.roll_call, encode_call(number), retain=True)

    def _on_other_message(self, message: Message) -> None:
        if message.topic == self._topics.fusion_status:
            status = FusionStatus.decode(message.payload)
            self._election.hear_status(status, message.retained, message.arrived)
        elif message.topic == self._topics.roll_call:
            if not message.retained:
                self._election.hear_call(decode_call(message.payload))
        elif message.topic == self._topics.mute:
            if not message.retained:
                self._gate.mute(message.arrived)
        elif message.topic == self._topics.query:
            if self._leads():
                self._queries.take(message)
        elif message.topic.startswith("quorad/"):
            if self._deploys:
                self._deploys.take(message)
        elif message.payload:
            self._entities.add(message.topic)  # perhaps an earlier model's

    def _follow_election(self, now: float) -> None:
        self._election.advance(now)
        before, role = self._role, self._election.role
        self._role = role
        if role == before:
            return
        if role == Role.STANDBY:
            log.warning("another fusion service decides for this site; standing by")
        elif role == Role.LEADER:
            if before == Role.STANDBY:
                log.warning("the other fusion service has gone; taking over")
            self._publish_retained()

    def _publish_retained(self) -> None:
        """Publish the retained deploy order and discovery configs, and schedule a status.

        This is done on taking the lead and with every model, since the broker may have lost them.
        """
        if not self._leads():
            return
        if self._deploys:
            self._deploys.announce()
        minutes, wanted = self._options.motion_minutes, self._options.home_assistant
        entities = discovery(self._model, self._topics, minutes) if wanted else {}
        # An empty config removes an entity.
        for topic, config in (dict.fromkeys(self._entities, b"") | entities).items():
            self._link.publish(topic, config, retain=True)
        self._entities = set(entities)
        self._election.must_announce = True

    def _status_check_due(self) -> float:
        """When to check the status next: soon after a change, as replaying agents start on it."""
        urgent = self._change_key() != self._checked_key or self._election.must_announce
        interval = STATUS_GAP if urgent else min(QUICK_HEARTBEAT, self._options.heartbeat)
        return self._checked_at + interval

    def _change_key(self) -> object:
        """A value that changes whenever the status has urgent news."""
        return self._site.changes, self._gate.state(self._stepped_at)

    def _check_status(self, now: float) -> None:
        """Publish the status if it has changed or a heartbeat is due, and log what is new."""
        status = self._status()
        message = Message(self._topics.fusion_status, status.encode(), False, now)
        due = now + QUICK_HEARTBEAT > self._announced_at + self._options.heartbeat
        if due or status != self._announced or self._election.must_announce:
            self._note_outages(status)
            self._announced, self._announced_at = status, now
            if self._leads():
                self._link.publish(message.topic, message.payload, retain=True)
            if self._overview:
                self._overview.receive(message)
        self._election.must_announce = False
        self._checked_at, self._checked_key = now, self._change_key()
        self._log_news(status)

    def _log_news(self, status: FusionStatus) -> None:
        """Log each line once while it holds, though its figures may change."""
        news = {re.sub(r"[\d.]+(%| dB| s)", "", line): line for line in self._log_lines(status)}
        for key, line in news.items():
            if key not in self._logged:
                log.info("%s", line)
        self._logged = set(news)

    def _note_outages(self, status: FusionStatus) -> None:
        for name, radar in status.radars.items():
            before = self._announced.radars.get(name)
            changed = not before or before.state != radar.state
            if self._archive and name in self._model.voters and changed:
                trouble = "" if self._site.radars[name].awaited else radar.state
                self._archive.note_state(name, trouble)

    def _status(self, online: bool = True) -> FusionStatus:
        dropped = self._outbox.dropped
        motion, muted = self._gate.state(self._stepped_at)
        return replace(
            self._site.status(online),
            decisions=self._outbox.accepted - dropped,
            dropped=dropped,
            next=self._options.heartbeat,
            motion=motion,
            muted=muted,
        )

    def _log_lines(self, status: FusionStatus) -> Iterator[str]:
        """Yield a log line for each radar's state and warnings, and for colliding carriers."""
        carriers = {}
        for name, radar in self._site.radars.items():
            problem = problem_of(name, radar.state, radar.status, self._model.id)
            yield f"radar {name}: {radar.state}" + (problem and f": {problem}")
            yield from (f"radar {name}: {drift}" for drift in status.radars[name].warnings)
            if radar.state != State.OFFLINE and radar.status.warning:
                yield f"radar {name}: {radar.status.warning}"
            if radar.state != State.OFFLINE and radar.status.carrier:
                carriers[name] = radar.status.carrier
        yield from collisions(carriers)
