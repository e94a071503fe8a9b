"""All that an agent says to the site: its status, as a heartbeat, and its votes."""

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
from quorad.mqtt.link import FAREWELL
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
from quorad.service.follower import Follower
from quorad.site.drift import FEWEST, RECENT

QUICK_BEAT = 0.1  # seconds between heartbeats while waiting to start, or replaying
DRAIN = 60.0  # seconds that the last votes of a finished replay may take to leave
LOOK = 0.5  # seconds between looks for news to send
TWIN_SEARCH = 3 * QUICK_HEARTBEAT
UNCALLED = (
    "it hears no calls from fusion, so it sends a status every 2 s; "
    "upgrade fusion, and run quorad install acl on the broker's machine"
)
NOT_THERE = (None, State.OFFLINE, State.FAULTY)

log = logging.getLogger(__name__)


class Uplink:
    """Silent until `begin`. `fault` and `warning` are asked often, from another thread."""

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
        self._twin = ""
        self._peaks = deque[float](maxlen=RECENT)
        self._began = time.monotonic()
        self._beaten = 0.0
        self._in_order = threading.RLock()
        self._beat_now = threading.Event()
        self._seen_waiting: set[str] = set()
        self._all_set = threading.Event()
        self._broker = broker
        self._handlers: dict[str, Callable[[Message], None]] = {}
        self._follower: Follower[Share] | None = None

    @property
    def boot(self) -> str:
        return self._status.boot

    def keep_motions(self, on_heard: Callable[[Message], None]) -> None:
        """Before it is entered, as is `take_deploys`."""
        self._handlers[self._topics.heard(self._radar)] = on_heard
        self._update(keeps=True)

    def take_deploys(self, follower: Follower[Share]) -> None:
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
            self._beat_now.set,
            will=self._farewell(),
            heartbeat=self._heartbeat,
        )
        if self._follower:
            self._follower.start(self._link, self.boot)
        self._link.open()
        for work in (self._keep_beating, self._look_for_a_twin):
            threading.Thread(target=work, daemon=True).start()
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        with self._in_order:
            self._update(online=False)
        self._link.close(self._farewell(), FAREWELL if error else DRAIN)
        log.info("votes sent: %d, dropped: %d", self._status.votes, self._status.dropped)

    def use(self, model: Share, warning: str = "") -> None:
        with self._in_order:
            self._model, self._model_warning = model, warning
            self._beat(model=model.id)

    def note(self, **readings: float) -> None:
        """For the next heartbeat."""
        with self._in_order:
            self._update(**readings)

    def note_peak(self, peak: float) -> None:
        """The strength of a motion that it knew, in dB above the floor. Strangers' may be any."""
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
        self._beat(online=True, timing=timing, waiting=False)

    def clock_at(self, monotonic: float) -> float:
        """What a live radar's clock reads at that time."""
        return monotonic - self._began

    def reach(self, clock: float, at_once: bool = False) -> None:
        """In a replay, or among takes: no vote will follow from before `clock`."""
        self._link.wait_for_room()
        with self._in_order:
            self._update(clock=max(clock, self._status.clock))
            if at_once or time.monotonic() - self._beaten >= QUICK_BEAT:
                self._beat()

    def vote(self, stamp: int, vote: Vote) -> None:
        model = self._model
        if model and self._radar in model.voters:
            self._cast(model, model.radar.pack(model.tag, stamp, vote))

    def relay(self, stamp: int, message: bytes, peak: float) -> None:
        """A vote that a board has packed, all but its stamp."""
        if self._model:
            with suppress(ValueError):  # fusion counts what is malformed
                if self._model.radar.unpack(message)[2] is not None:
                    self.note_peak(peak)
            self._cast(self._model, message[:1] + stamp.to_bytes(2, "little") + message[3:])

    def _cast(self, model: Share, payload: bytes) -> None:
        topic = self._topics.radar(self._radar, VOTE_KINDS[model.strategy])
        with self._in_order:
            if self._sent.fault:
                self._beat()  # or the vote would be ignored as that of a faulty radar
            if self._link.publish(topic, payload):
                self._update(votes=self._status.votes + 1)
            else:
                self._update(dropped=self._status.dropped + 1)

    def _await_site(self, timing: Timing, deadline: float) -> None:
        while time.monotonic() < deadline:
            self._beat(online=True, timing=timing, waiting=True)
            if self._all_set.wait(QUICK_BEAT):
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

    def _look_for_a_twin(self) -> None:
        """Only at first, to spare the link: of two agents, one is always the newer."""
        self._link.wait_for_room()
        self._link.follow(self._status_topic, True)
        time.sleep(TWIN_SEARCH)
        self._link.follow(self._status_topic, False)

    def _answer(self, call: int, retained: bool) -> None:
        """A retained call is old, and shows only that calls get through."""
        with self._in_order:
            self._update(call=0)
            self._beat(answering=0 if retained else call)

    def _on_own_topic(self, status: RadarStatus) -> None:
        if status.online and status.boot not in (self._status.boot, self._twin):
            self._twin = status.boot
            log.error("%s", two_agents(self._radar))

    def _on_fusion_status(self, fusion: FusionStatus) -> None:
        """All agents start on the same message, which keeps them in step."""
        self._sees_fusion = fusion.online
        own = fusion.radars.get(self._radar)
        if own is None or own.boot != self._status.boot:
            return
        voters = self._model.voters if self._model else ()
        states = {n: r.state for n, r in fusion.radars.items() if n in voters}
        self._seen_waiting |= {name for name, state in states.items() if state == State.WAITING}
        all_there = all(states.get(n) not in NOT_THERE for n in voters)
        one_gave_up = any(states.get(name) == State.VOTING for name in self._seen_waiting)
        if all_there or one_gave_up:
            self._all_set.set()

    def _keep_beating(self) -> None:
        while True:
            asked = self._beat_now.wait(LOOK)
            self._beat_now.clear()
            with self._in_order:
                self._refresh()
                if asked or time.monotonic() - self._beaten >= self._longest_silence():
                    self._beat()

    def _longest_silence(self) -> float:
        """Trouble goes out at once, and losses soon. All else waits for the heartbeat."""
        now, sent = self._status, self._sent
        if (now.fault, now.warning, now.next) != (sent.fault, sent.warning, sent.next):
            return 0
        heartbeat = (now.next or QUICK_HEARTBEAT) - LOOK
        lost = (now.gaps, now.dropped) != (sent.gaps, sent.dropped)
        return min(heartbeat, QUICK_HEARTBEAT) if lost else heartbeat

    def _refresh(self) -> None:
        status = self._status
        # Behind an older fusion service or ACL, only heartbeats can tell fusion that we are here.
        uncalled = status.call is None and self._sees_fusion
        quick = uncalled or status.timing != Timing.LIVE
        warnings = self._model_warning, self._warning(), UNCALLED if uncalled else ""
        self._update(
            fault=self._fault(),
            warning="; ".join(filter(None, warnings)),
            next=min(self._heartbeat, QUICK_HEARTBEAT) if quick else self._heartbeat,
        )

    def _beat(self, answering: int = 0, **changes: Any) -> None:
        with self._in_order:
            self._update(**changes)
            if not self._status.online:
                return
            self._refresh()
            if self._status.warning not in ("", self._sent.warning):
                log.warning("%s", self._status.warning)
            status = self._sent = self._status
            self._link.follow(self._topics.fusion_status, status.waiting or status.call is None)
            self._beaten = time.monotonic()
            if status.timing == Timing.LIVE:
                clock, wall = self.clock_at(self._beaten), time.time()
                status = replace(status, clock=round(clock, 3), time=round(wall, 2))
            if answering:
                status = replace(status, call=answering)
            self._link.publish(self._status_topic, status.encode(), retain=True)

    def _update(self, **changes: Any) -> None:
        self._status = replace(self._status, **changes)

    def _farewell(self) -> tuple[str, bytes]:
        return self._status_topic, self._status.encode()
