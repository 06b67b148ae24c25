"""One page's requests, in the order that matters.

Files are written in turn by the saver. Questions are answered in turn, ahead of any picture. Of pictures, and then of
casts, only the newest is wanted; one that a question interrupts is taken up again.
"""

import logging
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from threading import Lock
from time import monotonic
from typing import Any

from plenovol.errors import Cancelled, InputError
from plenovol.fields.player.headers import Message
from plenovol.support.resources import cancelled_by
from plenovol.viewer import pictures
from plenovol.viewer.about import opening
from plenovol.viewer.keyframes import moment_now
from plenovol.viewer.messages import (
    AskKeyframe,
    AskRefusals,
    Cast,
    Open,
    Pick,
    Request,
    Restyle,
    Save,
    Show,
    Side,
    Unusable,
    parse_request,
)
from plenovol.viewer.modes import COMPARING
from plenovol.viewer.picking import picked
from plenovol.viewer.refusals import refusals
from plenovol.viewer.replies import Casting, Framed, Opened, Problem, Recorded, Refusals, Restyled, Saved
from plenovol.viewer.restyling import restyled
from plenovol.viewer.saving import Saver
from plenovol.viewer.series import Studios

_Work = Request | Unusable


class Session:
    """`send` takes a header and a payload. It may block, and raises `Cancelled` once the page has gone.

    `jpeg` compresses the pictures, for a notebook's slower channel.
    """

    def __init__(
        self, studios: Studios, saver: Saver, send: Callable[[dict[str, Any], bytes], None], jpeg: bool = False
    ) -> None:
        self._studios, self._saver, self._send_to_page = studios, saver, send
        self._studio = studios.first  # keeps the series on show open
        self._pictures = pictures.Pictures(self._send, jpeg)
        self._worker, self._lock = ThreadPoolExecutor(1), Lock()
        self._adviser = ThreadPoolExecutor(1)
        self._questions: deque[_Work] = deque()
        self._newest: dict[type, _Work] = {}  # the Show and the Cast that are not finished
        self._changed_at = 0.0
        self._running: _Work | None = None
        self._stops = pictures.Stops()
        self._busy = False

    def receive(self, text: str | bytes) -> None:
        """Returns at once."""
        request = parse_request(text)
        if isinstance(request, Save):
            self._saver.later(partial(self._answer_or_explain, request))
            return
        if isinstance(request, AskRefusals):  # It needs no renderer, so it need not wait for one.
            self._adviser.submit(self._answer_or_explain, request)
            return
        with self._lock:
            if isinstance(request, Show | Cast):
                self._newest[type(request)], self._changed_at = request, monotonic()
            else:
                self._questions.append(request)
            self._make_way_for(request)
            if not self._busy:
                self._busy = True
                self._worker.submit(self._work)

    def close(self) -> None:
        """Files that were asked for are still written."""
        self._drop_all()
        for worker in self._worker, self._adviser:
            worker.shutdown(wait=False, cancel_futures=True)

    def _drop_all(self) -> None:
        with self._lock:
            self._questions.clear()
            self._newest.clear()
            for stop in vars(self._stops).values():
                stop.set()

    def _send(self, header: dict[str, Any], payload: bytes) -> None:
        try:
            self._send_to_page(header, payload)
        except Cancelled:
            self._drop_all()  # or the picture would be taken up again
            raise

    def _make_way_for(self, request: _Work) -> None:
        running, stops = self._running, self._stops
        if isinstance(request, Unusable) or (isinstance(request, Cast) and isinstance(running, Show)):
            return
        if isinstance(request, Show):
            stops.sending.set()
        if not (isinstance(running, Show) and isinstance(request, Show) and pictures.serves(running, request)):
            stops.render.set()
            stops.truth.set()
        elif request.settings.mode not in COMPARING or request.view != running.view:
            stops.truth.set()

    def _work(self) -> None:
        while (request := self._next()) is not None:
            with suppress(Cancelled):
                self._answer_or_explain(request)
                self._finish(request)

    def _finish(self, request: _Work) -> None:
        with self._lock:
            if self._newest.get(type(request)) is request:
                del self._newest[type(request)]

    def _next(self) -> _Work | None:
        with self._lock:
            self._running = (
                self._questions.popleft() if self._questions else self._newest.get(Show, self._newest.get(Cast))
            )
            self._stops, self._busy = pictures.Stops(), self._running is not None
            return self._running

    def _answer_or_explain(self, request: _Work) -> None:
        try:
            answer = self._answer(request)
        except Cancelled:
            raise
        except (InputError, OSError) as error:
            answer = Problem(to=request.id, text=str(error)).message()
        except Exception:
            logging.getLogger(__name__).exception("the viewer failed at a request")
            text = "the viewer failed at this request: its terminal has the details"
            answer = Problem(to=request.id, text=text).message()
        if answer:
            self._send(*answer)

    def _answer(self, request: _Work) -> Message | None:
        if isinstance(request, Unusable):
            raise InputError(request.cause)
        if isinstance(request, Open):
            self._studio = self._studios.of(request.series)
            about, phases = opening(self._studio)
            return Opened(to=request.id, series_choices=self._studios.choices, **about).message(phases)
        to, settings, stops = request.id, request.settings, self._stops
        studio = self._studios.of(settings.series)
        match request:
            case Show():
                self._pictures.show(studio, request, self._changed_at, stops)
                return None
            case Restyle():
                return Restyled(to=to, layers=restyled(studio, request)).message()
            case Side():
                return Framed(to=to, camera=studio.framed(settings, request.name)).message()
            case Pick():
                return picked(studio, request).message()
            case AskKeyframe():
                return Recorded(
                    to=to, keyframe=moment_now(settings, studio.tight_recipe(settings), request.time)
                ).message()
            case AskRefusals():
                return Refusals(to=to, reasons=refusals(studio, settings, self._saver.folder)).message()
            case Save():
                path, text = self._saver.save(studio, settings, request.name)
                return Saved(to=to, text=text, path=str(path)).message()
            case Cast():
                if stops.render.wait(self._changed_at + pictures.STILL - monotonic()):
                    raise Cancelled
                with cancelled_by(stops.render):
                    return Casting(to=to, text=self._saver.caster.cast(studio, settings)).message()
