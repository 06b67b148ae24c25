"""The viewer's web server. It listens only on this machine, and answers only requests that carry its token."""

import asyncio
import json
import re
import secrets
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.requests import HTTPConnection
from fastapi.responses import PlainTextResponse

from plenovol.errors import Cancelled, InputError
from plenovol.fields.player.assets import joined_script
from plenovol.viewer.assets import PAGE, viewer_style
from plenovol.viewer.messages import MOST_BYTES
from plenovol.viewer.saving import Saver
from plenovol.viewer.session import Session
from plenovol.viewer.studio import Studio

MOST_TABS = 8  # each may hold a light field
_REFUSAL = "Open the whole address that the viewer printed, with its token. Each run of the viewer has a new one."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the address holds the token
}


def listen(port: int) -> socket.socket:
    """Port 0 is any free one."""
    if not 0 <= port <= 65535:
        raise InputError(f"port must be from 0 to 65535, not {port}")
    try:
        listener = socket.create_server(("127.0.0.1", port))
    except OSError as error:
        cause = "is not allowed" if isinstance(error, PermissionError) else "is in use"
        raise InputError(f"port {port} {cause}: choose another with --port, or leave it out for a free one") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    """Start it with `run([listener])`. Whoever has `address` can use it.

    The token stays in the address and is never a cookie, which a browser would send to every port of this machine.
    """

    def __init__(self, studio: Studio, saver: Saver, listener: socket.socket) -> None:
        token = secrets.token_hex(24)
        self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/?token={token}"
        super().__init__(
            uvicorn.Config(
                _app(studio, saver, token),
                log_level="error",  # at "info" it would log each address, token included
                proxy_headers=False,
                ws_max_size=MOST_BYTES,
                ws_per_message_deflate=False,
                ws_ping_interval=None,  # a browser may put a hidden tab to sleep
                timeout_graceful_shutdown=1,
            )
        )


def _is_allowed(request: HTTPConnection, token: str) -> bool:
    """Host stops a site that points its own name at this machine. Any port will do, for the sake of SSH tunnels."""
    host = request.headers.get("host", "")
    return (
        secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode())
        and re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host) is not None
        and request.headers.get("origin") in (None, f"http://{host}")
    )


def _app(studio: Studio, saver: Saver, token: str) -> FastAPI:
    no_telemetry: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(openapi_url=None, telemetry=no_telemetry)
    files = {
        "": ((PAGE / "index.html").read_text("utf-8").format(token=token), "text/html"),
        "viewer.css": (viewer_style(), "text/css"),
        "viewer.js": (joined_script(PAGE / "served.js"), "text/javascript"),  # an import would carry no token
    }
    sessions: set[Session] = set()

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        response = await answer(request) if _is_allowed(request, token) else PlainTextResponse(_REFUSAL, 403)
        response.headers.update(_HEADERS)
        return response

    @app.get("/{name:path}")
    async def file(name: str) -> Response:
        if name not in files:
            return PlainTextResponse("Not found", 404)
        text, media_type = files[name]
        return Response(text, media_type=media_type)

    @app.websocket("/socket")
    async def converse(page: WebSocket) -> None:
        if not _is_allowed(page, token):
            return await page.close()
        await page.accept()
        if len(sessions) >= MOST_TABS:
            return await page.close(1013, f"The viewer is open in {MOST_TABS} tabs: close one, and reload this one.")
        sessions.add(session := Session(studio, saver, _sender(page)))
        try:
            while (message := await page.receive())["type"] == "websocket.receive":
                session.receive(message.get("text") or message.get("bytes") or "")
        finally:
            sessions.remove(session)
            session.close()

    return app


def _sender(page: WebSocket) -> Callable[[dict[str, Any], bytes], None]:
    """A `send` for another thread, which blocks until the socket takes the message: a line of JSON, then a payload."""
    loop = asyncio.get_running_loop()

    def send(header: dict[str, Any], payload: bytes) -> None:
        message = b"\n".join([json.dumps(header, allow_nan=False).encode(), payload])
        try:
            asyncio.run_coroutine_threadsafe(page.send_bytes(message), loop).result()
        except (WebSocketDisconnect, RuntimeError, CancelledError):
            raise Cancelled from None

    return send
