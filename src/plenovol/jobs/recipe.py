"""A whole job as plain values. `render`, the command line and recipe files all come this way."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Self

from plenovol.core.anatomical_views import default_view, orientation
from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.lightfield import check_size
from plenovol.core.rig import Rig
from plenovol.core.scene import Look, Scene
from plenovol.core.settings import METHODS_TAKING, check_method, unsuited_options
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.fields.displays.choose import choose_display
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents, Output, plan_outputs
from plenovol.jobs.options import (
    OPTIONS,
    AnimationOptions,
    CameraOptions,
    LookOptions,
    MethodOptions,
    RigOptions,
    SourceOptions,
    keywords_of,
    names_where,
    path_options,
)
from plenovol.jobs.values import canonical, check_names, implied_method, with_output_table
from plenovol.support import checks
from plenovol.support.options import OptionSet, Receiver, declared
from plenovol.support.paths import user_path

LOOK = keywords_of("choose_look")  # the options that an exact `look` replaces
FRAMING = keywords_of("frame")  # and an exact `camera`
_GRID = names_where(lambda option: option.only_for == "grid")
_DISPLAY = names_where(lambda option: option.only_for == "display")
_MOST_FRAMES = 100_000


# A dataclass lists the fields of its last base first.
@dataclass(frozen=True, kw_only=True)
class Recipe(MethodOptions, AnimationOptions, RigOptions, CameraOptions, LookOptions, SourceOptions, OptionSet):
    """A whole job: a `volume` (a file, folder, array or Volume) and any of the options, None being the default.

    `output` holds the output options. `look` and `camera` give exactly what other options would choose;
    `chosen_with` keeps those options, so that a change to one of them can choose again.
    """

    output: OutputOptions = field(default_factory=OutputOptions)
    chosen_with: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        """Whatever is wrong is refused now, not after the volume has been read."""
        if isinstance(self.volume, Scene):
            raise InputError("a recipe starts from a volume: draw a Scene with Renderer(scene).render(rig)")
        vars(self).update(canonical(self.given(*declared(self)) | {"output": self.output}))
        self._check_combinations()
        if self.turntable is not None:
            checks.count("turntable", self.turntable, _MOST_FRAMES)
            checks.number("a turntable's elevation", self.elevation or 0, -89, 89)
        checks.number("focus", self.focus or 0)
        orientation(**{"view": "anterior", **self.given("view", "azimuth", "elevation")})
        check_size(*self.outline.shape, *self.outline.camera.size)

    def _check_combinations(self) -> None:
        check_method(self.method or "auto", **self.given(*METHODS_TAKING))
        exclusive = names_where(lambda option: option.excludes)
        for holds, options, cause in (
            (self.look, LOOK, "look is given exactly"),
            (self.camera, FRAMING, "camera is given exactly"),
            (self.quilt, _GRID, "the views are for a display"),
            (not self.quilt, _DISPLAY, "no display is named"),
            *((getattr(self, name), OPTIONS[name].excludes, f"{name} is set") for name in exclusive),
        ):
            if holds and (clash := self.given(*options)):
                raise InputError(f"{cause}, so {', '.join(clash)} cannot apply: remove one")

    def keywords(self, receiver: Receiver) -> dict[str, Any]:
        """The options that are set and that are keywords of `receiver`."""
        return self.given(*keywords_of(receiver))

    def changed(self, **options: Any) -> Self:
        """With some options replaced. What they rule out is dropped; what they bear on is chosen afresh."""
        check_names(options, [*OPTIONS, "output", "chosen_with"])
        options = with_output_table(options, self.output) | implied_method(options)
        chosen = dict(self.chosen_with or {})
        touched = {name for name in OPTIONS if name in options}
        touched |= {name for name, value in vars(options["output"]).items() if value != getattr(self.output, name)}
        reframed = "view" in chosen and any(OPTIONS[name].reframes for name in touched)

        changes: dict[str, Any] = {}
        for exact, choices, forced in (("look", LOOK, False), ("camera", FRAMING, reframed)):
            if forced or options.keys() & {exact, *choices}:
                before = {name: chosen.pop(name) for name in choices if name in chosen}
                changes |= dict.fromkeys(choices) if exact in options else {exact: None, **before}
        changes |= {"chosen_with": chosen or None, **dict.fromkeys(_ruled_out(options)), **options}
        return replace(self, **changes)

    def pinned(self, scene: Scene, camera: Camera) -> Self:
        """The same job with the look and camera that it chose written out, to outlast our defaults."""
        framed = {} if self.camera else {"view": default_view(scene.volume)}  # marks a camera that we framed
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

    @cached_property
    def inputs(self) -> list[Path]:
        """The files and folders that it reads, with the data files that the volume's header names."""
        from plenovol.readers.load import source_files

        return [*_paths(self.given() | self.output.given()).values(), *source_files(self.volume)]

    def with_absolute_paths(self) -> Self:
        """The same job, whatever the current folder becomes."""

        def absolute(options: dict[str, Any]) -> dict[str, Any]:
            return {name: path.absolute() for name, path in _paths(options).items()}

        return replace(self, **absolute(self.given()), output=replace(self.output, **absolute(self.output.given())))

    @cached_property
    def quilt(self) -> Display | None:
        """The display that the views are for, if any."""
        display = choose_display(**self.output.given("calibration"), **self.given("display", "cone", "size"))
        return display.for_video() if display and self.animated else display

    @cached_property
    def time_points(self) -> int:
        from plenovol.readers.load import count_frames

        count = count_frames(self.volume, **self.keywords("count_frames")) if self.time_series else 1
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
        from plenovol.readers.load import frame_reader, without_notes

        opened = cache(lambda: frame_reader(self.volume, **self.keywords("frame_reader")))

        def read(moment: int = 0, *, notes: bool = False) -> Volume:
            with nullcontext() if notes else without_notes():
                return opened()(moment if self.time_series else self.frame)

        return read

    def scene(self, volume: Volume) -> Scene:
        from plenovol.looks.choose import choose_look

        look = self.look or choose_look(volume, **self.given(*LOOK))
        lighting = None if self.unlit else look.lighting
        extras = self.keywords("Scene")
        return Scene(volume, look.transfer, lighting, clip_planes=self.clip or (), projection=look.projection, **extras)

    def rig(self, camera: Camera, depthiness: float = 1.0) -> Rig:
        """`depthiness` stands where the recipe gives none."""
        if self.quilt:
            return Rig.display(camera, self.quilt, depthiness if self.depthiness is None else self.depthiness)
        pairs = self.given("size", "grid")
        if pairs.get("size", camera.size) != camera.size:
            camera = replace(camera, size=pairs["size"], aspect=None)
        grid = pairs.get("grid", (1, 1) if self.animated else ())
        return Rig.grid(camera, *grid, **self.keywords("Rig.grid"))

    @cached_property
    def outline(self) -> Rig:
        """A rig of the right shape and size, before there is a camera."""
        return self.rig(self.camera or Camera((0, 1e9, 0), (0, 0, 0), **self.given("fov", "size")))


