"""One page's requests, answered in turn on a thread of their own. A newer request replaces an older one."""

import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from threading import Event, Lock
from typing import Any

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.errors import Cancelled, InputError
from plenovol.fields.player.wire import field_messages
from plenovol.viewer import modes
from plenovol.viewer.about import opening
from plenovol.viewer.drafts import Drafter
from plenovol.viewer.messages import Cast, Choose, Open, Request, Save, Settings, Show, parse_request
from plenovol.viewer.replies import ChosenCamera, ChosenLook, Done, LiveField, Opened, Problem, Waiting
from plenovol.viewer.saving import Saver
from plenovol.viewer.studio import Studio

STILL = 0.15  # seconds without a change before the checked render starts
_CLICK_TO_FOCUS = ("parallax", "anaglyph", "panel")  # the modes that need the depth map


@dataclass
class _Checked:
    """The whole light field of some settings, and the true pixels of those of its views that have been compared."""

    settings: Settings
    field: LightField
    true_views: dict[tuple[int, int], modes.Pixels]


def _compared_view(request: Show) -> tuple[int, int] | None:
    return request.view if request.mode in modes.COMPARING else None


class Session:
    """`send` takes a header and a payload. It may block, and raises `Cancelled` once the page has gone.

    `jpeg` compresses the pictures, for a notebook's slower channel.
    """

    def __init__(
        self, studio: Studio, saver: Saver, send: Callable[[dict[str, Any], bytes], None], jpeg: bool = False
    ) -> None:
        self._studio, self._saver, self._send, self._jpeg = studio, saver, send, jpeg
        self._worker, self._lock = ThreadPoolExecutor(1), Lock()
        self._waiting: dict[str, Request | InputError] = {}  # the newest of each kind
        self._running: Request | InputError | None = None
        # Set when the running request's light field, or its true view, is no longer wanted.
        self._stale, self._stale_truth = Event(), Event()
        self._busy = False
        self._drafter = Drafter()
        self._checked: _Checked | None = None

    def receive(self, text: str | bytes) -> None:
        """Returns at once."""
        request: Request | InputError
        try:
            request = parse_request(text)
        except InputError as error:
            request = error
        with self._lock:
            if isinstance(request, Show | Choose):
                self._waiting.pop("show", None)
                self._cancel_unwanted(request)
            self._waiting[getattr(request, "type", "refused")] = request
            if not self._busy:
                self._busy = True
                self._worker.submit(self._work)

    def close(self) -> None:
        """A file that is being written is finished."""
        with self._lock:
            self._waiting.clear()
            self._stale.set()
            self._stale_truth.set()
        self._worker.shutdown(wait=False)

    def _cancel_unwanted(self, newer: Show | Choose) -> None:
        running = self._running
        if not (isinstance(running, Show) and isinstance(newer, Show) and running.settings == newer.settings):
            self._stale.set()
            self._stale_truth.set()
        elif _compared_view(running) != _compared_view(newer):
            self._stale_truth.set()

    def _work(self) -> None:
        while (request := self._next()) is not None:
            try:
                self._answer_or_explain(request)
            except Cancelled:
                continue

    def _next(self) -> Request | InputError | None:
        with self._lock:
            self._running = self._waiting.pop(next(iter(self._waiting))) if self._waiting else None
            self._stale, self._stale_truth = Event(), Event()
            self._busy = self._running is not None
            return self._running

    def _answer_or_explain(self, request: Request | InputError) -> None:
        try:
            return self._answer(request)
        except Cancelled:
            raise
        except (InputError, OSError) as error:
            text = str(error)
        except Exception:
            logging.getLogger(__name__).exception("the viewer failed at a request")
            text = "the viewer failed at this request: its terminal has the details"
        problem = Problem(text=text, request=getattr(request, "type", None), id=getattr(request, "id", None))
        return self._send(*problem.message())

    def _answer(self, request: Request | InputError) -> None:
        match request:
            case InputError():
                raise request
            case Open():
                about, phases = opening(self._studio)
                self._send(*Opened(**about).message(phases))
            case Show():
                self._show(request)
            case Choose(type="preset"):
                self._send(*ChosenLook(look=self._studio.preset(request.name)).message())
            case Choose():
                self._send(*ChosenCamera(camera=self._studio.framed(request.settings, request.name)).message())
            case Save():
                self._send(*Done(text=self._saver.save(request.settings, request.name)).message())
            case Cast():
                self._send(*Done(text=self._saver.cast(request.settings)).message())

    def _show(self, request: Show) -> None:
        studio, settings, stale = self._studio, request.settings, self._stale
        draft_recipe = studio.recipe_for(settings, draft=True)
        if self._checked is None or self._checked.settings != settings:
            self._checked = None
            # A draft is never cancelled: during a drag, none would ever be finished.
            with studio.job(draft_recipe) as job:
                draft = self._drafter.draw(job, request.mode)
            studio.latest = settings
            self._present(request, draft, modes.show(draft, request.mode), checked=False)
            if stale.wait(STILL):
                return
            recipe = studio.recipe_for(settings)
            with studio.job(recipe) as job:
                options = recipe.keywords("Renderer.render")
                field = job.renderer.render(job.rig(), **options, depth=True, cancel=stale)
            self._checked = _Checked(settings, field, {})

        field = self._checked.field
        shown = modes.inspect(field, request, partial(self._true_view, self._checked), studio.volume)
        self._present(request, field, shown, checked=True)

    def _true_view(self, checked: _Checked, row: int, column: int) -> modes.Pixels:
        """Only this view is rendered, and only once, since true pixels are slow."""
        field, rig = checked.field, checked.field.rig
        assert rig is not None
        if field.method == "reference":
            return field.views[row, column]
        if (row, column) not in checked.true_views:
            self._send(*Waiting(text=f"Rendering the true picture of view ({row}, {column})…").message())
            alone = Rig(rig.camera, (rig.right[column],), (rig.down[row],), rig.parallel)
            with self._studio.job(self._studio.recipe_for(checked.settings)) as job:
                truth = job.renderer.render(alone, "reference", cancel=self._stale_truth)
            checked.true_views[row, column] = truth.views[0, 0]
        return checked.true_views[row, column]

    def _present(self, request: Show, field: LightField, shown: modes.Shown, *, checked: bool) -> None:
        messages = field_messages(
            LiveField,
            field if request.mode in _CLICK_TO_FOCUS else replace(field, depth=None),
            shown.pictures,
            shown.pixel_aspect,
            self._jpeg,
            id=request.id,
            mode=request.mode,
            checked=checked,
            focus=request.settings.focus,
            background=request.settings.background,
            caption=shown.caption,
            legend=shown.legend,
            method=field.method,
            times=field.times,
            estimated_psnr="exact" if field.estimated_psnr == math.inf else field.estimated_psnr,
        )
        for header, payload in messages:
            if checked and self._stale.is_set():
                return
            self._send(header, payload)
