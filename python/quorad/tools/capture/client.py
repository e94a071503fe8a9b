"""Fetches samples from the agents' rings. No clock is shared: each roll call relates them anew."""

import math
import secrets
import threading
import time
from collections.abc import Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from queue import Empty, Full, Queue
from typing import NamedTuple, Self

import numpy as np

from quorad.core.native import Signal
from quorad.errors import InputError, RunError
from quorad.limits import MAX_RADARS
from quorad.mqtt.local import Exchange, link_to
from quorad.names import check_topic_level
from quorad.protocol.captures import (
    MAX_REPLY_SAMPLES,
    MAX_RING_SAMPLES,
    REPLY,
    Reply,
    Request,
    blank,
    fitting,
)
from quorad.protocol.queries import MUTE_FOR
from quorad.protocol.topics import Message, Topics

ROLL_CALL = 1.0  # seconds to listen on for further radars
_REPEAT = 0.25  # seconds between the calls of one roll call
_QUICK_TRIP = 0.1  # a round trip this short needs no second try
_RESEND = 1.0  # seconds before a request is first sent again
_POLL = 0.05


class Answer(NamedTuple):
    radar: str
    reply: Reply
    arrived: float


class Mark(NamedTuple):
    """A radar's answer to a roll call, placed on our clock to within half the round trip."""

    reply: Reply
    time: float
    trip: float

    def sample_at(self, monotonic: float) -> int:
        """The index of the radar's sample at that time on our monotonic clock."""
        since_last_sample = monotonic - self.time + self.reply.age
        return self.reply.end + round(since_last_sample * self.reply.acquisition.rate)


@dataclass(frozen=True, eq=False)
class Capture:
    """Samples or frames fetched from one radar, with the reply that describes them."""

    about: Reply
    samples: Signal  # NaN where lost, or from before the agent started
    peak: float

    def cut(self, start: float, stop: float = math.inf) -> Self:
        """Return the part from `start` to `stop`, in seconds from the first sample."""
        indices = np.array([start, stop]) * self.about.acquisition.rate
        first, end = np.clip(indices, 0, len(self.samples))
        return replace(self, samples=self.samples[round(first) : round(end)])


class Unavailable(RunError):
    """A radar did not give its samples. The message follows its name: "restarted"."""


