"""Serves the live page, /metrics and /healthz, out of the way of the decisions."""

import ipaddress
import logging
import re
import socket
import socketserver
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib.resources import files
from typing import Any, Self

from quorad.errors import InputError
from quorad.mqtt.broker import is_loopback

MAX_CONNECTIONS = 32  # one more ends the oldest, so stalled browsers cannot shut others out
SOCKET_TIMEOUT = 10.0  # seconds for a browser to send or take anything
CACHE_SECONDS = 0.25  # seconds that one rendering serves every browser; each asks twice a second
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
ADDRESS = re.compile(r"(?:(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:\[\]]*)):)?(?P<port>[0-9]{1,5})")
HTML, TEXT = "text/html; charset=utf-8", "text/plain; charset=utf-8"
FILES = {
    "/page.css": "text/css; charset=utf-8",
    "/page.js": "text/javascript; charset=utf-8",
    "/icon.svg": "image/svg+xml",
}

log = logging.getLogger(__name__)


class Web:
    """Serves HTTP on threads of its own while it is entered, and calls both callables there.

    `health` returns what is wrong, or "". `name` is one more host name to answer to.
    """

    def __init__(
        self,
        address: str,
        snapshot: Callable[[], dict[str, Any]],
        health: Callable[[], str],
        name: str | None = None,
    ) -> None:
        self._snapshot, self._health = snapshot, health
        self._rendering = threading.Lock()
        self._rendered: dict[str, tuple[float, bytes]] = {}
        parts = ADDRESS.fullmatch(address.strip())
        if not parts or int(parts["port"]) > 65535:
            raise InputError(f"--http {address}: expected PORT, HOST:PORT or [IPV6]:PORT")
        self._host = parts["ipv6"] or parts["host"] or "127.0.0.1"
        try:
            self._server = _Server(self._host, int(parts["port"]), self._answer)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", error)
            raise InputError(f"--http {address}: {cause}; give another address") from None
        host, port = self._server.socket.getsockname()[:2]
        self._private = is_loopback(host)
        machine = socket.gethostname()
        own = () if self._private else (machine, f"{machine.partition('.')[0]}.local")
        self._names = {
            known.lower() for known in ("localhost", self._host, name or "localhost", *own)
        }
        self.url = f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.2,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def _answer(self, host: str, path: str) -> tuple[HTTPStatus, str, bytes]:
        # Against DNS rebinding: any site could point its own name here, and read the answers.
        name = re.sub(r":[0-9]*$", "", host).strip("[]").lower()
        allowed_address = is_loopback(name) if self._private else _is_address(name)
        if name not in self._names and not allowed_address:
            advice = b"use its address, or give this name as --http-name\n"
            return HTTPStatus.FORBIDDEN, TEXT, advice
        if path == "/healthz":
            problem = self._health()
            status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
            return status, TEXT, f"{problem or 'ok'}\n".encode(errors="replace")
        if path in FILES:
            return HTTPStatus.OK, FILES[path], (files(__package__) / f"static{path}").read_bytes()
        if path == "/metrics":
            from quorad_fusion.web import metrics

            return HTTPStatus.OK, metrics.CONTENT_TYPE, self._cached(path, metrics.render)
        if path == "/":
            from quorad_fusion.web import page

            return HTTPStatus.OK, HTML, self._cached(path, page.render)
        return HTTPStatus.NOT_FOUND, TEXT, b"try /, /metrics or /healthz\n"

    def _cached(self, path: str, render: Callable[[dict[str, Any], str], bytes]) -> bytes:
        """Render a page, or return it from the cache."""
        with self._rendering:
            expires, body = self._rendered.get(path, (0.0, b""))
            if time.monotonic() >= expires:
                body = render(self._snapshot(), self._health())
                self._rendered[path] = time.monotonic() + CACHE_SECONDS, body
            return body


def _is_address(host: str) -> bool:
    with suppress(ValueError):
        return bool(ipaddress.ip_address(host))
    return False


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(
        self, host: str, port: int, answer: Callable[[str, str], tuple[HTTPStatus, str, bytes]]
    ) -> None:
        self.answer = answer
        self._slots = threading.Semaphore(MAX_CONNECTIONS)
        self._open: dict[socket.socket, None] = {}  # oldest first
        self.address_family, *_, address = socket.getaddrinfo(host, port, 0, socket.SOCK_STREAM)[0]
        super().__init__(address, _Handler)  # type: ignore[arg-type]

    def process_request(self, request: Any, client_address: Any) -> None:
        if not self._slots.acquire(blocking=False):
            with suppress(OSError, IndexError):
                list(self._open)[0].shutdown(socket.SHUT_RDWR)  # noqa: RUF015 (an atomic copy)
            if not self._slots.acquire(timeout=1):
                self.close_request(request)
                return
        self._open[request] = None
        super().process_request(request, client_address)

    def shutdown_request(self, request: Any) -> None:
        super().shutdown_request(request)
        self._open.pop(request, None)
        self._slots.release()

    def handle_error(self, request: Any, client_address: Any) -> None:
        log.exception("could not answer %s", client_address[0])


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = SOCKET_TIMEOUT

    def handle(self) -> None:
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        status, kind, body = self.server.answer(self.headers.get("Host", "localhost"), path)
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def do_HEAD(self) -> None:
        self.do_GET()

    def version_string(self) -> str:
        return "quorad-fusion"

    def log_message(self, format: str, *args: Any) -> None:
        """Log no requests, since an open page asks twice a second."""
