"""The viewer in a notebook. It talks through the kernel's own channel, and opens no port."""

from pathlib import Path
from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.errors import missing_extra
from plenovol.fields.player.assets import joined_script
from plenovol.fields.player.wire import check_fits, finished_field
from plenovol.jobs.recipe import Recipe
from plenovol.viewer.assets import PAGE, viewer_style
from plenovol.viewer.saving import Saver
from plenovol.viewer.session import Session
from plenovol.viewer.studio import Studio

try:
    from anywidget import AnyWidget
    from traitlets import Bool
except ImportError:
    raise missing_extra("the widget", "notebook") from None


class _Widget(AnyWidget):
    _esm = joined_script(PAGE / "widget.js")
    _css = viewer_style()

    def _reply(self, header: dict[str, Any], payload: bytes) -> None:
        self.send(header, [payload] if payload else None)


class FieldWidget(_Widget):
    """Parallax and refocus of a finished light field."""

    def __init__(self, field: LightField) -> None:
        check_fits(field.views.shape[:4])
        super().__init__()
        self.field = field
        self.on_msg(self._open)

    def _open(self, *_: Any) -> None:
        for message in finished_field(self.field):
            self._reply(*message)


class VolumeWidget(_Widget):
    """The whole viewer. Its buttons save into the current folder."""

    live = Bool(True).tag(sync=True)

    def __init__(self, recipe: Recipe) -> None:
        self._studio = Studio(recipe)
        self._saver = Saver(self._studio, Path())
        self._session = Session(self._studio, self._saver, self._reply, jpeg=True)
        super().__init__()
        self.on_msg(lambda _, text, __: self._session.receive(text))

    @property
    def recipe(self) -> Recipe:
        """What is on show, for `render` or `save_recipe`."""
        return self._studio.recipe_for(self._studio.latest)

    def close(self) -> None:
        if session := getattr(self, "_session", None):  # also called when the volume could not be opened
            session.close()
            self._saver.close()
        super().close()
