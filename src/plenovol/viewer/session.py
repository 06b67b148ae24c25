"""One page's requests, answered in turn on a thread of their own. A newer request replaces an older one."""

import logging
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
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
from plenovol.viewer.replies import ChosenCamera, ChosenLook, Done, LiveField, Opened, Problem
from plenovol.viewer.saving import Saver
from plenovol.viewer.studio import Studio

STILL = 0.15  # seconds without a change before the checked render starts
_CLICK_TO_FOCUS = ("parallax", "anaglyph", "panel")  # the modes that need the depth map


class Session:
    """`send` takes a header and a payload. It may block, and raises `Cancelled` once the page has gone."""

    def __init__(
        self, studio: Studio, saver: Saver, send: Callable[[dict[str, Any], bytes], None], jpeg: bool = False
    ) -> None:
        self._studio, self._saver, self._send, self._jpeg = studio, saver, send, jpeg
        self._worker, self._lock = ThreadPoolExecutor(1), Lock()
        self._waiting: dict[str, Request | InputError] = {}  # the newest of each kind
        self._running: Request | InputError | None = None
        self._stale, self._busy = Event(), False
        self._drafter = Drafter()
        self._checked: tuple[Settings, LightField] | None = None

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
                same = isinstance(self._running, Show) and self._running.settings == request.settings
                if isinstance(request, Choose) or not same:
                    self._stale.set()
            self._waiting[getattr(request, "type", "refused")] = request
            if not self._busy:
                self._busy = True
                self._worker.submit(self._work)

    def close(self) -> None:
        """A file that is being written is finished."""
        with self._lock:
            self._waiting.clear()
            self._stale.set()
        self._worker.shutdown(wait=False)

    def _work(self) -> None:
        while (request := self._next()) is not None:
            try:
                self._answer_or_explain(request)
            except Cancelled:
                continue

    def _next(self) -> Request | InputError | None:
        with self._lock:
            self._running = self._waiting.pop(next(iter(self._waiting))) if self._waiting else None
            self._stale, self._busy = Event(), self._running is not None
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
        recipe = studio.recipe_for(settings)
        if self._checked is None or self._checked[0] != settings:
            self._checked = None
            # A draft is never cancelled: during a drag, none would ever be finished.
            with studio.job(recipe) as job:
                draft = self._drafter.draw(job, request.mode)
            studio.latest = settings
            self._present(request, draft, modes.show(draft, request.mode), checked=False)
            if stale.wait(STILL):
                return
            with studio.job(recipe) as job:
                options = recipe.keywords("Renderer.render")
                self._checked = settings, job.renderer.render(job.rig(), **options, depth=True, cancel=stale)

        def direct(rig: Rig) -> modes.Pixels:
            with studio.job(recipe) as job:
                return job.renderer.render(rig, "direct", cancel=stale).views[0, 0]

        field = self._checked[1]
        self._present(request, field, modes.inspect(field, request, direct), checked=True)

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
