import json
import os
import shutil
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import numpy as np
import pytest
from display_props import lopsided, scan_file
from websockets.sync.client import connect

import plenovol as pv
from plenovol.viewer.saving import Saver
from plenovol.viewer.server import listen, make_server
from plenovol.viewer.studio import Studio

LOOK = pv.Look(pv.TransferFunction([[0.3, 1, 0.3, 0.1, 0], [0.7, 0.4, 0.8, 1, 0.6]]))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a viewer of a small scene on a free port. It saves into tmp_path, and casts only to `bridge_port`."""
    monkeypatch.setattr("plenovol.viewer.session.STILL", 0.02)
    with ExitStack() as stack:

        def start(volume=None, bridge_port=0, **options):
            volume = scan_file(tmp_path, lopsided()) if volume is None else volume
            grid = {} if options.keys() & {"display", "output"} else {"grid": (3, 4), "size": (64, 48)}
            studio = Studio(pv.Recipe(volume, **{"look": LOOK, **grid, **options}))
            server, listener = make_server(studio, Saver(studio, tmp_path, bridge_port)), listen(0)
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            port = listener.getsockname()[1]
            return SimpleNamespace(
                studio=studio,
                port=port,
                address=f"http://127.0.0.1:{port}/",
                tab=lambda **options: Tab(stack.enter_context(connected(port, **options))),
            )

        yield start


def connected(port, **options):
    return connect(f"ws://127.0.0.1:{port}/socket", proxy=None, max_size=None, max_queue=None, **options)


class Tab:
    """Speaks as the page does. `seen` keeps every header."""

    def __init__(self, socket):
        self.socket, self.seen = socket, []
        self.send("open")
        self.about, _ = self.receive()
        self.settings, self.id = self.about["settings"], 0

    def send(self, type, **fields):
        self.socket.send(json.dumps({"type": type, **fields}))

    def receive(self):
        header, _, payload = self.socket.recv(120).partition(b"\n")
        self.seen.append(json.loads(header))
        return self.seen[-1], payload

    def ask(self, type, **fields):
        self.send(type, settings=self.settings, **fields)
        return self.receive()[0]

    def move(self, mode="parallax", view=(0, 0), **changes):
        self.settings, self.id = self.settings | changes, self.id + 1
        self.send("show", id=self.id, mode=mode, view=view, settings=self.settings)

    def show(self, mode="parallax", **changes):
        """The header of the checked answer with its `pixels`, or else of the problem."""
        self.move(mode, **changes)
        while True:
            header, _ = self.receive()
            if header["type"] == "problem":
                return header
            if header.get("id") == self.id and header["checked"]:
                count, height, width = (header["pictures"][key] for key in ("count", "height", "width"))
                pixels = b"".join(self.receive()[1] for _ in range(count))
                return header | {"pixels": np.frombuffer(pixels, np.uint8).reshape(count, height, width, 3)}


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("PLENOVOL_REQUIRE_BROWSER") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    flags = [
        "--enable-unsafe-swiftshader",
        "--disable-quic",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, or if the page asks for anything but its own files."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 620}), []
    page.set_default_timeout(120_000)  # the first render may compile
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:", "blob:")) or faults.append(r.url))
    yield page
    page.close()
    assert not faults
