"""The viewer's web server. It listens only on this machine, and answers only its own page."""

import asyncio
import json
import re
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import PlainTextResponse
from starlette.datastructures import Headers

from plenovol.errors import Cancelled, InputError
from plenovol.fields.player.assets import PAGE
from plenovol.viewer.messages import MOST_BYTES
from plenovol.viewer.saving import Saver
from plenovol.viewer.session import Session
from plenovol.viewer.studio import Studio

MOST_TABS = 8  # each may hold a light field
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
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


def make_server(studio: Studio, saver: Saver) -> uvicorn.Server:
    """Start it with `run([listen(port)])`."""
    return uvicorn.Server(
        uvicorn.Config(
            _app(studio, saver),
            log_level="error",
            proxy_headers=False,
            ws_max_size=MOST_BYTES,
            ws_per_message_deflate=False,
            ws_ping_interval=None,  # a browser may put a hidden tab to sleep
            timeout_graceful_shutdown=1,
        )
    )


def _is_ours(headers: Headers) -> bool:
    """Host stops a site that points its own name at this machine. Any port will do, for the sake of SSH tunnels."""
    host = headers.get("host", "")
    local = re.fullmatch(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", host)
    return bool(local) and headers.get("origin") in (None, f"http://{host}")


def _app(studio: Studio, saver: Saver) -> FastAPI:
    silent: Any = dict.fromkeys(
        ("tracing", "metrics", "logs", "auto_configure"), False
    )  # whatever the environment says
    app = FastAPI(openapi_url=None, telemetry=silent)
    files = {path.name: path for path in PAGE.iterdir() if path.suffix in _TYPES}
    sessions: set[Session] = set()

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if not _is_ours(request.headers):
            return PlainTextResponse("The viewer answers only its own page, at the address that it printed.", 403)
        return await answer(request)

    @app.get("/{name:path}")
    def page(name: str) -> Response:
        if (path := files.get(name or "index.html")) is None:
            return PlainTextResponse("Not found", 404)
        return Response(path.read_bytes(), media_type=_TYPES[path.suffix], headers=_HEADERS)

    @app.websocket("/socket")
    async def converse(page: WebSocket) -> None:
        if not _is_ours(page.headers):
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
    """For another thread, which waits while the page is behind. A message is a line of JSON and then its payload."""
    loop = asyncio.get_running_loop()

    def send(header: dict[str, Any], payload: bytes) -> None:
        message = b"\n".join([json.dumps(header, allow_nan=False).encode(), payload])
        try:
            asyncio.run_coroutine_threadsafe(page.send_bytes(message), loop).result()
        except (WebSocketDisconnect, RuntimeError, CancelledError):
            raise Cancelled from None

    return send
