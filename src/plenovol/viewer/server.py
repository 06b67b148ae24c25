"""The viewer's web server. It listens only on this machine, and answers only requests that carry its token."""

import asyncio
import json
import socket
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response, WebSocket, WebSocketDisconnect
from fastapi.responses import PlainTextResponse

from plenovol.errors import Cancelled, InputError
from plenovol.fields.player.assets import joined_script
from plenovol.viewer.access import Access, is_own
from plenovol.viewer.assets import PAGE, viewer_style
from plenovol.viewer.messages import MOST_BYTES
from plenovol.viewer.saving import Saver
from plenovol.viewer.series import Studios
from plenovol.viewer.session import Session

MOST_TABS = 8  # each may hold a light field
_REFUSAL = "Open the whole address that the viewer printed, with its token. Each run of the viewer has a new one."
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # the address holds the token
}


def listen(port: int, usual: int = 0) -> socket.socket:
    """Port 0 is the `usual` one if that is free, or else any free one."""
    if usual and not port:
        with suppress(InputError):
            return listen(usual)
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

    A tab of an earlier server that had the same `secret` and port may use it too.
    """

    def __init__(self, studios: Studios, saver: Saver, listener: socket.socket, secret: bytes) -> None:
        port, self._saver = listener.getsockname()[1], saver
        access = Access(secret, port)
        self.address = f"http://127.0.0.1:{port}/?token={access.token}"
        super().__init__(
            uvicorn.Config(
                _app(studios, saver, access),
                log_level="error",  # at "info" it would log each address, token included
                lifespan="off",
                proxy_headers=False,
                ws_max_size=MOST_BYTES,
                ws_per_message_deflate=False,
                ws_ping_interval=None,  # a browser may put a hidden tab to sleep
                timeout_graceful_shutdown=1,
            )
        )

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Files that were asked for are written first, and their pages told, unless Ctrl-C comes again."""
        if self._saver.busy:
            with suppress(OSError):  # The terminal may have closed.
                print("Finishing what is being saved (Ctrl-C again abandons it)", flush=True)
        while self._saver.busy and not self.force_exit:
            await asyncio.sleep(0.05)
        self._saver.abandon()
        await super().shutdown(sockets)


def _app(studios: Studios, saver: Saver, access: Access) -> FastAPI:
    no_telemetry: Any = dict.fromkeys(("tracing", "metrics", "logs", "auto_configure"), False)
    app = FastAPI(openapi_url=None, telemetry=no_telemetry)
    files = {
        "": ((PAGE / "index.html").read_text("utf-8").format(token=access.token, key=access.key), "text/html"),
        "viewer.css": (viewer_style(), "text/css"),
        "viewer.js": (joined_script(PAGE / "served.js"), "text/javascript"),  # an import would carry no token
        "run": (access.run, "text/plain"),
    }
    sessions: set[Session] = set()

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        allowed = is_own(request) if request.scope["path"] == "/run" else access.allows(request)
        response = await answer(request) if allowed else PlainTextResponse(_REFUSAL, 403)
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
        if not access.allows(page):
            return await page.close()
        await page.accept()
        if len(sessions) >= MOST_TABS:
            return await page.close(1013, f"The viewer is open in {MOST_TABS} tabs: close one.")
        sessions.add(session := Session(studios, saver, _sender(page)))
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
        sending = page.send_bytes(message)
        try:
            sent = asyncio.run_coroutine_threadsafe(sending, loop)
        except RuntimeError:  # The server has stopped.
            sending.close()
            raise Cancelled from None
        try:
            while not wait([sent], 1).done and loop.is_running():
                pass
            sent.result(0)
        except (WebSocketDisconnect, RuntimeError, CancelledError, TimeoutError):
            raise Cancelled from None

    return send
