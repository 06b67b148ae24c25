"""A whole job as plain values. `render`, the command line and recipe files all come this way."""

import logging
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, fields, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal, Self, get_args

from plenovol.core.anatomical_views import default_side, orientation
from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.lightfield import check_size
from plenovol.core.rig import Rig
from plenovol.core.scene import ClipPlane, Look, Projection, Scene
from plenovol.core.settings import METHODS_TAKING, Device, Method, Warp, check_method
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.fields.displays.choose import choose_display
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents, Output, plan_outputs
from plenovol.support import checks
from plenovol.support.checks import Vector

LOOK = ("preset", "transfer", "window", "level", "colormap", "projection")
FRAMING = ("view", "azimuth", "elevation", "zoom", "fov")
_OPENING = ("series", "shape", "dtype")
_GRID = ("grid", "baseline", "parallel")
_DISPLAY = ("display", "cone", "depthiness")
_RULED_OUT = (  # options, and the saved ones that give way to them
    (_GRID, _DISPLAY),
    (("display",), (*_GRID, "size", "cone")),
    (("frame", "time_series"), ("frame", "time_series")),
    (("preset", "transfer"), ("preset", "transfer")),
)
_DRAWING = ("method", "quality", "warp", "model", "depth", "device", "threads")
_BESIDE_FRAMING = {"unlit", "background", "focus", "output", *_DRAWING}
_MOST_FRAMES = 100_000


