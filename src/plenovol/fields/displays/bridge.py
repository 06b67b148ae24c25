"""Looking Glass Bridge, the vendor's program that finds displays and plays quilts on them."""

import json
import logging
import re
import secrets
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from plenovol.core.display import Display
from plenovol.errors import InputError
from plenovol.fields.displays.calibration import parse_calibration
from plenovol.support import checks

log = logging.getLogger(__name__)

PORT = 33334
_TIMEOUT_SECONDS = 10
_PAUSE_SECONDS = 0.01  # before each call, as in the vendor's bridge.js
_MOST_BYTES = 4_000_000
_MOST_QUOTED = 300  # characters of Bridge's own text in a message
_PLAYLIST = "plenovol"

# What each endpoint is for, as errors put it.
_PURPOSES = {
    "enter_orchestration": "accept the connection",
    "available_output_devices": "list the displays",
    "show_window": "open its window on the display",
    "instance_playlist": "load the quilt",
    "insert_playlist_entry": "load the quilt",
    "play_playlist": "show the quilt",
}
# The vendor's older and newer names for a quilt's columns, rows, width, height and aspect.
_QUILT_KEYS = (
    ("tileX", "columns"),
    ("tileY", "rows"),
    ("quiltX", "quiltWidth"),
    ("quiltY", "quiltHeight"),
    ("quiltAspect", "renderAspect"),
)


@dataclass(frozen=True)
class Device:
    """A connected Looking Glass. `index` is Bridge's number for it, and `model` Bridge's name for its type."""

    index: int
    model: str
    display: Display


