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
from plenovol.viewer.drafts import Drafter
from plenovol.viewer.saving import Saver
from plenovol.viewer.series import Studios
from plenovol.viewer.server import Server, listen

OWN_ADDRESSES = ("http://127.0.0.1:", "file:", "blob:")
LOOK = pv.Look(pv.TransferFunction([[0.3, 1, 0.3, 0.1, 0], [0.7, 0.4, 0.8, 1, 0.6]]))


@pytest.fixture(autouse=True)
def own_state_folder(tmp_path, monkeypatch):
    """The command keeps its secret there."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a viewer of a small scene on a free port. It saves into tmp_path, and casts only to `bridge_port`."""
    monkeypatch.setattr("plenovol.viewer.pictures.STILL", 0.02)
    with ExitStack() as stack:

        def start(volume=None, bridge_port=0, port=0, secret=None, **options):
            volume = scan_file(tmp_path, lopsided()) if volume is None else volume
            grid = {} if options.keys() & {"display", "output"} else {"grid": (3, 4), "size": (64, 48)}
            recipe = volume if isinstance(volume, pv.Recipe) else pv.Recipe(volume, **{"look": LOOK, **grid, **options})
            studios = Studios(recipe)
            saver, listener = stack.enter_context(closing(Saver(tmp_path, bridge_port))), listen(port)
            server = Server(studios, saver, listener, secret or os.urandom(32))
            (thread := threading.Thread(target=server.run, args=([listener],))).start()

            def stop():
                server.should_exit = True
                thread.join()

            stack.callback(stop)
            return SimpleNamespace(
                studios=studios,
                studio=studios.first,
                server=server,
                saver=saver,
                stop=stop,
                port=listener.getsockname()[1],
                address=server.address,
                tab=lambda address=server.address, **options: Tab(stack.enter_context(connected(address, **options))),
            )

        yield start


@pytest.fixture
def held_drafts(serve, monkeypatch):
    """No draft is drawn from `hold()` until `release()`. `drawing` is set once one waits."""
    free, drawing, draw = threading.Event(), threading.Event(), Drafter.draw

    def held(*arguments):
        if not free.is_set():
            drawing.set()
            free.wait(PATIENCE)
        return draw(*arguments)

    free.set()
    monkeypatch.setattr(Drafter, "draw", held)
    yield SimpleNamespace(hold=free.clear, release=free.set, drawing=drawing)
    free.set()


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
def new_page(browser):
    """Fails the test if a script fails, or if a page asks for anything but its own files."""
    faults = []
    with ExitStack() as stack:

        def start(width=1280, height=720, **options):
            page = stack.enter_context(
                closing(browser.new_page(viewport={"width": width, "height": height}, **options))
            )
            page.set_default_timeout(1000 * PATIENCE)
            page.on("pageerror", faults.append)
            page.on("console", lambda message: message.type == "error" and faults.append(message.text))
            page.on("request", lambda request: request.url.startswith(OWN_ADDRESSES) or faults.append(request.url))
            return page

        yield start
    assert not [fault for fault in faults if "net::ERR_CONNECTION" not in str(fault)]  # A server may have stopped.


@pytest.fixture
def page(new_page):
    return new_page()
