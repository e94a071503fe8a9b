"""The operator's side of a deploy: offer a model to every service, then have them all switch."""

from __future__ import annotations

import json
import math
import threading
import time
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from quorad.errors import InputError, RunError
from quorad.model import Model
from quorad.mqtt.broker import Broker
from quorad.protocol.deploys import FUSION, Order, Part, Progress, Report, is_signed, piece_for
from quorad.protocol.queries import Ask
from quorad.protocol.topics import Message, Topics
from quorad.tools.hub import Hub

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

REPEAT = 1.0  # seconds between copies of an order, for a service that has restarted


class Deployed(NamedTuple):
    """The outcome of a deploy or a rollback."""

    model: str
    switched: list[str]
    away: list[str]  # they catch up when they are back
    notes: dict[str, str]  # what is left to do by hand, by radar

    def lines(self) -> list[str]:
        return [
            f"Model {self.model} runs on {', '.join(self.switched)}.",
            *(f"{name} is away, and catches up when it is back." for name in self.away),
            *(f"{name}: {note}." for name, note in self.notes.items()),
        ]


class Deployer(Hub):
    """A connection to the hub that can also deploy and roll back models."""

    def __init__(self, broker: Broker, topics: Topics, patience: float) -> None:
        super().__init__(broker, topics, patience, {topics.deploy_report("+"): self._on_report})
        self._changed = threading.Condition()
        self._order: Order | None = None
        self._content = b""
        self._reports: dict[str, Report] = {}
        self._last_progress = 0.0

    def shelf(self) -> dict[str, Any]:
        """Fetch fusion's index of the models that it keeps."""
        index: dict[str, Any] = json.loads(b"".join(self.pages(Ask.MODELS)))
        return index

    def deploy(self, model: Model, key: Ed25519PrivateKey) -> Deployed:
        if FUSION in model.radars:
            raise InputError(f"a radar named {FUSION} cannot be deployed to; rename it")
        self._content = model.encode()
        parts = {name: Part.of(model.share(name).encode()) for name in model.radars}
        parts[FUSION] = Part.of(self._content)
        order = Order(self.topics.site, _next_serial(self.shelf()), model.id, parts)
        return self._carry_out(order, model.radars, key)

    def roll_back(self, key: Ed25519PrivateKey) -> Deployed:
        shelf = self.shelf()
        entries = {entry["id"]: entry for entry in shelf["entries"]}
        earlier = entries.get(entries.get(shelf["current"], {}).get("before"))
        if earlier is None:
            raise RunError("the site keeps no model from before this one; see quorad deploy --list")
        # Only hashes that we once signed are signed again. Without them, nothing is fetched.
        signed = earlier["order"].encode()
        first = Order.decode(signed) if signed and is_signed(signed, key.public_key()) else None
        parts = first.parts if first and first.model == earlier["id"] else {}
        order = Order(self.topics.site, _next_serial(shelf), earlier["id"], parts, rollback=True)
        return self._carry_out(order, earlier["about"]["radars"], key)

    def _carry_out(self, order: Order, radars: Collection[str], key: Ed25519PrivateKey) -> Deployed:
        """Run an order in two phases: every service loads the model, and then all switch."""

        def present() -> set[str]:
            return {FUSION, *self.online().keys() & radars}

        without_key = (name for name, status in self.online().items() if not status.deploys)
        if unfit := sorted(name for name in without_key if name in radars):
            raise RunError(f"nothing was changed: {', '.join(unfit)} must run with --deploy-key")
        try:
            self._await(order, key, present, Progress.READY)
        except RunError as error:
            raise RunError(f"nothing was changed: {error}") from None
        try:
            self._await(replace(order, switch=True), key, present, Progress.RUNNING)
        except RunError as error:
            raise RunError(
                f"the switch is ordered, but {error}; see quorad deploy --list"
            ) from None
        done = {n: r for n, r in dict(self._reports).items() if r.progress == Progress.RUNNING}
        notes = {name: report.note for name, report in done.items() if report.note}
        return Deployed(order.model, sorted(done), sorted({*radars} - done.keys()), notes)

    def _await(
        self, order: Order, key: Ed25519PrivateKey, present: Callable[[], set[str]], goal: Progress
    ) -> None:
        """Repeat the order until every service that is online reports `goal`.

        Any new report restarts the timeout.
        """
        signed, sent = order.signed(key), -math.inf
        with self._changed:
            self._order, self._last_progress = order, time.monotonic()
        while True:
            if time.monotonic() - sent >= REPEAT:
                sent = time.monotonic()
                self.link.publish(self.topics.deploy_request, signed)
            with self._changed:
                reports = {name: self._reports.get(name) for name in sorted(present())}
                for name, report in reports.items():
                    if report and report.progress == Progress.REFUSED:
                        raise RunError(f"{name} refuses model {order.model}: {report.note}")
                late = [name for name, r in reports.items() if not r or r.progress != goal]
                if not late and (goal == Progress.READY or self._decides_with(order.model)):
                    return
                if time.monotonic() - self._last_progress > self.patience:
                    who = FUSION if FUSION in late or not late else ", ".join(late)
                    raise RunError(
                        f"{who} did not answer; check its --deploy-key, and the broker's ACL"
                    )
                self._changed.wait(0.05)

    def _decides_with(self, model: str) -> bool:
        return self.fusion is not None and self.fusion.model == model

    def _on_report(self, message: Message) -> None:
        name, report = message.topic.rpartition("/")[2], Report.decode(message.payload)
        standby = name == FUSION and self.fusion and report.boot != self.fusion.boot
        with self._changed:
            if not self._order or report.serial != self._order.serial or standby:
                return
            if report != self._reports.get(name):
                self._reports[name], self._last_progress = report, time.monotonic()
                self._changed.notify()
        if name == FUSION and report.progress == Progress.FETCHING and self._content:
            self.link.publish(self.topics.deploy_part(FUSION), piece_for(report, self._content))


def _next_serial(shelf: dict[str, Any]) -> int:
    """Choose the next order's serial: the time in ms, and at least one more than the last.

    Using the time makes it also exceed the serials of a hub that has been replaced.
    """
    return max(int(1000 * time.time()), int(shelf["serial"]) + 1)