def recipe_of(volume: Any, **options: Any) -> Recipe:
    """The recipe for a call of `render`: `volume` may be a Recipe, and the output options are keywords too."""
    if isinstance(volume, Recipe):
        return volume.changed(**options)
    check_names(options, [*OPTIONS, "output", "chosen_with"])
    options.update(with_output_table(options, OutputOptions()))
    for name in declared(OutputOptions):
        options.pop(name, None)
    return Recipe(volume, **options)  # Editors that use Jedi find `render`'s keywords by following `**options` here.


def _paths(options: Mapping[str, Any]) -> dict[str, Path]:
    named = {name: options.get(name) for name in ("volume", *path_options())}
    return {name: user_path(path) for name, path in named.items() if isinstance(path, str | os.PathLike)}


def _ruled_out(options: Mapping[str, Any]) -> Iterator[str]:
    """The saved options that give way to these."""
    if "method" in options:
        yield from unsuited_options(options["method"] or "auto")
    if options.keys() & set(_GRID):
        yield from _DISPLAY
    if "display" in options:
        yield from _GRID
    for name, option in OPTIONS.items():
        if name in options:
            yield from option.resets
        if option.excludes and options.get(name):
            yield from option.excludes
        if any(options.get(other) is not None for other in option.excludes):
            yield name
