"""A service's side of a deploy: it checks each order, fetches its part, and switches when told."""

import logging
import queue
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Generic

from quorad.errors import InputError
from quorad.mqtt.local import AnyLink
from quorad.protocol.deploys import (
    Order,
    Part,
    Progress,
    Report,
    is_signed,
    read_piece,
    read_public_key,
)
from quorad.protocol.topics import Message, Topics
from quorad.service.models import Kind, Models

MAX_INBOX = 64  # messages; whoever sent one that is dropped sends it again
FIRST_RETRY, MAX_RETRY = 1.0, 60.0  # seconds before a piece is asked for again; it doubles
OFFER_TIMEOUT = 30.0  # seconds of silence that end an offer; the operator repeats it every second

log = logging.getLogger(__name__)


class DeployFollower(Generic[Kind]):
    """Carries out signed deploy orders, on a thread of its own.

    The owner passes it the messages on its `topics`. `note` goes to the operator with its reports.
    """

    def __init__(
        self, name: str, models: Models[Kind], key: Path, topics: Topics, note: str = ""
    ) -> None:
        assert models.store
        self.topics = [topics.deploy_order, topics.deploy_part(name)]
        self._name, self._site_topics, self._note = name, topics, note
        self._models: Models[Kind] = models
        self._store = models.store
        self._key = read_public_key(key)
        self._inbox = queue.Queue[Message](MAX_INBOX)
        self._fetching: tuple[Order, bytes] | None = None
        self._content = bytearray()
        self._retry = FIRST_RETRY
        self._heard = 0.0

    def start(self, link: AnyLink, boot: str) -> None:
        self._link, self._boot = link, boot
        threading.Thread(target=self._run, daemon=True).start()

    def take(self, message: Message) -> None:
        """Queue a message without blocking."""
        with suppress(queue.Full):
            self._inbox.put_nowait(message)

    def handle(self, message: Message) -> None:
        """Act on an order or a piece. Raises ValueError for a malformed message."""
        if message.topic == self._site_topics.deploy_part(self._name):
            self._on_piece(*read_piece(message.payload))
        else:
            self._on_order(Order.decode(message.payload), message.payload)

    def followed(self, order: Order, signed: bytes) -> None:
        """A hook for subclasses, called once a valid order has been carried out."""

    def _run(self) -> None:
        while True:
            try:
                message = self._inbox.get(timeout=self._retry if self._fetching else None)
            except queue.Empty:
                self._retry = min(2 * self._retry, MAX_RETRY)
                self._request_piece()
            else:
                with suppress(ValueError):
                    self.handle(message)

    def _on_order(self, order: Order, signed: bytes) -> None:
        index = self._store.index
        if not is_signed(signed, self._key) or order.site != self._site_topics.site:
            log.warning("ignored a deploy that is not signed for this site and --deploy-key")
            self._report(order, Progress.REFUSED, "its --deploy-key is not this --signing-key's")
        elif order.serial <= index.serial:
            if signed.decode() == index.order:
                self._report(order, Progress.RUNNING, self._note)
                self.followed(order, signed)
        elif not order.parts or self._name in order.parts:
            self._heard, self._retry = time.monotonic(), FIRST_RETRY
            self._follow(order, signed)

    def _follow(self, order: Order, signed: bytes) -> None:
        """Start fetching the order's model or, if it is stored, load it and perhaps switch."""
        path, pending = self._store.path(order.model), self._fetching
        if pending and (pending[0].serial, pending[0].switch) > (order.serial, order.switch):
            return
        if not path.exists() and order.parts:
            resumes = pending and pending[0].parts == order.parts
            if not resumes:
                self._content.clear()
            self._fetching = order, signed
            self._request_piece()
            return
        self._fetching = None
        try:
            if not path.exists():
                raise InputError(f"it no longer holds model {order.model}; deploy that file")
            model = self._read(path, order)
            if order.switch:
                self._models.switch(model, order, signed.decode())
        except (InputError, OSError) as error:
            self._refuse(order, error)
        else:
            self._report(order, Progress.RUNNING if order.switch else Progress.READY, self._note)
            self.followed(order, signed)

    def _read(self, path: Path, order: Order) -> Kind:
        try:
            return self._models.read(path)
        except InputError:
            if order.parts and Part.of(path.read_bytes()) != order.parts[self._name]:
                path.unlink()  # damaged on the disk, so fetched again with the next order
            raise

    def _request_piece(self) -> None:
        """Ask for the next piece, or give up on an offer that has timed out."""
        assert self._fetching
        order = self._fetching[0]
        if order.switch or time.monotonic() - self._heard < OFFER_TIMEOUT:
            self._report(order, Progress.FETCHING, offset=len(self._content))
        else:
            self._fetching, self._content = None, bytearray()

    def _on_piece(self, model: str, offset: int, piece: bytes) -> None:
        if not self._fetching or (model, offset) != (self._fetching[0].model, len(self._content)):
            return
        order, signed = self._fetching
        self._content += piece
        self._heard = time.monotonic()
        if len(self._content) < order.parts[self._name].size:
            self._request_piece()
            return
        content, self._content = bytes(self._content), bytearray()
        try:
            if Part.of(content) != order.parts[self._name]:
                raise InputError("the model came damaged")  # and is asked for again in a while
            self._fetching = None
            with self._models.lock:
                self._store.put(order.model, content)
        except (InputError, OSError) as error:
            self._refuse(order, error)
        else:
            self._follow(order, signed)

    def _refuse(self, order: Order, error: Exception) -> None:
        log.error("not deployed, so nothing changes: %s", error)
        self._report(order, Progress.REFUSED, str(error))

    def _report(self, order: Order, progress: Progress, note: str = "", offset: int = 0) -> None:
        report = Report(self._boot, order.serial, order.model, progress, offset, note)
        self._link.publish(self._site_topics.deploy_report(self._name), report.encode())
