"""The viewer in a notebook. It talks through the kernel's own channel, and opens no port."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.errors import missing_extra
from plenovol.fields.player.assets import joined_script
from plenovol.fields.player.wire import check_fits, finished_field
from plenovol.jobs.recipe import Recipe
from plenovol.viewer.assets import PAGE, viewer_style
from plenovol.viewer.saving import Saver
from plenovol.viewer.series import Studios
from plenovol.viewer.session import Session
from plenovol.viewer.settings import Settings

try:
    from anywidget import AnyWidget
    from traitlets import Bool, Unicode
except ImportError:
    raise missing_extra("the widget", "notebook") from None

_MOST_COPIES = 4  # A notebook that is reloaded leaves its copies behind, each with a light field.


class _Widget(AnyWidget):
    """It may be shown many times. Each copy is a `page`, and gets the messages of all."""

    _esm = joined_script(PAGE / "widget.js")
    _css = viewer_style()

    def __init__(self) -> None:
        super().__init__()
        self.on_msg(lambda _, message, __: self._receive(message["page"], message["request"]))

    def _receive(self, page: str, request: str | None) -> None:
        """With no `request`, the page has gone."""
        raise NotImplementedError

    def _reply(self, page: str, header: dict[str, Any], payload: bytes) -> None:
        self.send({"page": page, "header": header}, [payload] if payload else None)


class FieldWidget(_Widget):
    """Parallax and refocus of a finished light field."""

    def __init__(self, field: LightField) -> None:
        check_fits(field.views.shape[:4])
        super().__init__()
        self.field = field

    def _receive(self, page: str, request: str | None) -> None:
        for message in finished_field(self.field) if request else ():
            self._reply(page, *message)


class VolumeWidget(_Widget):
    """The whole viewer. Its buttons save into the current folder."""

    live = Bool(True).tag(sync=True)
    kept = Unicode().tag(sync=True)  # the settings, as page/store.js keeps them

    def __init__(self, recipe: Recipe) -> None:
        self._studios, self._saver = Studios(recipe), Saver(Path())
        self._sessions: dict[str, Session] = {}  # the one used last comes last
        super().__init__()

    def _receive(self, page: str, request: str | None) -> None:
        session = self._sessions.pop(page, None) or Session(
            self._studios, self._saver, partial(self._reply, page), jpeg=True
        )
        if request is None:
            return session.close()
        self._sessions[page] = session
        if len(self._sessions) > _MOST_COPIES:
            self._sessions.pop(next(iter(self._sessions))).close()
        return session.receive(request)

    @property
    def recipe(self) -> Recipe:
        """What is on show, for `render` or `save_recipe`."""
        settings = self._studios.first.initial
        if self.kept:
            kept = json.loads(self.kept)
            settings = Settings.model_validate_json(json.dumps(kept["scenes"][kept["shown"]]["settings"]))
        return self._studios.of(settings.series).recipe_to_keep(settings)

    def close(self) -> None:
        if hasattr(self, "_sessions"):  # also called when the volume could not be opened
            for session in self._sessions.values():
                session.close()
            self._saver.close()
        super().close()
