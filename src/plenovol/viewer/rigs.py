"""A page has one camera, that of a grid. This makes a grid or a display's row of it, and finds it in a job."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV, DISPLAYS, Display
from plenovol.errors import InputError
from plenovol.fields.displays.choose import choose_display
from plenovol.fields.player.wire import check_fits
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import Recipe
from plenovol.rendering.comfort import moved_back
from plenovol.support import checks
from plenovol.viewer.keyframes import keyframes_for, moments_of
from plenovol.viewer.settings import Pose, Settings
from plenovol.viewer.stored import ViewerTable

CALIBRATED = "calibrated"
_LONGER_LENS = math.tan(math.radians(Camera.fov / 2)) / math.tan(math.radians(DISPLAY_FOV / 2))


class Rigs:
    """`displays` are those on offer, by name: the known ones, the `calibration`'s, and that of the `recipe`."""

    def __init__(self, recipe: Recipe, calibration: Path | None) -> None:
        self.displays, self.calibration = dict(DISPLAYS), calibration
        self._opened_with: str | None = None
        if panel := choose_display(calibration=calibration):
            self.displays[CALIBRATED] = panel
        if recipe.quilt:
            known = (name for name, display in DISPLAYS.items() if display == recipe.quilt)
            self._opened_with = CALIBRATED if recipe.output.calibration else next(known, "custom")
            self.displays[self._opened_with] = recipe.quilt

    @property
    def usual_display(self) -> str:
        return CALIBRATED if self.calibration else "portrait"

    def display_name(self, settings: Settings) -> str | None:
        """That of the views. A quilt needs some display, and a panel its own."""
        if settings.mode == "panel" and not self.calibration:
            raise InputError("start the viewer with --calibration and the display's visual.json")
        if settings.mode == "panel" or (settings.mode == "quilt" and settings.display is None):
            return self.usual_display
        return settings.display

    def settings_of(self, job: Job, stored: ViewerTable) -> dict[str, Any]:
        recipe, rig = job.recipe, job.rig()
        size = stored.size if recipe.quilt else rig.camera.size
        grid, angle = stored.grid, stored.view_angle
        if not recipe.quilt:
            grid = rig.shape if recipe.grid else grid
            if (recipe.baseline or recipe.focus) and (baseline := recipe.baseline or rig.baseline):
                angle = math.degrees(math.atan(baseline / job.camera.distance))

        def pose_for(camera: Camera) -> Pose:
            if recipe.quilt:
                camera = _with_display_lens(replace(camera, size=size, aspect=None), recipe.quilt, -1)
            return pose_of(camera if stored.room == 1 else moved_back(camera, 1 / stored.room))

        return {
            "camera": pose_for(job.camera),
            "keyframes": moments_of(job.pinned().keyframes or (), pose_for),
            "grid": grid,
            "size": size,
            "view_angle": angle,
            "display": None if stored.cameras == "grid" and stored.mode in ("quilt", "panel") else self._opened_with,
        }

    def options(self, settings: Settings, display: Display | None = None) -> dict[str, Any]:
        """The options of a recipe. `display` stands in for the one that the settings name."""
        camera, options = camera_of(settings), dict[str, Any]()
        if display is None and (name := self.display_name(settings)) is not None:
            checks.choice("display", name, self.displays)
            display = self.displays[name]
            if name == CALIBRATED:
                options = {"calibration": self.calibration, "cone": display.cone}
        if display:
            check_fits((1, display.views, *display.tile[::-1]))
            return options | {"camera": display_camera(camera, display), "display": display}
        check_fits((*settings.grid, *settings.size[::-1]))
        baseline = camera.distance * math.tan(math.radians(settings.view_angle))
        return {"camera": camera, "grid": settings.grid, "baseline": baseline}


def with_keyframes(settings: Settings, recipe: Recipe, **options: Any) -> Recipe:
    """The `recipe` of these `settings` as an animation, with further `options`; or as it is, if they make none."""

    def camera_for(pose: Pose) -> Camera:
        camera = camera_of(settings.but(camera=pose))
        return moved_back(display_camera(camera, recipe.quilt), room) if recipe.quilt and room else camera

    room = room_in(recipe, settings)
    keyframes = keyframes_for(settings.keyframes, camera_for)
    return replace(recipe, keyframes=keyframes, **options) if keyframes else recipe


def room_in(recipe: Recipe, settings: Settings) -> float | None:
    """How many times further back its camera stands than the `settings` say; None unless it is for a display."""
    if not (recipe.quilt and recipe.camera):
        return None
    return max(recipe.camera.distance / display_camera(camera_of(settings), recipe.quilt).distance, 1)


def camera_of(settings: Settings) -> Camera:
    return Camera(**settings.camera.model_dump(), size=settings.size)


def pose_of(camera: Camera) -> Pose:
    return Pose(position=camera.position, target=camera.target, up=camera.up, fov=camera.fov)


def display_camera(camera: Camera, display: Display) -> Camera:
    return replace(_with_display_lens(camera, display, 1), size=display.tile, aspect=display.aspect)


def _with_display_lens(camera: Camera, display: Display, direction: int) -> Camera:
    """Give a grid's camera a display's longer lens, and move it back to see all. `direction` -1 undoes that."""
    narrower = max(camera.size[0] / camera.size[1] / display.aspect, 1)
    slope = math.tan(math.radians(camera.fov / 2)) / _LONGER_LENS**direction
    return replace(moved_back(camera, (_LONGER_LENS * narrower) ** direction), fov=2 * math.degrees(math.atan(slope)))
