"""A whole job as plain values. `render`, the command line and recipe files all come this way."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from plenovol.core.anatomical_views import orientation
from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.lightfield import check_size
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.core.settings import METHODS_TAKING, check_method
from plenovol.errors import InputError
from plenovol.fields.annotations.options import AnnotationOptions
from plenovol.fields.displays.choose import choose_display
from plenovol.fields.displays.stereo import stereo_rig
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents, Output, plan_outputs
from plenovol.fields.registry import FORMATS
from plenovol.fields.save import ANIMATION_FPS
from plenovol.jobs.animation_options import AnimationOptions
from plenovol.jobs.changes import changes_for
from plenovol.jobs.options import (
    DISPLAY,
    FACE,
    FRAMING,
    GRID,
    LOOK,
    OPTIONS,
    CameraOptions,
    MethodOptions,
    RigOptions,
    keywords_of,
    names_where,
)
from plenovol.jobs.paths import paths_in, with_paths
from plenovol.jobs.scene_options import CutOptions, LayerOptions, LookOptions, SourceOptions
from plenovol.jobs.sources import count_time_points, source_in
from plenovol.jobs.values import canonical, check_names, with_output_table
from plenovol.support import checks
from plenovol.support.options import Receiver, declared

_KEYS = [*OPTIONS, "output", "chosen_with", "viewer"]
_MOST_FRAMES = 100_000


# A dataclass lists the fields of its last base first.
@dataclass(frozen=True, kw_only=True)
class Recipe(
    MethodOptions,
    AnnotationOptions,
    AnimationOptions,
    RigOptions,
    CameraOptions,
    CutOptions,
    LayerOptions,
    LookOptions,
    SourceOptions,
):
    """A whole job: a `volume` (a file, folder, array or Volume) and any of the options, None being the default.

    `output` holds the output options. `look` and `camera` give exactly what other options would choose;
    `chosen_with` keeps those options, so that a change to one of them can choose again. `viewer` holds the viewer's own
    settings, which rendering ignores.
    """

    output: OutputOptions = field(default_factory=OutputOptions)
    chosen_with: Mapping[str, Any] | None = None
    viewer: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        """Whatever is wrong is refused now, not after the volume has been read."""
        if isinstance(self.volume, Scene):
            raise InputError("a recipe starts from a volume: draw a Scene with Renderer(scene).render(rig)")
        vars(self).update(canonical(self.given("volume", *declared(self)) | {"output": self.output}))
        self._check_combinations()
        self._check_motion()
        AnnotationOptions.__post_init__(self)
        checks.number("focus", self.focus or 0)
        orientation(**{"view": "anterior", **self.given("view", "azimuth", "elevation")})
        check_size(*self.outline.shape, *self.outline.camera.size)

    def _check_combinations(self) -> None:
        check_method(self.method or "auto", **self.given(*METHODS_TAKING))
        exclusive = names_where(lambda option: option.excludes)
        for holds, options, cause in (
            (self.look, LOOK, "look is given exactly"),
            (self.camera, FRAMING, "camera is given exactly"),
            (self.cut_face, FACE, "cut_face is given exactly"),
            (self.quilt, GRID, "the views are for a display"),
            (not self.quilt, DISPLAY, "no display is named"),
            (not self.rock, ["rock_angle"], "rock is not set"),
            (not self.moves, ["at"], "nothing moves"),
            *((getattr(self, name), OPTIONS[name].excludes, f"{name} is set") for name in exclusive),
        ):
            if holds and (clash := self.given(*options)):
                raise InputError(f"{cause}, so {', '.join(clash)} cannot apply: remove one")

    def _check_motion(self) -> None:
        for name, frames in self.given("turntable", "rock").items():
            checks.count(name, frames, _MOST_FRAMES)
            checks.number(f"the elevation with {name}", self.elevation or 0, -89, 89)
        if self.rock_angle is not None:
            checks.number("rock_angle", self.rock_angle, 0, 180)
        if self.keyframes:
            checks.positive("the time of the last keyframe", self.keyframes[-1].time)
            if self.frames > _MOST_FRAMES:
                raise InputError(f"the keyframes make {self.frames:.0f} frames; the limit is {_MOST_FRAMES:,}")
        if self.at is not None:
            checks.number("at", self.at, 0)

    def keywords(self, receiver: Receiver) -> dict[str, Any]:
        """The options that are set and that are keywords of `receiver`."""
        return self.given(*keywords_of(receiver))

    def changed(self, **options: Any) -> Self:
        """With some options replaced. What they rule out is dropped; what they bear on is chosen afresh."""
        check_names(options, _KEYS)
        return replace(self, **changes_for(options, self.output, self.chosen_with or {}))

    @property
    def moves(self) -> bool:
        return bool(self.turntable or self.rock or self.keyframes or self.time_series)

    @property
    def animated(self) -> bool:
        """Whether it gives many light fields."""
        return self.moves and self.at is None

    @cached_property
    def scan(self) -> SourceOptions:
        """The volume, and how it is read."""
        return source_in(self)

    @property
    def sources(self) -> list[SourceOptions]:
        """The scan, and then each further volume that it reads."""
        return [self.scan, *(source_in(each) for each in (self.labels, self.mask, *(self.overlay or ())) if each)]

    @cached_property
    def inputs(self) -> list[Path]:
        """The files and folders that it reads, with the data files that the volumes' headers name."""
        from plenovol.readers.load import source_files

        return [*paths_in(self), *(file for source in self.sources for file in source_files(source.volume))]

    def with_absolute_paths(self) -> Self:
        """The same job, whatever the current folder becomes."""
        return with_paths(self, Path.absolute)

    @cached_property
    def quilt(self) -> Display | None:
        """The display that the views are for, if any."""
        display = choose_display(**self.output.given("calibration"), **self.given("display", "cone", "size"))
        return display.for_video() if display and self.animated else display

    @cached_property
    def time_points(self) -> int:
        count = count_time_points(self.sources) if self.time_series else 1
        if self.time_series and count == 1:
            raise InputError("this volume has only one frame, so it is not a time series")
        if (frames := self._frames_of_motion) and frames < count:
            raise InputError(f"an animation of {frames} frames would skip some of the {count} time points")
        return count

    @property
    def _frames_of_motion(self) -> int | None:
        return round(self.keyframes[-1].time * self.frame_rate) + 1 if self.keyframes else self.turntable or self.rock

    @property
    def frames(self) -> int:
        return self._frames_of_motion or self.time_points

    @property
    def duration(self) -> float:
        """Seconds from the first frame to the last."""
        return self.keyframes[-1].time if self.keyframes else (self.frames - 1) / self.frame_rate

    @property
    def frame_rate(self) -> float:
        return self.output.fps or ANIMATION_FPS

    def plan(
        self, paths: Sequence[str | Path], inputs: Iterable[str | Path] = (), optional: Collection[str] = ()
    ) -> list[Output]:
        """See `plan_outputs`."""
        contents = Contents.of_rig(
            self.outline, self.frames if self.animated else None, transparent=bool(self.transparent)
        )
        return plan_outputs(paths, self.output, contents, [*self.inputs, *inputs], optional)

    def rig(self, camera: Camera, depthiness: float = 1.0) -> Rig:
        """`depthiness` stands where the recipe gives none."""
        if self.quilt:
            return Rig.display(camera, self.quilt, depthiness if self.depthiness is None else self.depthiness)
        pairs = self.given("size", "grid")
        if pairs.get("size", camera.size) != camera.size:
            camera = replace(camera, size=pairs["size"], aspect=None)
        if self.animated and not self.given(*GRID) and self.output.format and FORMATS[self.output.format].eyes:
            return stereo_rig(camera, self.output.separation)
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
    check_names(options, _KEYS)
    options.update(with_output_table(options, OutputOptions()))
    for name in declared(OutputOptions):
        options.pop(name, None)
    return Recipe(volume, **options)  # Editors that use Jedi find `render`'s keywords by following `**options` here.
