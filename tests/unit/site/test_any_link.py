"""The site as a state machine: radars behind links that delay, stall, lose and break."""

import heapq
import itertools
import math
from collections import Counter
from dataclasses import dataclass

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from quorad.listening.stamps import motion_stamp
from quorad.protocol.statuses import HEARTBEAT, RadarStatus, State
from quorad.protocol.topics import Message, Topics
from quorad.site.state import Site
from toy_model import ToyModel

MODEL, TOPICS, EPOCH = ToyModel(), Topics("lab"), 1.8e9
NAMES = "abc"
GAP = 3.0  # seconds from one motion to the next, at least
SETTLING = 9.0  # after a restart: two round trips on the slowest link

names = st.sampled_from(NAMES)
delays = st.sampled_from([0.0, 0.3, 1.5, 2.0])
wall_errors = st.sampled_from([0.0, 0.0, -86_400.0, 3600.0])


@dataclass
class Radar:
    up: float
    down: float
    wall_error: float
    boot: str = ""
    zero: float = 0.0
    alive: bool = True
    up_clear: float = 0.0  # a connection keeps its order
    down_clear: float = 0.0


class AnyLink(RuleBasedStateMachine):
    @initialize(links=st.tuples(*[st.tuples(delays, delays, wall_errors)] * 3))
    def start(self, links):
        self.now, self.events, self.order = 0.0, [], itertools.count()
        self.decisions, self.motions = [], {}
        # Of two clocks that are both known only to within seconds, nothing can be promised.
        unsure = next((link for link in links if link[2] and sum(link[:2]) > 0.6), None)
        links = [
            link if link is unsure or sum(link[:2]) <= 0.6 else (*link[:2], 0) for link in links
        ]
        self.radars = {name: Radar(*link) for name, link in zip(NAMES, links, strict=True)}
        self.start_fusion()
        for name in NAMES:
            self.boot(name, 0.0)
        self.run(SETTLING)

    def at(self, time, action, *arguments):
        heapq.heappush(self.events, (time, next(self.order), action, arguments))

    def run(self, seconds):
        until = self.now + seconds
        while (
            due := min(self.events[0][0] if self.events else math.inf, self.site.deadline)
        ) <= until:
            self.now = max(self.now, due)
            if self.events and self.events[0][0] == due:
                _, _, action, arguments = heapq.heappop(self.events)
                action(*arguments)
            else:
                self.handle(self.site.advance(self.now))
        self.now = until

    def handle(self, decisions):
        self.decisions += decisions
        for call in self.site.calls():
            self.call(*call)

    def call(self, whom, number):
        for name in whom or NAMES:
            radar = self.radars[name]
            radar.down_clear = max(radar.down_clear, self.now + radar.down)
            self.at(radar.down_clear, self.beat, name, radar.boot, number)

    def send(self, name, kind, payload):
        radar = self.radars[name]
        radar.up_clear = max(radar.up_clear, self.now + radar.up)
        self.at(radar.up_clear, self.deliver, TOPICS.radar(name, kind), payload)

    def deliver(self, topic, payload):
        self.handle(self.site.receive(Message(topic, payload, False, self.now)))

    def beat(self, name, boot, call=0):
        radar = self.radars[name]
        if radar.alive and radar.boot == boot:
            times = {"clock": self.now - radar.zero, "time": EPOCH + self.now + radar.wall_error}
            status = RadarStatus(True, MODEL.id, boot, next=HEARTBEAT, call=call, **times)
            self.send(name, "status", status.encode())
            if not call:
                self.at(self.now + HEARTBEAT, self.beat, name, boot)

    def boot(self, name, uptime):
        radar = self.radars[name]
        radar.boot, radar.zero, radar.alive = str(next(self.order)), self.now - uptime, True
        self.beat(name, radar.boot)

    def start_fusion(self):
        self.site = Site(MODEL, TOPICS)
        self.site.epoch = EPOCH
        self.call(*self.site.roll_call(self.now))

    @rule(
        hearers=st.sets(names, min_size=1),
        label=st.sampled_from(["push", "wave"]),
        stalled=names,
        stall=st.sampled_from([0, 0, 0.7, 1.8]),
    )
    def move(self, hearers, label, stalled, stall):
        """Votes that are lost are those of radars that did not hear."""
        middle, voters = self.now, sorted(name for name in hearers if self.radars[name].alive)
        self.run(1.0)
        radar = self.radars[stalled]
        radar.up_clear = max(radar.up_clear, self.now + radar.up + stall)
        for name in voters:
            stamp = motion_stamp(middle - self.radars[name].zero, False)
            self.send(name, "vote", MODEL.radar(name).pack(MODEL.tag, stamp, label))
        if voters:
            self.motions[middle] = label, voters
        self.run(GAP - 1.0)

    @rule(seconds=st.sampled_from([1.0, 30.0, 700.0]))
    def rest(self, seconds):
        self.run(seconds)

    @rule(name=names, uptime=st.sampled_from([0.0, 650.0]), will=st.booleans())
    def restart_radar(self, name, uptime, will):
        self.run(SETTLING)
        if will:
            self.send(name, "status", RadarStatus(False, "", self.radars[name].boot).encode())
        self.boot(name, uptime)
        self.run(SETTLING)

    @rule()
    def restart_fusion(self):
        self.run(2 * SETTLING)
        self.start_fusion()
        self.run(SETTLING)

    @precondition(lambda self: all(radar.alive for radar in self.radars.values()))
    @rule(name=names)
    def die_silently(self, name):
        self.run(SETTLING)
        self.radars[name].alive = False
        self.move(set(NAMES), "push", name, 0)
        quick = not any(radar.up + radar.down for radar in self.radars.values())
        self.run(5 - GAP if quick else 2 * SETTLING)
        assert self.site.radars[name].state == State.OFFLINE

    @invariant()
    def ids_differ(self):
        assert max(Counter(d.id for d in self.decisions).values(), default=1) == 1

    def teardown(self):
        if hasattr(self, "site"):
            self.run(2 * SETTLING)
            decisions = sorted(self.decisions, key=lambda decision: decision.time)
            assert [(d.label, d.radars) for d in decisions] == list(self.motions.values())


AnyLink.TestCase.settings = settings(
    derandomize=True, deadline=None, max_examples=300, stateful_step_count=20
)
TestAnyLink = AnyLink.TestCase