class CaptureClient:
    """Finds the radars that serve captures, and fetches their samples.

    `patience` is the seconds that a radar may take to make any progress.
    """

    def __init__(self, broker: Exchange, topics: Topics, patience: float) -> None:
        self._broker = broker
        self._topics = topics
        self._patience = patience
        self._inboxes: dict[str, Queue[Answer]] = {}
        self._connected = threading.Event()
        self._closed = False
        self._link = link_to(
            broker, {topics.radar("+", REPLY): 0}, self._on_message, self._connected.set
        )

    def __enter__(self) -> Self:
        self._link.open()
        return self

    def __exit__(self, *_: object) -> None:
        self._link.close()

    @contextmanager
    def muting(self) -> Iterator[None]:
        """Keep fusion from publishing decisions during the block.

        Each mute message soon expires, so the site recovers if this process dies.
        """
        over = threading.Event()

        def repeat() -> None:
            while not over.wait(MUTE_FOR / 4):
                self._link.publish(self._topics.mute, b"")

        self._link.publish(self._topics.mute, b"")
        threading.Thread(target=repeat, daemon=True).start()
        try:
            yield
        finally:
            over.set()
            self._link.publish(self._topics.mute, b"")  # the last take's decision is still to come

    def connect(self) -> None:
        if not self._connected.wait(self._patience):
            raise RunError(f"no connection to {self._broker}; check --broker")

    def find(self, expected: Collection[str] = ()) -> dict[str, Mark]:
        """Find the expected radars, or else all that answer. Raise `RunError` if one is missing."""
        self.connect()
        marks = self.roll_call(expected, self._patience, ROLL_CALL)
        if expected:
            marks = {name: mark for name, mark in marks.items() if name in expected}
        if not marks or len(marks) < len(set(expected)):
            who = ", ".join(name for name in expected if name not in marks) or "any radar"
            raise RunError(
                f"no answer from {who}; start each agent with --captures, "
                "on the same --broker and --site"
            )
        return marks

    def roll_call(
        self, expected: Collection[str], patience: float, linger: float = 0.0
    ) -> dict[str, Mark]:
        """Call all radars, and return the quickest answer of each by name.

        It lasts until the expected ones have answered, and at least `linger` seconds from the first
        answer, but no longer than `patience`.
        """
        marks: dict[str, Mark] = {}
        sent: dict[str, float] = {}
        began = time.monotonic()
        due, first_answer = began, math.inf
        with self._inbox() as (key, inbox):
            while (now := time.monotonic()) < began + patience:
                complete = now >= first_answer + linger and set(expected) <= set(marks)
                quick = all(mark.trip < _QUICK_TRIP for mark in marks.values())
                if complete and (quick or now > began + ROLL_CALL):
                    break
                if now >= due:
                    sent[call := f"{key}.{len(sent)}"] = now
                    self._send(Request(call))
                    due = now + _REPEAT
                with suppress(Empty, KeyError, InputError):
                    name, reply, arrived = inbox.get(timeout=_POLL)
                    check_topic_level("radar", name)
                    trip = arrived - sent[reply.id]
                    _keep_best_mark(marks, name, Mark(reply, arrived - trip / 2, trip))
                    first_answer = min(first_answer, arrived)
        return dict(sorted(marks.items()))

    def fetch_all(
        self, marks: Mapping[str, Mark], spans: Mapping[str, tuple[int, int]]
    ) -> dict[str, Capture | Unavailable]:
        """Fetch a span of samples from each radar, side by side."""

        def attempt(name: str) -> Capture | Unavailable:
            try:
                return self.fetch(name, marks[name].reply, *spans[name])
            except Unavailable as trouble:
                return trouble

        with ThreadPoolExecutor(MAX_RADARS) as pool:
            try:
                return dict(zip(spans, pool.map(attempt, spans), strict=True))
            except KeyboardInterrupt:
                self._closed = True  # or leaving the pool would wait for every fetch
                raise

    def fetch(self, radar: str, about: Reply, start: int, stop: int) -> Capture:
        """Fetch samples `start` to `stop` from a radar's ring.

        It makes one request at a time, so that a slow link never holds a backlog.
        """
        if stop - start > (most := fitting(about.acquisition, MAX_RING_SAMPLES)):
            raise Unavailable(f"keeps only {most / about.acquisition.rate:.3g} s at its rate")
        samples = blank(about.acquisition, stop - start)
        at, peak = max(start, about.first), 0.0
        deadline = time.monotonic() + self._patience
        while at < stop:
            count = min(stop - at, fitting(about.acquisition, MAX_REPLY_SAMPLES))
            reply = self._ask(Request("", radar, at, count), deadline)
            if reply.boot != about.boot or reply.acquisition.frame != about.acquisition.frame:
                raise Unavailable("restarted")
            got = reply.samples[:count]
            samples[at - start :][: len(got)] = got
            at, peak = max(at + len(got), reply.first), max(peak, reply.peak)
            if len(got):
                deadline = time.monotonic() + self._patience
            if len(got) < count:
                time.sleep(_POLL)
                if time.monotonic() > deadline:
                    raise Unavailable("gets no samples from its source")
        return Capture(about, samples, peak)

    def fetch_kept(self, radar: str, boot: str, at: float, reach: float) -> Capture:
        """Fetch a motion that the radar has kept on its disk."""
        pieces: list[Signal] = []
        while True:
            have = sum(map(len, pieces))
            request = Request("", radar, have, MAX_REPLY_SAMPLES, boot, at, reach)
            reply = self._ask(request, time.monotonic() + self._patience)
            if (
                reply.boot != boot
                or not len(reply.samples)
                or reply.end > fitting(reply.acquisition, MAX_RING_SAMPLES)
            ):
                raise Unavailable("has not kept it")
            pieces.append(reply.samples)
            if have + len(reply.samples) >= reply.end:
                return Capture(reply, np.concatenate(pieces), reply.peak)

    def erase_kept(self, radar: str) -> None:
        self._ask(Request("", radar, erase=True), time.monotonic() + self._patience)

    def _ask(self, request: Request, deadline: float) -> Reply:
        """Send a request until its radar replies, at doubling intervals."""
        wait = _RESEND
        with self._inbox() as (key, inbox):
            while not self._closed and (left := deadline - time.monotonic()) > 0:
                self._send(replace(request, id=key))
                with suppress(Empty):
                    until = time.monotonic() + min(wait, left)
                    while (left := until - time.monotonic()) > 0:
                        answer = inbox.get(timeout=left)
                        if answer.radar == request.radar:
                            return answer.reply
                wait *= 2
        raise Unavailable("stopped answering")

    def _send(self, request: Request) -> None:
        self._link.publish(self._topics.capture_request, request.encode())

    @contextmanager
    def _inbox(self) -> Iterator[tuple[str, Queue[Answer]]]:
        key = secrets.token_hex(8)
        inbox = self._inboxes[key] = Queue(4 * MAX_RADARS)
        try:
            yield key, inbox
        finally:
            del self._inboxes[key]

    def _on_message(self, message: Message) -> None:
        """Pass a reply to the request that waits for it, and drop any other."""
        with suppress(ValueError, KeyError, Full):
            reply = Reply.decode(message.payload)
            radar = self._topics.split(message.topic)[0]
            inbox = self._inboxes[reply.id.partition(".")[0]]
            inbox.put_nowait(Answer(radar, reply, message.arrived))


def _keep_best_mark(marks: dict[str, Mark], name: str, mark: Mark) -> None:
    """Keep a radar's mark if it is the first, quicker, or from after a restart."""
    known = marks.get(name)
    if known and known.reply.boot != mark.reply.boot and known.reply.id == mark.reply.id:
        raise RunError(f"two agents use the name {name}; stop one, or give it its own --radar")
    if known is None:
        if len(marks) < MAX_RADARS:
            marks[name] = mark
    elif mark.trip < known.trip or known.reply.boot != mark.reply.boot:
        marks[name] = mark