@dataclass(frozen=True)
class Recipe:
    """Each field is an option of `plenovol render`; None asks for the default.

    `look` and `camera` give exactly what the options above them would otherwise choose. `chosen_with` keeps
    those options, for when a change to one of them sets the exact choice aside.
    """

    volume: Any
    series: int | None = None
    frame: int | None = None
    channel: int | None = None
    spacing: float | tuple[float, ...] | None = None
    shape: tuple[int, ...] | None = None
    dtype: str | None = None

    preset: str | None = None
    transfer: Path | None = None
    window: float | None = None
    level: float | None = None
    colormap: str | None = None
    projection: Projection | None = None
    look: Look | None = None

    unlit: bool | None = None
    background: Vector | str | None = None
    clip: tuple[ClipPlane, ...] | None = None
    crop: tuple[Vector, Vector] | None = None

    view: str | None = None
    azimuth: float | None = None
    elevation: float | None = None
    zoom: float | None = None
    fov: float | None = None
    camera: Camera | None = None

    focus: float | None = None
    size: tuple[int, int] | None = None
    grid: tuple[int, int] | None = None
    baseline: float | None = None
    parallel: bool | None = None
    display: str | Display | None = None
    cone: float | None = None
    depthiness: float | None = None

    turntable: int | None = None
    time_series: bool | None = None

    method: Method | None = None
    quality: float | Literal["draft"] | None = None
    warp: Warp | None = None
    model: Path | None = None
    depth: bool | None = None
    device: Device | None = None
    threads: int | None = None

    output: OutputOptions = field(default_factory=OutputOptions)
    chosen_with: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        """Whatever is wrong is refused now, not after the volume has been read."""
        if isinstance(self.volume, Scene):
            raise InputError("a recipe starts from a volume: draw a Scene with Renderer(scene).render(rig)")
        if isinstance(self.transfer, TransferFunction):
            vars(self).update(
                look=Look(self.transfer, projection=self.projection or "composite"), transfer=None, projection=None
            )
        for name in ("size", "grid"):
            if isinstance(getattr(self, name), int):
                vars(self)[name] = (getattr(self, name),) * 2
            if (value := getattr(self, name)) is not None:
                checks.finite_array(name, value, (2,), "two whole numbers")
        if self.background is not None:
            vars(self).update(background=checks.colour("background", self.background))
        self._check_combinations()
        if self.turntable is not None:
            checks.count("turntable", self.turntable, _MOST_FRAMES)
            checks.number("a turntable's elevation", self.elevation or 0, -89, 89)
        checks.number("focus", self.focus or 0)
        check_method(self.method or "auto", **self.given(*METHODS_TAKING))
        checks.choice("device", self.device or "auto", get_args(Device))
        orientation(**{"view": "anterior", **self.given("view", "azimuth", "elevation")})
        check_size(*self.outline.shape, *self.outline.camera.size)

    def _check_combinations(self) -> None:
        for holds, options, cause in (
            (self.look, LOOK, "look is given exactly"),
            (self.camera, FRAMING, "camera is given exactly"),
            (self.quilt, _GRID, "the views are for a display"),
            (not self.quilt, _DISPLAY, "no display is named"),
            (self.parallel, ("focus",), "parallel cameras have no plane of focus"),
            (self.time_series, ("frame",), "a time series shows every frame"),
        ):
            if holds and (clash := self.given(*options)):
                raise InputError(f"{cause}, so {', '.join(clash)} cannot apply: remove one")

    def given(self, *names: str) -> dict[str, Any]:
        """Those of the named options (by default, all) that are set."""
        options = {name: getattr(self, name) for name in names or (field.name for field in fields(self))}
        return {name: value for name, value in options.items() if value is not None}

    def changed(self, **options: Any) -> Self:
        """With some options replaced. What they rule out is dropped; what they bear on is chosen afresh."""
        dropped = [name for cause, names in _RULED_OUT if options.keys() & cause for name in names]
        if options.get("method", self.method) != self.method:
            dropped += METHODS_TAKING
        chosen = dict(self.chosen_with or {})
        recalibrated = options.get("output", self.output).calibration != self.output.calibration
        reframed = "view" in chosen and (recalibrated or bool(options.keys() - _BESIDE_FRAMING))

        changes: dict[str, Any] = {}
        for exact, choices, forced in (("look", LOOK, False), ("camera", FRAMING, reframed)):
            if forced or options.keys() & {exact, *choices}:
                before = {name: chosen.pop(name) for name in choices if name in chosen}
                changes |= dict.fromkeys(choices) if exact in options else {exact: None, **before}
        changes |= {"chosen_with": chosen or None, **dict.fromkeys(dropped), **options}
        return replace(self, **changes)

    def pinned(self, scene: Scene, camera: Camera) -> Self:
        """The same job with the look and camera that it chose written out, to outlast our defaults."""
        framed = {} if self.camera else {"view": default_side(scene.volume)}  # marks a camera that we framed
        changes: dict[str, Any] = {
            **dict.fromkeys((*LOOK, *FRAMING)),
            "look": Look(scene.transfer, scene.lighting, scene.projection),
            "camera": camera,
            "chosen_with": {**(self.chosen_with or {}), **framed, **self.given(*LOOK, *FRAMING)} or None,
        }
        return replace(self, **changes)

    @property
    def animated(self) -> bool:
        return bool(self.turntable or self.time_series)

    @property
    def inputs(self) -> list[str | Path]:
        """The files and folders that it reads."""
        sources = (self.volume, self.transfer, self.model, self.output.calibration)
        return [Path(source) for source in sources if isinstance(source, str | os.PathLike)]

    @cached_property
    def quilt(self) -> Display | None:
        display = choose_display(self.display, self.output.calibration, self.cone, self.size)
        return display.for_video() if display and self.animated else display

    @cached_property
    def time_points(self) -> int:
        from plenovol.readers.load import count_frames

        count = count_frames(self.volume, **self.given(*_OPENING)) if self.time_series else 1
        if self.time_series and count == 1:
            raise InputError("this volume has only one frame, so it is not a time series")
        if self.turntable and self.turntable < count:
            raise InputError(f"a turntable of {self.turntable} frames would skip some of the {count} time points")
        return count

    @property
    def frames(self) -> int:
        return self.turntable or self.time_points

    def plan(
        self, paths: Sequence[str | Path], inputs: Iterable[str | Path] = (), optional: Collection[str] = ()
    ) -> list[Output]:
        """See `plan_outputs`."""
        contents = Contents.of_rig(self.outline, self.frames if self.animated else None)
        return plan_outputs(paths, self.output, contents, [*self.inputs, *inputs], optional)

    def read_volumes(self, *, again: bool = False) -> Iterator[Volume]:
        """One for each time point, read as it is asked for. Only the very first gives the readers' notes."""
        read = self.volume_reader()
        return (read(moment, notes=not (again or moment)) for moment in range(self.time_points))

    def volume_reader(self) -> Callable[..., Volume]:
        """A function of a time point's number. It gives the readers' notes only if `notes` is set."""
        from plenovol.readers.load import frame_reader

        opened = cache(lambda: frame_reader(self.volume, **self.given(*_OPENING, "channel", "spacing")))

        def read(moment: int = 0, *, notes: bool = False) -> Volume:
            with nullcontext() if notes else _without_notes():
                return opened()(moment if self.time_series else self.frame)

        return read

    def scene(self, volume: Volume) -> Scene:
        from plenovol.looks.choose import choose_look

        look = self.look or choose_look(volume, **self.given(*LOOK))
        lighting = None if self.unlit else look.lighting
        extras = self.given("background", "crop")
        return Scene(volume, look.transfer, lighting, clip_planes=self.clip or (), projection=look.projection, **extras)

    def rig(self, camera: Camera, depthiness: float = 1.0) -> Rig:
        """`depthiness` stands where the recipe gives none."""
        if self.quilt:
            return Rig.display(camera, self.quilt, depthiness if self.depthiness is None else self.depthiness)
        if self.size is not None and tuple(self.size) != camera.size:
            camera = replace(camera, size=self.size, aspect=None)
        grid = self.grid or ((1, 1) if self.animated else ())
        return Rig.grid(camera, *grid, **self.given("baseline", "parallel"))

    @cached_property
    def outline(self) -> Rig:
        """A rig of the right shape and size, before there is a camera."""
        return self.rig(self.camera or Camera((0, 1e9, 0), (0, 0, 0), **self.given("fov", "size")))


@contextmanager
def _without_notes() -> Iterator[None]:
    log = logging.getLogger("plenovol.readers")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
