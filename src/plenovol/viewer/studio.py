"""One open volume and its renderer, which every page shares, and the job that a page's settings make."""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock

from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV, DISPLAYS, Display
from plenovol.core.rig import DEFAULT_VIEW_ANGLE
from plenovol.core.scene import Look
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.fields.displays.calibration import load_calibration
from plenovol.fields.displays.native import check_fit
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents
from plenovol.fields.player.wire import check_fits
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import Recipe
from plenovol.looks.choose import choose_look
from plenovol.looks.formats.native import LookTable
from plenovol.readers.load import count_frames
from plenovol.rendering.framing import frame
from plenovol.support import checks
from plenovol.support.paths import user_path
from plenovol.viewer.messages import Pose, Settings

CALIBRATED = "calibrated"
_ROOM = 1.1  # for what the outer views of a display sweep sideways
_LONGER_LENS = math.tan(math.radians(Camera.fov / 2)) / math.tan(math.radians(DISPLAY_FOV / 2))


class Studio:
    """`initial` are the settings that the recipe asked for, and `latest` those that a page last showed.

    `volume` is what looks are chosen from: for a time series, each voxel at its brightest.
    """

    def __init__(self, recipe: Recipe) -> None:
        contents = Contents.of_rig(recipe.outline)
        check_fits(contents.shape)
        if recipe.output.calibration:
            check_fit(contents, load_calibration(recipe.output.calibration))
        if isinstance(recipe.volume, str | os.PathLike):
            recipe = replace(recipe, volume=user_path(recipe.volume).absolute())
        self.frames = count_frames(recipe.volume, **recipe.given("series", "shape", "dtype"))
        recipe = replace(recipe, turntable=None, time_series=None)
        whole_series = self.frames > 1 and recipe.frame is None
        job = Job(replace(recipe, time_series=True) if whole_series else recipe)

        self.volume, self.calibration = job.scene.volume, recipe.output.calibration
        self.displays: dict[str, Display] = dict(DISPLAYS)
        self.initial = self.latest = self._settings_of(recipe, job)
        self.recipe = replace(
            recipe.pinned(job.scene, job.camera),
            **dict.fromkeys(("unlit", "size", "grid", "baseline", "display", "cone", "depthiness", "chosen_with")),
            output=OutputOptions(),
        )
        self._job, self._lock = job, Lock()
        self._read = replace(recipe, frame=None, time_series=True).volume_reader()
        self._frame = None if whole_series else self.initial.frame
        self._look = self.initial.look, self.initial.look.to_look()

    def _settings_of(self, recipe: Recipe, job: Job) -> Settings:
        scene, rig, name = job.scene, job.rig(), None
        camera = rig.camera
        if recipe.quilt:
            known = (name for name, display in DISPLAYS.items() if display == recipe.quilt)
            name = CALIBRATED if self.calibration else next(known, "custom")
            self.displays[name] = recipe.quilt
            camera = _with_lens(replace(camera, size=Camera.size, aspect=None), recipe.quilt, -1)
        angle = math.degrees(math.atan(recipe.baseline / camera.distance)) if recipe.baseline else DEFAULT_VIEW_ANGLE
        return Settings(
            camera=_pose(camera),
            look=LookTable.from_look(Look(scene.transfer, scene.lighting, scene.projection)),
            background=scene.background,
            clip=tuple(scene.clip_planes),
            crop=scene.crop,
            frame=recipe.frame or 0,
            method=recipe.method or "auto",
            warp=recipe.warp or Warp(),
            grid=(8, 8) if recipe.quilt else recipe.grid or (8, 8),
            size=camera.size,
            view_angle=angle,
            display=name,
            depthiness=recipe.depthiness,
            focus=0,
        )

    def recipe_for(self, settings: Settings, display: Display | None = None) -> Recipe:
        """`display` stands in for the one that the settings name."""
        if settings.frame >= self.frames:
            raise InputError(f"frame {settings.frame} is beyond the last, {self.frames - 1}")
        table, look = self._look  # The renderer keeps its tables for as long as it gets the same object.
        if settings.look != table:
            self._look = _, look = settings.look, settings.look.to_look()
        camera = Camera(**settings.camera.model_dump(), size=settings.size)
        options = {
            "look": look,
            "background": settings.background,
            "clip": settings.clip or None,
            "crop": settings.crop,
            "frame": settings.frame if self.frames > 1 else None,
            "focus": settings.focus or None,
            "method": settings.method,
            "warp": settings.warp if settings.method == "warp" else None,
        }
        if display is None and settings.display is not None:
            checks.choice("display", settings.display, self.displays)
            display = self.displays[settings.display]
            if settings.display == CALIBRATED:
                options |= {"output": OutputOptions(calibration=self.calibration), "cone": display.cone}
        if display:
            check_fits((1, display.views, *display.tile[::-1]))
            camera = replace(_with_lens(camera, display, 1), size=display.tile, aspect=display.aspect)
            options |= {"display": display, "depthiness": settings.depthiness}
        else:
            check_fits((*settings.grid, *settings.size[::-1]))
            baseline = camera.distance * math.tan(math.radians(settings.view_angle))
            options |= {"grid": settings.grid, "baseline": baseline}
        return self.recipe.changed(camera=camera, **options)

    @contextmanager
    def job(self, recipe: Recipe) -> Iterator[Job]:
        """For one thread at a time, since neither the renderer nor the DICOM reader can be shared."""
        with self._lock:
            frame = recipe.frame or 0
            volume = self._job.renderer.scene.volume if frame == self._frame else self._read(frame)
            job, self._frame = self._job.changed(recipe, volume), frame
            yield job

    def preset(self, name: str) -> LookTable:
        return LookTable.from_look(choose_look(self.volume, preset=name or None))

    def framed(self, settings: Settings, side: str) -> Pose:
        with self.job(self.recipe_for(settings)) as job:
            return _pose(frame(job.renderer, side, size=settings.size))


def _pose(camera: Camera) -> Pose:
    return Pose(position=camera.position, target=camera.target, up=camera.up, fov=camera.fov)


def _with_lens(camera: Camera, display: Display, direction: int) -> Camera:
    """A grid's camera, further back with a display's longer lens and all still in view; or, by -1, the reverse."""
    room = _ROOM * max(camera.size[0] / camera.size[1] / display.aspect, 1)
    distance = camera.distance * (_LONGER_LENS * room) ** direction
    slope = math.tan(math.radians(camera.fov / 2)) / _LONGER_LENS**direction
    return replace(camera, position=camera.target - distance * camera.axes[2], fov=2 * math.degrees(math.atan(slope)))
