"""Firefox, driven by WebDriver BiDi. Playwright can drive only a build of its own."""

import json
import os
import re
import subprocess
from contextlib import contextmanager
from itertools import count

from patience import PATIENCE
from websockets.sync.client import connect

PREFERENCES = {"webgl.force-enabled": True, "network.dns.disabled": True, "network.proxy.type": 0}


class Firefox:
    """One tab."""

    def __init__(self, socket):
        self._socket, self._ids, self.errors = socket, count(), []
        self._call("session.new", capabilities={})
        self._call("session.subscribe", events=["log.entryAdded"])
        self._tab = self._call("browsingContext.create", type="tab")["context"]
        self._call("browsingContext.setViewport", context=self._tab, viewport={"width": 1280, "height": 720})

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": (number := next(self._ids)), "method": method, "params": params}))
        while (reply := json.loads(self._socket.recv(PATIENCE))).get("id") != number:
            if reply["params"]["level"] == "error":
                self.errors.append(reply["params"]["text"])
        assert reply["type"] == "success", reply
        return reply["result"]

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def evaluate(self, function):
        """What the JavaScript `function` returns, once that is true."""
        expression = f"""(async () => {{
          for (;; await new Promise(requestAnimationFrame)) {{
            const result = await ({function})();
            if (result) return JSON.stringify(result);
          }}
        }})()"""
        reply = self._call("script.evaluate", expression=expression, target={"context": self._tab}, awaitPromise=True)
        assert reply["type"] == "success", reply
        return json.loads(reply["result"]["value"])

    def point(self, selector, *places, press=True):
        """Moves the mouse through `places` in an element, from (0, 0) to (1, 1), with its button down if `press`."""
        box = self.evaluate(f"""() => {{
          const node = document.querySelector({json.dumps(selector)});
          node?.scrollIntoView({{ block: "nearest" }});
          return node?.getBoundingClientRect();
        }}""")
        first, *others = (
            {"type": "pointerMove", "x": round(box["x"] + x * box["width"]), "y": round(box["y"] + y * box["height"])}
            for x, y in places or [(0.5, 0.5)]
        )
        down, up = ([{"type": kind, "button": 0}] * press for kind in ("pointerDown", "pointerUp"))
        self._perform("pointer", [first, *down, *others, *up])

    def press(self, *chords):
        """Each chord is characters that are held together, with WebDriver's codes for the keys that have none."""
        kinds = "keyDown", "keyUp"
        self._perform("key", [{"type": kind, "value": key} for chord in chords for kind in kinds for key in chord])

    def _perform(self, device, actions):
        sources = [{"type": device, "id": device, "actions": actions}]
        self._call("input.performActions", context=self._tab, actions=sources)


@contextmanager
def virtual_screen():
    """Yields its name. Firefox has no WebGL without an X server, even when headless."""
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield f":{int(process.stdout.readline())}"
        finally:
            process.terminate()


@contextmanager
def running_firefox(program, profile, screen):
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | {"DISPLAY": screen}, text=True
    ) as process:
        try:
            address = next(found[0] for line in process.stderr if (found := re.search(r"ws://127\.0\.0\.1:\d+", line)))
            with connect(
                f"{address}/session", proxy=None, max_size=None, open_timeout=PATIENCE, ping_interval=None
            ) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()
