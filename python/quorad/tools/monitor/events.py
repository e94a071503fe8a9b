"""An overview's changes, as one JSON object each."""

import time
from collections.abc import Iterator
from typing import Any

from quorad.protocol.topics import VOTE_KINDS, Message, Topics
from quorad.site.overview import Overview

SUMMARY_INTERVAL = 10.0  # seconds

Event = dict[str, Any]


class Events:
    def __init__(self, overview: Overview, topics: Topics, now: float) -> None:
        self._overview = overview
        self._topics = topics
        self._last_states: dict[tuple[str, str], object] = {("broker", ""): ""}
        self._decisions = 0
        self._summarised = now

    def of_message(self, message: Message) -> Iterator[Event]:
        """Yield the vote or decision in a message that the overview has just received."""
        name, kind = self._topics.split(message.topic)
        if kind in VOTE_KINDS.values():
            vote = self._overview.last_vote(name, message.arrived)
            if vote and vote.pop("age") == 0 and not message.retained:
                yield _event("vote", {"radar": name} | vote)
        elif (decision := self._overview.last_decision()) and decision["number"] > self._decisions:
            self._decisions = decision["number"]
            del decision["votes"]
            yield _event("decision", decision)

    def of_changes(self, trouble: str, now: float) -> Iterator[Event]:
        """Yield an event for each change since the last call, and a summary when one is due."""
        view = self._overview.snapshot(now)
        fusion = view["fusion"]
        # Each is (what it is, the part whose change makes an event, the event's fields).
        subjects: list[tuple[tuple[str, str], object, Event]] = [
            (("broker", ""), trouble, {"trouble": trouble}),
            (("fusion", ""), fusion | {"decisions": 0}, fusion),
        ]
        for radar in view["radars"]:
            del radar["vote"], radar["preview"]
            health = [radar[key] for key in ("state", "problem", "warnings", "model_match")]
            subjects.append((("radar", radar["name"]), health, radar))
        previous, self._last_states = self._last_states, {key: state for key, state, _ in subjects}
        for key, state, fields in subjects:
            if previous.get(key) != state:
                yield _event(key[0], fields)
        if now - self._summarised >= SUMMARY_INTERVAL:
            self._summarised = now
            del view["decisions"]
            yield _event("summary", view)


def _event(kind: str, fields: Event) -> Event:
    return {"event": kind, "time": round(time.time(), 3)} | fields
