"""A page's scene on a Looking Glass."""

import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock

from plenovol.errors import InputError
from plenovol.fields.displays.bridge import Bridge
from plenovol.fields.save import write
from plenovol.viewer.exports import EXPORTS, planned
from plenovol.viewer.settings import Settings
from plenovol.viewer.studio import Studio

_KEPT_QUILTS = 2  # Bridge may still be reading the one before the newest.


class Caster:
    """Its quilts are in a folder that only this user can read, until `close`."""

    def __init__(self, bridge_port: int) -> None:
        self._bridge_port, self._lock = bridge_port, Lock()
        self._folder: TemporaryDirectory[str] | None = None
        self._quilts: list[Path] = []
        self._closed = False

    def cast(self, studio: Studio, settings: Settings) -> str:
        """Returns a line for the user."""
        bridge = Bridge(self._bridge_port)
        device = bridge.device()
        recipe = studio.recipe_for(settings, device.display)
        with studio.job(recipe) as job:
            field = job.render()
        with self._lock:
            if self._closed:
                raise InputError("the viewer has stopped")
            self._folder = self._folder or TemporaryDirectory(prefix="plenovol-", ignore_cleanup_errors=True)
            fresh = Path(self._folder.name, secrets.token_hex(4))  # Bridge may cache a name
            write(field, output := planned(EXPORTS["quilt"], recipe, fresh))
            self._quilts.append(output.path)
            while len(self._quilts) > _KEPT_QUILTS:
                with suppress(PermissionError):  # Windows keeps a file that Bridge has open
                    self._quilts.pop(0).unlink()
        bridge.show(output.path, device.display, device)
        return f"Showing on Looking Glass {device.index} ({device.model}), which now follows your changes"

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._folder:
                self._folder.cleanup()
