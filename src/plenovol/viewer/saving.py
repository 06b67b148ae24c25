"""Exports and recipes, written in turn into one folder. None is dropped, even if its page closes."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from threading import Event

from plenovol.fields.displays.bridge import PORT
from plenovol.jobs.recipe_file import save_recipe
from plenovol.support import checks
from plenovol.support.atomic import next_numbered
from plenovol.support.paths import user_path
from plenovol.support.resources import cancelled_by
from plenovol.viewer.casting import Caster
from plenovol.viewer.exports import EXPORTS, write_export
from plenovol.viewer.settings import Settings
from plenovol.viewer.studio import Studio
from plenovol.viewer.unsaved import with_files


class Saver:
    """Its names are numbered, and overwrite nothing. It also has the `caster`, whose files it deletes on closing."""

    def __init__(self, folder: Path, bridge_port: int = PORT) -> None:
        self.folder, self.caster = user_path(folder).absolute(), Caster(bridge_port)
        self._worker, self._abandoned = ThreadPoolExecutor(1), Event()
        self._last: Future[None] | None = None

    @property
    def busy(self) -> bool:
        return self._last is not None and not self._last.done()

    def later(self, work: Callable[[], None]) -> None:
        """Returns at once. `work` runs after all that came before it."""

        def unless_abandoned() -> None:
            with cancelled_by(self._abandoned):
                work()

        if not self._abandoned.is_set():
            self._last = self._worker.submit(unless_abandoned)

    def save(self, studio: Studio, settings: Settings, name: str) -> tuple[Path, str]:
        """`name` is "recipe" or one of EXPORTS. Returns the path written, and a line for the user."""
        checks.choice("export", name, ["recipe", *EXPORTS])
        with next_numbered(self.folder, "plenovol") as stem:
            if name != "recipe":
                return (path := write_export(studio, settings, EXPORTS[name], stem)), f"Saved {path}"
            recipe, beside = with_files(studio.recipe_to_keep(settings), stem)
            save_recipe(recipe, path := stem.with_suffix(".toml"))
            return path, f"Saved {path}{', and its volume beside it' if beside else ''}"

    def abandon(self) -> None:
        """Stop what is being written, and drop what waits. No part of a file is left."""
        self._abandoned.set()
        self._worker.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        """Wait for what was asked for, and delete the quilts that were cast, even if Ctrl-C ends the wait."""
        try:
            self._worker.shutdown()
        finally:
            self.caster.close()
