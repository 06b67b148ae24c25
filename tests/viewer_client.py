"""Speaks to a viewer's server as its page does."""

import json
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from patience import PATIENCE
from websockets.sync.client import connect


def get(address, path="/", **headers):
    """The response to a GET of `path`, with whatever token `address` has, and its body as `text`."""
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc, timeout=PATIENCE)
    connection.request("GET", f"{path}?{parts.query}", headers=headers)
    with connection.getresponse() as response:
        response.text = response.read().decode()
        return response


def connected(address, **options):
    url = urlsplit(address)._replace(scheme="ws", path="/socket").geturl()
    return connect(url, proxy=None, max_size=None, max_queue=None, open_timeout=PATIENCE, ping_interval=None, **options)


class Tab:
    """Speaks as the page does. `seen` keeps every header."""

    def __init__(self, socket):
        self.socket, self.seen, self.id = socket, [], 0
        self.send("open")
        self.about, _ = self.receive()
        self.settings = self.about["initial"]

    def send(self, type, **fields):
        self.id += 1
        self.socket.send(json.dumps({"type": type, "id": self.id, **fields}))

    def receive(self):
        header, _, payload = self.socket.recv(PATIENCE).partition(b"\n")
        self.seen.append(json.loads(header))
        return self.seen[-1], payload

    def ask(self, type, **fields):
        self.send(type, settings=self.settings, **fields)
        while (header := self.receive()[0]).get("to") != self.id:
            pass
        return header

    def move(self, mode="parallax", view=(0, 0), **changes):
        self.settings = self.settings | changes | {"mode": mode}
        self.send("show", view=view, settings=self.settings)

    def show(self, mode="parallax", **changes):
        """The header of the checked answer with its `pixels`, or else of the problem."""
        self.move(mode, **changes)
        while True:
            header, _ = self.receive()
            if header["type"] == "problem":
                return header
            if header.get("to") == self.id and header["checked"]:
                count, height, width = (header["pictures"][key] for key in ("count", "height", "width"))
                pictures = [self.receive() for _ in range(count)]
                pixels = b"".join(payload for _, payload in sorted((h["index"], p) for h, p in pictures))
                return header | {"pixels": np.frombuffer(pixels, np.uint8).reshape(count, height, width, 3)}
