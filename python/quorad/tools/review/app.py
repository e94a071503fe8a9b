"""The review page's addresses. All lie under a secret token, which no other site can know."""

import secrets
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request

from quorad.console.html import load_template
from quorad.console.tables import percent
from quorad.errors import InputError, RunError
from quorad.mqtt.broker import is_loopback
from quorad.tools.review.session import Review
from quorad.tools.review.worklist import is_disputed

LISTED = 100  # decisions at once
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def make_app(review: Review, token: str) -> Flask:
    app = Flask(__name__, static_url_path="/<token>/static")
    app.config["MAX_CONTENT_LENGTH"] = 1 << 16
    filters = {
        "when": lambda at: time.strftime("%a %d %b %H:%M:%S", time.localtime(at)),
        "percent": percent,
        "disputed": is_disputed,
    }
    template = load_template(Path(__file__).with_name("page.html"), filters)
    parts: Any = template.make_module({"review": review, "whole": False})

    @app.before_request
    def guard() -> None:
        given = (request.view_args or {}).pop("token", "")
        ours = is_loopback(urlsplit(f"//{request.host}").hostname or "")
        foreign = request.origin not in (None, request.host_url.rstrip("/"))
        if foreign or not (ours and secrets.compare_digest(given.encode(), token.encode())):
            abort(403, "Open the address that quorad review printed.")

    @app.after_request
    def harden(response: Response) -> Response:
        response.headers.update(HEADERS)
        return response

    def refuse(error: Exception) -> Response:
        return Response(str(error), 409, mimetype="text/plain")

    for kind in (InputError, RunError, OSError):
        app.register_error_handler(kind, refuse)

    @app.get("/<token>/")
    def page() -> str:
        problem = ""
        try:
            review.refresh()
        except (InputError, RunError) as error:
            problem = str(error)
        label, latest = request.args.get("label", ""), request.args.get("order") == "latest"
        waiting = [r for r in review.worklist.ranked(label, latest) if r["id"] not in review.labels]
        first = max(request.args.get("from", 0, int), 0)
        shown = {"records": waiting[first : first + LISTED], "first": first, "total": len(waiting)}
        return template.render(
            review=review, whole=True, label=label, latest=latest, problem=problem, **shown
        )

    @app.get("/<token>/decision")
    def decision() -> str:
        key = request.args["id"]
        return str(parts.decision(review.record(key), review.motion(key)))

    @app.get("/<token>/picture")
    def picture() -> Response:
        return Response(
            review.picture(request.args["id"], request.args["radar"]), mimetype="image/png"
        )

    @app.get("/<token>/workshop")
    def workshop() -> str:
        return str(parts.workshop())

    @app.post("/<token>/<any(label, undo, train, deploy):action>")
    def act(action: str) -> dict[str, Any]:
        given = request.get_json()  # a form on another site cannot send JSON
        key = str(given.get("id"))
        if action == "label":
            review.label(key, str(given.get("label")))
        elif action == "undo":
            key = review.undo()
        else:
            getattr(review, action)()
        return {"id": key, "label": review.labels.get(key, "")}

    return app
