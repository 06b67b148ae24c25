"""Run the viewer from a terminal: print its address, open a browser, and clean up however it is stopped."""

import signal
import socket
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

from plenovol.viewer.saving import Saver
from plenovol.viewer.series import Studios
from plenovol.viewer.server import Server

_REDIRECT = """<!doctype html>
<meta charset="utf-8">
<meta name="referrer" content="no-referrer">
<meta http-equiv="refresh" content="0; url={address}">
<title>plenovol</title>
<a href="{address}">Open the viewer</a>
"""


def launch(studios: Studios, saver: Saver, listener: socket.socket, secret: bytes, *, open_browser: bool) -> None:
    """Serve `studios` on `listener` until SIGINT, SIGTERM or SIGHUP, and then close `saver`. For the main thread."""
    server = Server(studios, saver, listener, secret)
    with _stopped_by_hangup(server), closing(saver), ExitStack() as stack, suppress(KeyboardInterrupt):
        print(f"The viewer is at {server.address} (Ctrl-C stops it)", flush=True)
        if open_browser:
            redirect = stack.enter_context(_redirect_file(server.address))
            # Some browsers do not return until they are closed.
            Thread(target=webbrowser.open, args=(redirect.as_uri(),), daemon=True).start()
        server.run([listener])


@contextmanager
def _stopped_by_hangup(server: Server) -> Iterator[None]:
    """uvicorn itself handles only SIGINT and SIGTERM. A closing terminal can send SIGHUP again during the clean-up."""
    with ExitStack() as stack:
        if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup ignores it
            stack.callback(signal.signal, signal.SIGHUP, signal.signal(signal.SIGHUP, server.handle_exit))
        yield


@contextmanager
def _redirect_file(address: str) -> Iterator[Path]:
    """A private page that leads to `address`, whose token every user could read on a browser's command line."""
    # A browser installed as a snap, as on Ubuntu, sees neither /tmp nor hidden folders.
    parent = Path.home() if (Path.home() / "snap").is_dir() else None
    with TemporaryDirectory(prefix="plenovol-", dir=parent, ignore_cleanup_errors=True) as folder:
        path = Path(folder, "open.html")
        path.write_text(_REDIRECT.format(address=address), "utf-8")
        yield path
