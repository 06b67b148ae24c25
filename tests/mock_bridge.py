"""A mock of Looking Glass Bridge, on a free loopback port."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from display_props import SERIAL, visual_json


def tree(value):
    if value is None:
        return {"name": "empty", "type": "VARIANT_MAP"}
    if isinstance(value, dict):
        return {"type": "VARIANT_MAP", "value": {key: tree(item) for key, item in value.items()}}
    return {"type": "WSTRING" if isinstance(value, str) else "UNSIGNED_INT", "value": value}


def reply(payload=None, status="Completion"):
    return json.dumps({"status": tree(status)} | ({} if payload is None else {"payload": tree(payload)}))


MONITOR = {"hardwareVersion": "thirdparty", "index": 0, "calibration": "", "defaultQuilt": "{}"}
GLASS = {
    "hardwareVersion": "portrait",
    "hwid": SERIAL,
    "index": 1,
    "calibration": visual_json(),
    "defaultQuilt": json.dumps({"quiltAspect": 0.75, "quiltX": 99, "quiltY": 82, "tileX": 3, "tileY": 2}),
}


class Handler(BaseHTTPRequestHandler):
    def do_PUT(self):
        name, body = self.path[1:], json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls[name] = body
        self.server.order.append(name)
        answer = self.server.replies.get(name, reply())
        if name != "enter_orchestration" and body["orchestration"] != "token":
            answer = reply(status="UnknownOrchestration")
        self.send_response(answer if isinstance(answer, int) else 200)
        self.end_headers()
        self.wfile.write(str(answer).encode())

    def log_message(self, *_):
        pass


@contextmanager
def mock_bridge():
    """`calls` has the last body for each endpoint, `order` every call's name, and `replies` what it answers."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.calls, server.order = {}, []
        server.replies = {
            "enter_orchestration": reply("token"),
            "available_output_devices": reply({"0": MONITOR, "1": GLASS}),
        }
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
