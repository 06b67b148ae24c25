"""Looking Glass Bridge, the vendor's program that finds displays and plays quilts on them."""

import json
import secrets
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from plenovol.core.display import Display
from plenovol.errors import InputError
from plenovol.fields.displays.calibration import parse_calibration
from plenovol.support import checks

PORT = 33334
_PATIENCE = 10  # seconds
_MOST_BYTES = 4_000_000
_PLAYLIST = "plenovol"


@dataclass(frozen=True)
class Device:
    """`index` is Bridge's own number for it."""

    index: int
    model: str
    display: Display


class Bridge:
    """Speaks only to this machine, and never through a proxy."""

    def __init__(self, port: int = PORT) -> None:
        self.port = checks.count("port", port, 65535)
        self._token = None
        self._enter()

    def _enter(self) -> None:
        with self._understanding():
            self._token = self._call("enter_orchestration", name="default")["payload"]["value"]

    def device(self, index: int | None = None) -> Device:
        """The first Looking Glass, or the one with Bridge's number `index`."""
        with self._understanding():
            outputs = self._call("available_output_devices").get("payload", {}).get("value") or {}
            found = [{key: item["value"] for key, item in output["value"].items()} for output in outputs.values()]
            glasses = {int(item["index"]): item for item in found if item["hardwareVersion"] != "thirdparty"}
            if not glasses:
                raise InputError(
                    "Looking Glass Bridge is running but sees no Looking Glass: check both its USB and its video cable"
                )
            if index is not None and index not in glasses:
                choices = ", ".join(f"{number} ({item['hardwareVersion']})" for number, item in glasses.items())
                raise InputError(f"Bridge has no Looking Glass number {index}: choose from {choices}")
            index = min(glasses) if index is None else index
            return Device(index, str(glasses[index]["hardwareVersion"]), _layout(glasses[index]))

    def show(self, quilt: Path, display: Display, device: Device, seconds: float = 10.0) -> None:
        """Bridge opens the file itself, so it must stay for as long as it is shown."""
        self._enter()  # Bridge may have been restarted during a long render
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
        self._call("show_window", show_window=True, head_index=device.index)

    def _call(self, command: str, **fields: Any) -> Any:
        body = json.dumps(fields if command == "enter_orchestration" else {"orchestration": self._token, **fields})
        with closing(self._connection()) as connection:
            try:
                connection.request("PUT", f"/{command}", body, {"Content-Type": "application/json"})
                response = connection.getresponse()
                content = response.read(_MOST_BYTES)
            except (OSError, HTTPException):
                raise InputError(f"Looking Glass Bridge did not answer {command}: restart it") from None
        if response.status != 200:
            raise InputError(f"Looking Glass Bridge refused {command} with HTTP status {response.status}")
        with self._understanding():
            reply = json.loads(content)
            if (status := reply["status"]["value"]) not in ("Completion", "Pending"):
                raise InputError(f"Looking Glass Bridge failed at {command}: {_message(reply) or status}")
        return reply

    def _connection(self) -> HTTPConnection:
        connection = HTTPConnection("localhost", self.port, timeout=_PATIENCE)
        try:
            connection.connect()
        except OSError:
            raise InputError(
                f"Looking Glass Bridge is not running (nothing answers on localhost:{self.port}): "
                "start it, or write a quilt with plenovol render --display"
            ) from None
        return connection

    @contextmanager
    def _understanding(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            raise InputError(
                f"the reply from localhost:{self.port} is not that of Bridge 2.2 or later: update Bridge"
            ) from None


def _message(reply: Any) -> str:
    try:
        return "".join(c if c.isprintable() else " " for c in reply["payload"]["value"]["message"]["value"][:300])
    except (LookupError, TypeError):
        return ""


def _layout(device: dict[str, Any]) -> Display:
    """Bridge holds both of these as JSON inside a string."""
    quilt = json.loads(device["defaultQuilt"] or "{}")
    if not quilt or not device["calibration"]:
        raise InputError("Bridge has no calibration for the Looking Glass: check its USB cable")
    columns, rows, width, height = (int(quilt[key]) for key in ("tileX", "tileY", "quiltX", "quiltY"))
    try:
        panel = parse_calibration(device["calibration"])
        return panel.display(Display(columns, rows, (width, height), quilt["quiltAspect"]))
    except InputError as error:
        raise InputError(f"Bridge's description of the Looking Glass is faulty: {error}") from None
