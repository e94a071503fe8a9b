"""An agent's connection to the site: it publishes votes and heartbeats, and answers calls."""

import logging
import math
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from statistics import median
from typing import Any, Self

from quorad.core.block import Vote
from quorad.model.share import Share
from quorad.mqtt.link import CLOSE_TIMEOUT
from quorad.mqtt.local import Exchange, link_to
from quorad.protocol.states import two_agents
from quorad.protocol.statuses import (
    HEARTBEAT,
    QUICK_HEARTBEAT,
    FusionStatus,
    Preview,
    RadarStatus,
    State,
    Timing,
    decode_call,
    new_boot_id,
)
from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.service.follower import DeployFollower
from quorad.site.drift import FEWEST, RECENT

# Seconds between heartbeats while waiting to start, or replaying; short, since fusion holds a
# replay's votes until every radar's heartbeat has passed them.
REPLAY_HEARTBEAT = 0.1
DRAIN_TIMEOUT = 60.0  # seconds that the last votes of a finished replay may take to leave
POLL = 0.5  # seconds between polls for a fault or a warning to publish
DUPLICATE_CHECK = 3 * QUICK_HEARTBEAT  # seconds of listening for another agent with this name
NO_CALLS_WARNING = (
    "it hears no calls from fusion, so it sends a status every 2 s; "
    "upgrade fusion, and run quorad install acl on the broker's machine"
)
ABSENT = (None, State.OFFLINE, State.FAULTY)

log = logging.getLogger(__name__)


