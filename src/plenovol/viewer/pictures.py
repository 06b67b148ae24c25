"""The pictures of one page: a draft at once, and the checked light field when the changes pause."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from time import monotonic

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.settings import Method
from plenovol.errors import Cancelled
from plenovol.fields.player.headers import Message
from plenovol.fields.player.wire import field_messages
from plenovol.support.resources import cancelled_by
from plenovol.viewer import modes
from plenovol.viewer.drafts import Drafter, separation_in
from plenovol.viewer.messages import Show
from plenovol.viewer.replies import LiveField, Waiting
from plenovol.viewer.settings import Settings
from plenovol.viewer.studio import Studio

STILL = 0.12  # seconds without a change before the checked render starts


@dataclass
class Stops:
    """What a later request sets, to end work that is no longer wanted or that must wait for it."""

    render: Event = field(default_factory=Event)
    truth: Event = field(default_factory=Event)
    sending: Event = field(default_factory=Event)


@dataclass
class _Checked:
    """The whole light field of a request, and the true pixels of those of its views that have been compared."""

    request: Show
    field: LightField
    true_views: dict[tuple[int, int], modes.Pixels]


def serves(earlier: Show, later: Show) -> bool:
    """Whether the light field of one request is that of another. In parallax, the page itself moves the focus."""

    def rendered(settings: Settings) -> Settings:
        has_own_display = settings.mode == "panel" or (settings.mode == "quilt" and settings.display is None)
        focus = 0 if later.settings.mode == "parallax" else settings.focus
        unrendered = {"aperture": 0, "own_lighting": False} | ({"keyframes": ()} if later.time is None else {})
        return settings.but(mode=settings.mode if has_own_display else "", focus=focus, **unrendered)

    return earlier.time == later.time and rendered(earlier.settings) == rendered(later.settings)


class Pictures:
    """`send` and `jpeg` are those of `Session`."""

    def __init__(self, send: Callable[..., None], jpeg: bool) -> None:
        self._send, self._jpeg = send, jpeg
        self._drafter = Drafter()
        self._drafted: Show | None = None
        self._checked: _Checked | None = None

    def show(self, studio: Studio, request: Show, asked_at: float, stops: Stops) -> None:
        """`asked_at` is by `monotonic`. Raises `Cancelled` if it is stopped before it has sent all."""
        mode, separation = request.settings.mode, separation_in(studio.recipe)
        if self._checked is None or not serves(self._checked.request, request):
            self._checked = None
            if self._drafted is not request:  # A draft is never cancelled: during a drag, none would be finished.
                with studio.job(studio.recipe_at(request.settings, request.time, draft=True)) as job:
                    draft = self._drafter.draw(job, mode)
                for message in self._messages(studio, request, draft, modes.show(draft, mode, separation)):
                    self._send(*message)
                self._drafted = request
            if stops.render.wait(asked_at + STILL - monotonic()):
                raise Cancelled
            with cancelled_by(stops.render), studio.job(studio.recipe_at(request.settings, request.time)) as job:
                self._checked = _Checked(request, job.render(depth=mode in modes.MAPPING), {})

        checked = self._checked
        if mode in modes.MAPPING and checked.field.depth is None:
            depth = self._one_view(studio, checked, "direct", stops.render, depth=True).depth
            checked.field = replace(checked.field, depth=depth)
        if mode in modes.INSPECTING:
            true_view = partial(self._true_view, studio, checked, stops.truth)
            shown = modes.inspect(checked.field, request, true_view, studio.scene.volume)
        else:
            shown = modes.show(checked.field, mode, separation)
        for number, message in enumerate(self._messages(studio, request, checked.field, shown, checked)):
            # A pointer that keeps moving in the mode epipolar must still get its one picture.
            if stops.sending.is_set() and (number > 1 or stops.render.is_set()):
                raise Cancelled
            self._send(*message)

    def _true_view(self, studio: Studio, checked: _Checked, stop: Event, row: int, column: int) -> modes.Pixels:
        """Only this view is rendered, and only once, since true pixels are slow."""
        if checked.field.method == "reference":
            return checked.field.views[row, column]
        if (row, column) not in checked.true_views:
            self._send(*Waiting(text=f"Rendering the true picture of view ({row}, {column})…").message())
            checked.true_views[row, column] = self._one_view(studio, checked, "reference", stop, (row, column)).views[
                0, 0
            ]
        return checked.true_views[row, column]

    @staticmethod
    def _one_view(
        studio: Studio,
        checked: _Checked,
        method: Method,
        stop: Event,
        view: tuple[int, int] | None = None,
        depth: bool = False,
    ) -> LightField:
        """With no `view`, the camera's own."""
        rig = checked.field.rig
        assert rig is not None
        right, down = (rig.right[view[1]], rig.down[view[0]]) if view else (0, 0)
        with studio.job(studio.recipe_at(checked.request.settings, checked.request.time, draft=True)) as job:
            return job.renderer.render(
                Rig(rig.camera, (right,), (down,), rig.parallel), method, depth=depth, cancel=stop
            )

    def _messages(
        self, studio: Studio, request: Show, field: LightField, shown: modes.Shown, checked: _Checked | None = None
    ) -> Iterator[Message]:
        settings = request.settings
        return field_messages(
            LiveField,
            replace(field, depth=None, anatomical=studio.anatomical),
            shown.pictures,
            shown.pixel_aspect,
            self._jpeg,
            to=request.id,
            mode=settings.mode,
            checked=checked is not None,
            focus=(checked.request if checked else request).settings.focus,
            background=settings.background,
            caption=shown.caption,
            legend=shown.legend,
            method=field.method,
            heuristic=settings.warp.heuristic if field.method == "warp" else None,
            display=studio.rigs.display_name(settings),
            times=field.times,
            estimated_psnr="exact" if field.estimated_psnr == math.inf else field.estimated_psnr,
        )
