import os
import shutil
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from display_props import lopsided, scan_file
from patience import PATIENCE
from viewer_client import Tab, connected

import plenovol as pv
from plenovol.viewer.saving import Saver
from plenovol.viewer.server import Server, listen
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
            saver, listener = stack.enter_context(closing(Saver(studio, tmp_path, bridge_port))), listen(0)
            server = Server(studio, saver, listener)
            (thread := threading.Thread(target=server.run, args=([listener],))).start()
            stack.callback(thread.join)
            stack.callback(setattr, server, "should_exit", True)
            return SimpleNamespace(
                studio=studio,
                port=listener.getsockname()[1],
                address=server.address,
                tab=lambda address=server.address, **options: Tab(stack.enter_context(connected(address, **options))),
            )

        yield start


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
        yield playwright.chromium.launch(executable_path=chromium, args=flags, timeout=1000 * PATIENCE)


@pytest.fixture
def page(browser):
    """Fails the test if a script fails, or if the page asks for anything but its own files."""
    page, faults = browser.new_page(viewport={"width": 1100, "height": 620}), []
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", faults.append)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("request", lambda r: r.url.startswith(("http://127.0.0.1:", "file:", "blob:")) or faults.append(r.url))
    yield page
    page.close()
    assert not faults