class Uplink:
    """Keeps a radar's status, and publishes it with its votes, in order.

    It sends nothing until `begin`. `fault` and `warning` are polled from another thread.
    """

    def __init__(
        self,
        radar: str,
        broker: Exchange,
        topics: Topics,
        heartbeat: float = HEARTBEAT,
        fault: Callable[[], str] = lambda: "",
        warning: Callable[[], str] = lambda: "",
    ) -> None:
        self._model: Share | None = None
        self._radar = radar
        self._topics = topics
        self._heartbeat, self._fault, self._warning = heartbeat, fault, warning
        self._model_warning = ""
        self._sees_fusion = False
        self._status_topic = topics.radar(radar, "status")
        self._status = RadarStatus(False, model="", boot=new_boot_id())
        self._sent = self._status
        self._duplicate_boot = ""
        self._peaks = deque[float](maxlen=RECENT)
        self._began = time.monotonic()
        self._heartbeat_at = 0.0
        self._lock = threading.RLock()  # keeps statuses and votes in order
        self._heartbeat_wanted = threading.Event()
        self._seen_waiting: set[str] = set()
        self._site_ready = threading.Event()
        self._broker = broker
        self._handlers: dict[str, Callable[[Message], None]] = {}
        self._follower: DeployFollower[Share] | None = None

    @property
    def boot(self) -> str:
        return self._status.boot

    def keep_motions(self, on_heard: Callable[[Message], None]) -> None:
        """Pass on fusion's requests to keep a motion. Call it before entering."""
        self._handlers[self._topics.heard(self._radar)] = on_heard
        self._update(keeps=True)

    def take_deploys(self, follower: DeployFollower[Share]) -> None:
        """Pass deploy messages on to the follower. Call it before entering."""
        self._follower = follower
        self._handlers |= dict.fromkeys(follower.topics, follower.take)
        self._update(deploys=True)

    def __enter__(self) -> Self:
        topics = self._topics
        # In this order, so that a retained call comes before the retained status.
        wanted = dict.fromkeys(
            (topics.roll_call, topics.call(self._radar), topics.fusion_status, *self._handlers), 0
        )
        self._link = link_to(
            self._broker,
            wanted,
            self._on_message,
            self._heartbeat_wanted.set,
            will=self._offline_status(),
            heartbeat=self._heartbeat,
        )
        if self._follower:
            self._follower.start(self._link, self.boot)
        self._link.open()
        for work in (self._heartbeat_loop, self._check_for_duplicate):
            threading.Thread(target=work, daemon=True).start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._lock:
            self._update(online=False)
        self._link.close(self._offline_status(), CLOSE_TIMEOUT if error else DRAIN_TIMEOUT)
        log.info("votes sent: %d, dropped: %d", self._status.votes, self._status.dropped)

    def use(self, model: Share, warning: str = "") -> None:
        with self._lock:
            self._model, self._model_warning = model, warning
            self._send_heartbeat(model=model.id)

    def note(self, **readings: float) -> None:
        """Set fields of the status, which go out with the next heartbeat."""
        with self._lock:
            self._update(**readings)

    def note_peak(self, peak: float) -> None:
        """Add a motion's peak, in dB above the floor, to the median that the status calls `echo`.

        Only for motions that the model knew, since others may have any strength.
        """
        self._peaks.append(peak)
        if len(self._peaks) >= FEWEST and math.isfinite(echo := median(self._peaks)):
            self.note(echo=round(echo, 1))

    def show(self, preview: Preview) -> None:
        self._link.publish(self._topics.radar(self._radar, "preview"), preview.encode())

    def begin(self, timing: Timing, wait: float = 0.0) -> None:
        """Go online, then wait up to `wait` seconds for the fusion service to hear every voter."""
        if wait or timing != Timing.LIVE:
            self._link.wait_for_room()
        if wait and self._model:
            self._await_site(timing, time.monotonic() + wait)
        self._send_heartbeat(online=True, timing=timing, waiting=False)

    def clock_at(self, monotonic: float) -> float:
        """Convert `time.monotonic()` to a live radar's clock."""
        return monotonic - self._began

    def reach(self, clock: float, at_once: bool = False) -> None:
        """Advance the clock of a replay or of takes: no vote will follow from before `clock`."""
        self._link.wait_for_room()
        with self._lock:
            self._update(clock=max(clock, self._status.clock))
            if at_once or time.monotonic() - self._heartbeat_at >= REPLAY_HEARTBEAT:
                self._send_heartbeat()

    def vote(self, stamp: int, vote: Vote) -> None:
        model = self._model
        if model and self._radar in model.voters:
            self._publish_vote(model, model.radar.pack(model.tag, stamp, vote))

    def relay(self, stamp: int, message: bytes, peak: float) -> None:
        """Publish a vote that a board has packed, with `stamp` in place of its own."""
        if self._model:
            with suppress(ValueError):  # fusion counts what is malformed
                if self._model.radar.unpack(message)[2] is not None:
                    self.note_peak(peak)
            tag, body = message[:1], message[3:]
            self._publish_vote(self._model, tag + stamp.to_bytes(2, "little") + body)

    def _publish_vote(self, model: Share, payload: bytes) -> None:
        topic = self._topics.radar(self._radar, VOTE_KINDS[model.strategy])
        with self._lock:
            if self._sent.fault:
                self._send_heartbeat()  # or the vote would be ignored as that of a faulty radar
            if self._link.publish(topic, payload):
                self._update(votes=self._status.votes + 1)
            else:
                self._update(dropped=self._status.dropped + 1)

    def _await_site(self, timing: Timing, deadline: float) -> None:
        while time.monotonic() < deadline:
            self._send_heartbeat(online=True, timing=timing, waiting=True)
            if self._site_ready.wait(REPLAY_HEARTBEAT):
                return
        log.warning("starting, though the fusion service or another radar is not there")

    def _on_message(self, message: Message) -> None:
        with suppress(ValueError):
            if handle := self._handlers.get(message.topic):
                handle(message)
            elif message.topic.startswith(self._topics.roll_call):
                self._answer(decode_call(message.payload), message.retained)
            elif message.topic == self._topics.fusion_status:
                self._on_fusion_status(FusionStatus.decode(message.payload))
            elif message.topic == self._status_topic and not message.retained:
                self._on_own_topic(RadarStatus.decode(message.payload))

    def _check_for_duplicate(self) -> None:
        """Subscribe briefly to our own status topic, to notice another agent with this name.

        Doing so only at the start spares the link, and suffices: the newer of two sees the older.
        """
        self._link.wait_for_room()
        self._link.set_subscribed(self._status_topic, True)
        time.sleep(DUPLICATE_CHECK)
        self._link.set_subscribed(self._status_topic, False)

    def _answer(self, call: int, retained: bool) -> None:
        """Answer a call with a heartbeat. A retained call only shows that calls get through."""
        with self._lock:
            self._update(call=0)
            self._send_heartbeat(answering=0 if retained else call)

    def _on_own_topic(self, status: RadarStatus) -> None:
        if status.online and status.boot not in (self._status.boot, self._duplicate_boot):
            self._duplicate_boot = status.boot
            log.error("%s", two_agents(self._radar))

    def _on_fusion_status(self, fusion: FusionStatus) -> None:
        """End the wait once fusion sees every voter, or another voter has stopped waiting.

        All agents start on the same message, which keeps their recordings in step.
        """
        self._sees_fusion = fusion.online
        own = fusion.radars.get(self._radar)
        if own is None or own.boot != self._status.boot:
            return
        voters = self._model.voters if self._model else ()
        states = {n: r.state for n, r in fusion.radars.items() if n in voters}
        self._seen_waiting |= {name for name, state in states.items() if state == State.WAITING}
        all_there = all(states.get(n) not in ABSENT for n in voters)
        one_gave_up = any(states.get(name) == State.VOTING for name in self._seen_waiting)
        if all_there or one_gave_up:
            self._site_ready.set()

    def _heartbeat_loop(self) -> None:
        while True:
            asked = self._heartbeat_wanted.wait(POLL)
            self._heartbeat_wanted.clear()
            with self._lock:
                self._refresh()
                if asked or time.monotonic() - self._heartbeat_at >= self._heartbeat_delay():
                    self._send_heartbeat()

    def _heartbeat_delay(self) -> float:
        """Seconds from the last heartbeat to the next, given what has changed since.

        A fault or a warning goes out at once, and a loss soon. All else waits for the usual
        interval.
        """
        now, sent = self._status, self._sent
        if (now.fault, now.warning, now.next) != (sent.fault, sent.warning, sent.next):
            return 0
        heartbeat = (now.next or QUICK_HEARTBEAT) - POLL
        lost = (now.gaps, now.dropped) != (sent.gaps, sent.dropped)
        return min(heartbeat, QUICK_HEARTBEAT) if lost else heartbeat

    def _refresh(self) -> None:
        """Poll the fault and the warnings, and choose the heartbeat's interval."""
        status = self._status
        # Behind an older fusion service or ACL, only heartbeats can tell fusion that we are here.
        uncalled = status.call is None and self._sees_fusion
        quick = uncalled or status.timing != Timing.LIVE
        warnings = self._model_warning, self._warning(), NO_CALLS_WARNING if uncalled else ""
        self._update(
            fault=self._fault(),
            warning="; ".join(filter(None, warnings)),
            next=min(self._heartbeat, QUICK_HEARTBEAT) if quick else self._heartbeat,
        )

    def _send_heartbeat(self, answering: int = 0, **changes: Any) -> None:
        """Apply `changes` to the status and, if online, publish it. `answering` is a call."""
        with self._lock:
            self._update(**changes)
            if not self._status.online:
                return
            self._refresh()
            if self._status.warning not in ("", self._sent.warning):
                log.warning("%s", self._status.warning)
            status = self._sent = self._status
            needs_fusion_status = status.waiting or status.call is None
            self._link.set_subscribed(self._topics.fusion_status, needs_fusion_status)
            self._heartbeat_at = time.monotonic()
            if status.timing == Timing.LIVE:
                clock, wall = self.clock_at(self._heartbeat_at), time.time()
                status = replace(status, clock=round(clock, 3), time=round(wall, 2))
            if answering:
                status = replace(status, call=answering)
            self._link.publish(self._status_topic, status.encode(), retain=True)

    def _update(self, **changes: Any) -> None:
        self._status = replace(self._status, **changes)

    def _offline_status(self) -> tuple[str, bytes]:
        return self._status_topic, self._status.encode()
