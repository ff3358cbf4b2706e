"""The web server. It answers only this computer, only to the holder of its token, and only its own page."""

import secrets
import socket
from typing import Any

from flask import Flask, Response, abort, request
from pydantic import TypeAdapter, ValidationError
from werkzeug.serving import BaseWSGIServer, WSGIRequestHandler, make_server

from milrun.errors import MilrunError
from milrun.models.marks.marks_file import Mark
from milrun.review.session import Session

LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class _Unlogged(WSGIRequestHandler):
    def log(self, *_: Any) -> None:
        """Every address holds the token."""


def listening(port: int) -> socket.socket:
    """With port 0, the system picks a free one."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        cause = (error.strerror or "").partition(" (")[0]
        raise MilrunError(
            f"Cannot listen on port {port}: {cause}. Name another, or leave --port out."
        ) from error


def server_of(session: Session, listener: socket.socket) -> tuple[BaseWSGIServer, str]:
    """The server, and the address to open."""
    port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
    application = _application(session, token, port)
    server = make_server(
        LOOPBACK, port, application, threaded=True, request_handler=_Unlogged, fd=listener.fileno()
    )
    return server, f"http://{LOOPBACK}:{port}/?token={token}"


def _application(session: Session, token: str, port: int) -> Flask:
    application = Flask(__name__, static_folder=None)
    application.config["MAX_CONTENT_LENGTH"] = 4096
    own_hosts = {f"{name}:{port}" for name in (LOOPBACK, "localhost")}

    @application.before_request
    def refuse_strangers() -> None:
        # Another site can reach this port through the user's browser, or point its own name at it.
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        is_own_page = origin == f"http://{host}" or (origin is None and request.method in ("GET", "HEAD"))
        has_token = secrets.compare_digest(request.args.get("token", "").encode(), token.encode())
        if not (host in own_hosts and is_own_page and has_token):
            abort(403, "Open the whole address that milrun review printed.")

    @application.after_request
    def add_headers(response: Response) -> Response:
        response.headers.update(_HEADERS)
        return response

    @application.errorhandler(MilrunError)
    @application.errorhandler(OSError)
    def tell_the_page(error: Exception) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 409

    def posted_mark() -> Mark:
        try:
            return TypeAdapter(Mark).validate_json(request.get_data())
        except ValidationError:
            abort(400, "That is no mark.")

    @application.get("/")
    def page() -> str:
        return session.page()

    @application.get("/values")
    def values() -> Response:
        return Response(session.values(), mimetype="application/json")

    @application.get("/status")
    def status() -> dict[str, Any]:
        return session.status()

    @application.get("/pictures/<int:number>")
    def picture(number: int) -> Response:
        return Response(session.picture(number) or abort(404), mimetype="image/jpeg")

    @application.post("/answer")
    def answer() -> dict[str, Any]:
        session.answer(posted_mark())
        return session.status()

    @application.post("/undo")
    def undo() -> dict[str, Any]:
        session.undo(posted_mark())
        return session.status()

    @application.post("/save")
    def save() -> dict[str, Any]:
        session.save()
        return session.status()

    return application
