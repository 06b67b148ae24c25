"""One open volume and its renderer, which every page shares, and the job that a page's settings make."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from threading import Lock
from typing import Any

from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV, DISPLAYS, Display
from plenovol.core.rig import DEFAULT_VIEW_ANGLE, Rig
from plenovol.core.scene import Look
from plenovol.core.settings import unsuited_options
from plenovol.errors import InputError, NothingVisible
from plenovol.fields.displays.calibration import load_calibration
from plenovol.fields.displays.native import check_fit
from plenovol.fields.options import OutputOptions
from plenovol.fields.output import Contents
from plenovol.fields.player.wire import check_fits
from plenovol.jobs.job import Job
from plenovol.jobs.options import OPTIONS
from plenovol.jobs.recipe import Recipe
from plenovol.looks.choose import choose_look
from plenovol.looks.formats.native import LookTable
from plenovol.readers.load import count_frames
from plenovol.rendering.comfort import moved_back, overflow
from plenovol.rendering.framing import frame
from plenovol.support import checks
from plenovol.viewer.messages import LIVE, Pose, Settings

CALIBRATED = "calibrated"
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
        recipe = recipe.with_absolute_paths()
        self.frames = count_frames(recipe.volume, **recipe.keywords("count_frames"))
        recipe = replace(recipe, turntable=None, time_series=None)
        whole_series = self.frames > 1 and recipe.frame is None
        job = Job(replace(recipe, time_series=True) if whole_series else recipe, will_change=True)

        self.volume, self.calibration = job.scene.volume, recipe.output.calibration
        self.displays: dict[str, Display] = dict(DISPLAYS)
        self.initial = self.latest = self._settings_of(recipe, job)
        self.recipe = replace(
            replace(job.pinned(), time_series=None),
            **dict.fromkeys(("unlit", "size", "grid", "baseline", "display", "cone", "depthiness", "chosen_with")),
            output=OutputOptions(),
        )
        self._job, self._lock = job, Lock()
        self._look = self.initial.look, self.initial.look.to_look()
        # A recipe for a display opens with its own camera, even one that crops the scene.
        self._opening_room = self._display_room(self.initial, self._tight_recipe(self.initial)) if recipe.quilt else 1.0
        self._last_room: tuple[Display | None, float] = recipe.quilt, 1.0

    def _settings_of(self, recipe: Recipe, job: Job) -> Settings:
        scene, rig, name = job.scene, job.rig(), None
        camera = rig.camera
        if recipe.quilt:
            known = (name for name, display in DISPLAYS.items() if display == recipe.quilt)
            name = CALIBRATED if self.calibration else next(known, "custom")
            self.displays[name] = recipe.quilt
            camera = _with_display_lens(replace(camera, size=Camera.size, aspect=None), recipe.quilt, -1)
        angle = math.degrees(math.atan(recipe.baseline / camera.distance)) if recipe.baseline else DEFAULT_VIEW_ANGLE
        live = {name: OPTIONS[name].neutral for name in LIVE} | recipe.given(*LIVE)
        live["focus"] = 0  # the camera has been refocused already
        return Settings(
            camera=_pose(camera),
            look=LookTable.from_look(Look(scene.transfer, scene.lighting, scene.projection)),
            frame=recipe.frame or 0,
            grid=(8, 8) if recipe.quilt else recipe.grid or (8, 8),
            size=camera.size,
            view_angle=angle,
            display=name,
            **live,
        )

    def recipe_for(self, settings: Settings, display: Display | None = None, *, draft: bool = False) -> Recipe:
        """`display` stands in for the one that the settings name.

        A `draft` keeps the room last measured for its display, since measuring takes longer than drawing it.
        """
        recipe = self._tight_recipe(settings, display)
        if not (recipe.quilt and recipe.camera):
            return recipe
        measured_for, room = self._last_room
        if not draft or measured_for != recipe.quilt:
            room = self._display_room(settings, recipe) / self._opening_room
            self._last_room = recipe.quilt, room
        return replace(recipe, camera=moved_back(recipe.camera, room)) if room > 1 else recipe

    def _display_room(self, settings: Settings, recipe: Recipe) -> float:
        """How many times further back a display's camera must stand to crop no more than the grid's does.

        It is measured before the user's zoom, which it would otherwise undo.
        """
        assert recipe.quilt
        fov = min(self.initial.camera.fov, Camera.fov)
        unzoomed = Camera(**settings.camera.model_dump(exclude={"fov"}), fov=fov, size=settings.size)
        try:
            with self.job(recipe) as job:
                cropped = max(overflow(job.renderer, Rig(unzoomed)), 1)
                return job.display_room(_display_camera(unzoomed, recipe.quilt), cropped)
        except NothingVisible:
            return 1.0

    def _tight_recipe(self, settings: Settings, display: Display | None = None) -> Recipe:
        """With no room yet for what the outer views of a display sweep sideways."""
        if settings.frame >= self.frames:
            raise InputError(f"frame {settings.frame} is beyond the last, {self.frames - 1}")
        table, look = self._look  # The renderer keeps its tables for as long as it gets the same object.
        if settings.look != table:
            self._look = _, look = settings.look, settings.look.to_look()
        camera = Camera(**settings.camera.model_dump(), size=settings.size)
        options: dict[str, Any] = {"look": look, "frame": settings.frame if self.frames > 1 else None}
        if display is None and settings.display is not None:
            checks.choice("display", settings.display, self.displays)
            display = self.displays[settings.display]
            if settings.display == CALIBRATED:
                options |= {"output": OutputOptions(calibration=self.calibration), "cone": display.cone}
        if display:
            check_fits((1, display.views, *display.tile[::-1]))
            camera = _display_camera(camera, display)
            options |= {"display": display}
        else:
            check_fits((*settings.grid, *settings.size[::-1]))
            baseline = camera.distance * math.tan(math.radians(settings.view_angle))
            options |= {"grid": settings.grid, "baseline": baseline}
        return self.recipe.changed(
            camera=camera, **options, **_live_options(settings, "display" if display else "grid")
        )

    @contextmanager
    def job(self, recipe: Recipe) -> Iterator[Job]:
        """For one thread at a time, since neither the renderer nor the DICOM reader can be shared."""
        with self._lock:
            yield self._job.changed(recipe)

    def preset(self, name: str) -> LookTable:
        return LookTable.from_look(choose_look(self.volume, preset=name or None))

    def framed(self, settings: Settings, side: str) -> Pose:
        with self.job(self._tight_recipe(settings)) as job:
            return _pose(frame(job.renderer, side, size=settings.size))


def _live_options(settings: Settings, rig: str) -> dict[str, Any]:
    """A page keeps the settings of other methods and of the other kind of `rig`; a recipe must not have them."""
    unsuited = unsuited_options(settings.method)
    values = {
        name: getattr(settings, name) for name in LIVE if name not in unsuited and OPTIONS[name].only_for in (None, rig)
    }
    return {name: None if value == OPTIONS[name].neutral else value for name, value in values.items()}


def _pose(camera: Camera) -> Pose:
    return Pose(position=camera.position, target=camera.target, up=camera.up, fov=camera.fov)


def _display_camera(camera: Camera, display: Display) -> Camera:
    return replace(_with_display_lens(camera, display, 1), size=display.tile, aspect=display.aspect)


def _with_display_lens(camera: Camera, display: Display, direction: int) -> Camera:
    """Give a grid's camera a display's longer lens, and move it back to see all. `direction` -1 undoes that."""
    narrower = max(camera.size[0] / camera.size[1] / display.aspect, 1)
    slope = math.tan(math.radians(camera.fov / 2)) / _LONGER_LENS**direction
    return replace(moved_back(camera, (_LONGER_LENS * narrower) ** direction), fov=2 * math.degrees(math.atan(slope)))