class Bridge:
    """A connection to the Bridge that listens on `port` of this machine. No proxy is ever used."""

    def __init__(self, port: int = PORT) -> None:
        self.port = checks.count("port", port, 65535)
        self._token = None
        self._enter()

    def device(self, index: int | None = None) -> Device:
        """The Looking Glass with Bridge's number `index`, or the first. Faults in its set-up become a note."""
        with self._expecting_bridge():
            outputs = (self._call("available_output_devices") or {}).values()
            glasses = {
                int(output["index"]): output
                for output in outputs
                if output and output.get("hardwareVersion") not in (None, "", "thirdparty")
            }
            if not glasses:
                raise InputError(
                    "Looking Glass Bridge is running but sees no Looking Glass: check both its USB and its video cable"
                )
            models = {number: _printable(glass["hardwareVersion"]) for number, glass in glasses.items()}
            if index is not None and index not in glasses:
                choices = ", ".join(f"{number} ({model})" for number, model in models.items())
                raise InputError(f"Bridge has no Looking Glass number {index}: choose from {choices}")
            index = min(glasses) if index is None else index
            if problems := ", ".join(_problems(glasses[index].get("displayProblems"))):
                log.warning(
                    "Bridge reports problems with the Looking Glass (%s): the picture will look wrong until "
                    "the system's display settings are corrected",
                    _printable(problems),
                )
            return Device(index, models[index], _layout(glasses[index]))

    def show(self, quilt: Path, display: Display, device: Device, seconds: float = 10.0) -> None:
        """Loop the picture or video `quilt`, which has the layout of `display` and lasts `seconds`, on `device`.

        Bridge opens the file itself, so the file must stay for as long as it is shown.
        """
        self._enter()  # Bridge may have been restarted during a long render
        # The vendor's toolkit opens the window first. Opening it just after play starts can hang Bridge.
        self._call("show_window", show_window=True, head_index=device.index)
        name = f"{_PLAYLIST}-{secrets.token_hex(4)}"
        self._call("instance_playlist", name=name, loop=True)
        self._call(
            "insert_playlist_entry",
            name=name,
            id=0,
            index=0,
            uri=str(quilt.resolve()),
            rows=display.rows,
            cols=display.columns,
            aspect=display.aspect,
            view_count=display.views,
            durationMS=round(1000 * seconds),
            isRGBD=0,
            focus=0,
            zoom=1,
            crop_pos_x=0,
            crop_pos_y=0,
            tag="",
        )
        self._call("play_playlist", name=name, head_index=device.index)

    def _enter(self) -> None:
        self._token = self._call("enter_orchestration", name="default")

    def _call(self, endpoint: str, **fields: Any) -> Any:
        """The reply's payload, as plain values."""
        failed = f"Looking Glass Bridge could not {_PURPOSES[endpoint]}"
        body = json.dumps(fields if endpoint == "enter_orchestration" else {"orchestration": self._token, **fields})
        time.sleep(_PAUSE_SECONDS)
        with closing(self._connection()) as connection:
            try:
                connection.request("PUT", f"/{endpoint}", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                content = response.read(_MOST_BYTES)
            except (OSError, HTTPException):
                raise InputError(f"{failed} (it stopped answering): restart it") from None
        if response.status != 200:
            raise InputError(f"{failed} (HTTP status {response.status}): restart or update it")
        with self._expecting_bridge():
            reply = json.loads(content)
            status, payload = _plain(reply["status"]), _plain(reply.get("payload"))
        if status in ("Completion", "Pending"):
            return payload
        if status == "UnknownOrchestration":
            raise InputError(f"{failed} (it has forgotten this connection): try again")
        if isinstance(payload, dict) and payload.get("message"):
            raise InputError(f"{failed}: {_printable(payload['message'])}")
        raise InputError(f"{failed}, and gave no reason: restart it")

    def _connection(self) -> HTTPConnection:
        connection = HTTPConnection("localhost", self.port, timeout=_TIMEOUT_SECONDS)
        try:
            connection.connect()
        except OSError:
            raise InputError(
                f"Looking Glass Bridge is not running (nothing answers on localhost:{self.port}): "
                "start it, or write a quilt with plenovol render --display"
            ) from None
        return connection

    @contextmanager
    def _expecting_bridge(self) -> Iterator[None]:
        """Turns a reply of the wrong shape into an InputError."""
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as error:
            raise InputError(
                f"the reply from localhost:{self.port} is not that of Bridge 2.2 or later: update Bridge"
            ) from error


def _plain(node: Any) -> Any:
    """Bridge wraps each value as {name, type, value}, and leaves `value` out where it is empty."""
    if isinstance(node, dict) and ("value" in node or node.keys() <= {"name", "type"}):
        node = node.get("value")
    if isinstance(node, dict):
        return {key: _plain(child) for key, child in node.items()}
    return [_plain(child) for child in node] if isinstance(node, list) else node


def _printable(text: Any) -> str:
    return "".join(character if character.isprintable() else " " for character in str(text)[:_MOST_QUOTED])


def _problems(report: Any, name: str = "") -> Iterator[str]:
    """The faults in `displayProblems`, in words. Its shape is not documented, so flags, lists and text are taken."""
    if isinstance(report, str):
        with suppress(ValueError):  # Bridge often puts JSON, numbers and flags inside strings
            report = _plain(json.loads(report))
    if isinstance(report, dict):
        for key, value in report.items():
            yield from _problems(value, name if key.isdigit() else f"{name} {key}")
    elif isinstance(report, list):
        for value in report:
            yield from _problems(value, name)
    elif report:
        words = re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", name).lower().strip()
        yield ": ".join(filter(None, [words, report if isinstance(report, str) else ""])) or "it does not say which"


def _layout(device: dict[str, Any]) -> Display:
    """From the default quilt and the calibration, which are each JSON inside a string."""
    quilt = json.loads(device.get("defaultQuilt") or "{}")
    if not quilt or not device.get("calibration"):
        raise InputError("Bridge has no calibration for the Looking Glass: check its USB cable")
    columns, rows, width, height, aspect = (_plain(quilt.get(old, quilt.get(new))) for old, new in _QUILT_KEYS)
    try:
        panel = parse_calibration(device["calibration"])
        size = int(width), int(height)
        return panel.display(Display(int(columns), int(rows), size, float(aspect or panel.aspect)))
    except InputError as error:
        raise InputError(f"Bridge's description of the Looking Glass is faulty: {error}") from None
