"""One open scene and its renderer, which every page shares, and the recipe that a page's settings make."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from threading import Lock
from typing import Any

from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.settings import unsuited_options
from plenovol.errors import InputError, NothingVisible
from plenovol.fields.displays.calibration import load_calibration
from plenovol.fields.displays.native import check_fit
from plenovol.fields.output import Contents
from plenovol.fields.player.wire import check_fits
from plenovol.jobs.changes import BY_DEFAULT
from plenovol.jobs.job import Job
from plenovol.jobs.options import FACE, OPTIONS
from plenovol.jobs.recipe import Recipe
from plenovol.jobs.sources import count_time_points
from plenovol.rendering.comfort import moved_back, overflow
from plenovol.rendering.framing import frame
from plenovol.viewer.labels import label_looks_of, label_options
from plenovol.viewer.layers import layer_options, layers_of
from plenovol.viewer.rigs import Rigs, camera_of, display_camera, pose_of, room_in, with_keyframes
from plenovol.viewer.settings import FLAGS, LIVE, Pose, Settings
from plenovol.viewer.stored import ViewerTable, viewer_table

# A page gives these in other terms.
_TRANSLATED = ("unlit", "occlusion", "size", "grid", "baseline", "display", "cone", "depthiness")
_MOTION = ("turntable", "rock", "rock_angle", "time_series", "at")


class Studio:
    """It remembers nothing of any page. `initial` are the settings that the recipe asked for.

    `scene` is the one that it opened with: for a time series, each voxel at its brightest. `calibration` is on offer
    even where the recipe is for a grid.
    """

    def __init__(self, recipe: Recipe, calibration: Path | None = None) -> None:
        still: dict[str, Any] = dict.fromkeys(_MOTION) | {"at": 0 if recipe.keyframes else None}
        self.asked = recipe = replace(recipe.with_absolute_paths(), **still)
        contents, stored = Contents.of_rig(recipe.outline), ViewerTable.in_recipe(recipe)
        check_fits(contents.shape)
        if recipe.output.calibration:
            check_fit(contents, load_calibration(recipe.output.calibration))
        self.rigs = Rigs(
            recipe, Path(panel).absolute() if (panel := recipe.output.calibration or calibration) else None
        )
        self.frames = count_time_points([replace(recipe.scan, frame=None), *recipe.sources[1:]])
        job = Job(self.as_opened(recipe), will_change=True)
        self._jobs, self._lock = {bool(job.recipe.time_series): job}, Lock()

        self.scene, self.channels = job.scene, job.assembly.channels
        self.anatomical = self.scene.volume.anatomical and self.scene.volume.hints.placed
        self.initial = self._settings_of(job, stored)
        self.recipe = replace(
            job.pinned(),
            **dict.fromkeys((*_TRANSLATED, *_MOTION, "keyframes")),
            output=replace(recipe.output, calibration=None),
            viewer=None,
        )
        self._last_scene: tuple[object, Recipe] | None = None
        # A recipe for a display opens with its own camera, even one that crops the scene.
        self._opening_room = 1.0
        if recipe.quilt:
            self._opening_room = self._display_room(self.initial, self.tight_recipe(self.initial)) / stored.room
        self._previewed: tuple[Settings, Job] | None = None
        self._last_room: tuple[Display | None, float] = recipe.quilt, stored.room

    def _settings_of(self, job: Job, stored: ViewerTable) -> Settings:
        recipe, scene, chosen = job.recipe, job.scene, job.pinned().chosen_with or {}
        lit_by_hand = recipe.given("unlit", "occlusion") or "look" not in chosen.get(BY_DEFAULT, ())
        own_lighting = bool(lit_by_hand) and scene.projection == "composite"
        return Settings(
            **{name: OPTIONS[name].neutral for name in LIVE} | recipe.given(*LIVE),
            **self.rigs.settings_of(job, stored),
            **{name: bool(getattr(recipe, name)) for name in FLAGS} | {"color_bar": recipe.wants_color_bar},
            caption=recipe.caption or "",
            series=recipe.series,
            frame=recipe.frame or 0,
            layers=layers_of(job),
            labels=label_looks_of(job),
            cutaway=scene.cutaway,
            grey_cuts=scene.cut_face is not None,
            cut_window=chosen.get("cut_window"),
            cut_level=chosen.get("cut_level"),
            mode="quilt" if stored.mode == "panel" and not self.rigs.calibration else stored.mode,
            aperture=stored.aperture,
            own_lighting=own_lighting if stored.own_lighting is None else stored.own_lighting,
        )

    def as_opened(self, recipe: Recipe) -> Recipe:
        """With the frame that looks are chosen from: the one that was asked for, or else all at once."""
        if self.frames == 1 or self.asked.frame is not None:
            return replace(recipe, frame=self.asked.frame)
        return replace(recipe, frame=None, time_series=True)

    def recipe_for(self, settings: Settings, display: Display | None = None, *, draft: bool = False) -> Recipe:
        """`display` stands in for the one that the settings name.

        A `draft` keeps the room last measured for its display, since measuring takes longer than drawing it.
        """
        recipe = self.tight_recipe(settings, display)
        if not (recipe.quilt and recipe.camera):
            return recipe
        measured_for, room = self._last_room
        if not draft or measured_for != recipe.quilt:
            room = self._display_room(settings, recipe) / self._opening_room
            self._last_room = recipe.quilt, room
        return replace(recipe, camera=moved_back(recipe.camera, room)) if room > 1 else recipe

    def recipe_at(self, settings: Settings, time: float | None, *, draft: bool = False) -> Recipe:
        """The still at this `time` of the keyframes; with None, that of the settings themselves."""
        if time is None:
            return self.recipe_for(settings, draft=draft)
        if (previewed := self._previewed) is None or previewed[0] != settings:
            with self.job(with_keyframes(settings, self.recipe_for(settings), at=0)) as job:
                previewed = self._previewed = settings, job
        return previewed[1].still(time)

    def recipe_to_keep(self, settings: Settings) -> Recipe:
        """One from which the viewer opens with these settings again. An animation on a screen has one view."""
        still = self.recipe_for(settings)
        recipe = with_keyframes(settings, still, grid=None, baseline=None)
        return replace(recipe, viewer=viewer_table(settings, recipe, room_in(still, settings)) or None)

    def tight_recipe(self, settings: Settings, display: Display | None = None, afresh: Collection[int] = ()) -> Recipe:
        """With no room yet for what the outer views of a display sweep sideways. See `layer_options` for `afresh`."""
        wanted = settings.but(camera=None), tuple(afresh)
        if (last := self._last_scene) is None or last[0] != wanted:  # A drag changes only the camera.
            last = self._last_scene = wanted, self._scene_recipe(settings, afresh)
        rig = self.rigs.options(settings, display)
        return last[1].changed(**rig, **_live_options(settings, "display" in rig))

    def _scene_recipe(self, settings: Settings, afresh: Collection[int]) -> Recipe:
        if settings.frame >= self.frames:
            raise InputError(f"frame {settings.frame} is beyond the last, {self.frames - 1}")
        scene = layer_options(settings.layers, self.recipe, afresh) | label_options(settings.labels)
        scene |= {"frame": settings.frame if self.frames > 1 else None, "cutaway": settings.cutaway}
        scene |= {name: on for name in FLAGS if (on := getattr(settings, name)) != getattr(self.initial, name)}
        scene |= {"caption": settings.caption or None}
        face = {name: getattr(settings, name) for name in FACE}
        if any(value != getattr(self.initial, name) for name, value in face.items()):
            scene |= {"cut_face": None} | (face if settings.grey_cuts else {})
        elif settings.grey_cuts:
            scene["chosen_with"] = (scene["chosen_with"] or {}) | {name: given for name, given in face.items() if given}
        return replace(self.recipe, **scene)

    def _display_room(self, settings: Settings, recipe: Recipe) -> float:
        """How many times further back a display's camera must stand to crop no more than the grid's does.

        It is measured before the user's zoom, which it would otherwise undo.
        """
        assert recipe.quilt
        unzoomed = replace(camera_of(settings), fov=min(self.initial.camera.fov, Camera.fov))
        try:
            with self.job(recipe) as job:
                cropped = max(overflow(job.renderer, Rig(unzoomed)), 1)
                return job.display_room(display_camera(unzoomed, recipe.quilt), cropped)
        except NothingVisible:
            return 1.0

    @contextmanager
    def job(self, recipe: Recipe) -> Iterator[Job]:
        """For one thread at a time, since neither the renderer nor the DICOM reader can be shared.

        A whole time series has a job of its own, so that going to one frame and back does not read all frames again.
        """
        with self._lock:
            if (whole := bool(recipe.time_series)) not in self._jobs:
                self._jobs[whole] = Job(recipe, will_change=True)
            yield self._jobs[whole].changed(recipe)

    def frames_of(self, recipe: Recipe) -> Iterator[LightField]:
        """Those of an animation. Pages have the renderer between one and the next."""
        with self.job(recipe) as job:
            frames = job.frames()
        while True:
            with self._lock:
                field = next(frames, None)
            if field is None:
                return
            yield field

    def framed(self, settings: Settings, side: str) -> Pose:
        """A camera that holds every frame of a time series."""
        recipe = self.tight_recipe(settings.but(mode="parallax", display=None))
        with self.job(replace(recipe, frame=None, time_series=True) if self.frames > 1 else recipe) as job:
            return pose_of(frame(job.renderer, side, size=settings.size))


def _live_options(settings: Settings, for_display: bool) -> dict[str, Any]:
    """A page keeps the settings of other methods and of the other kind of rig; a recipe must not have them."""
    unsuited, rig = unsuited_options(settings.method), "display" if for_display else "grid"
    values = {
        name: getattr(settings, name) for name in LIVE if name not in unsuited and OPTIONS[name].only_for in (None, rig)
    }
    return {name: None if value == OPTIONS[name].neutral else value for name, value in values.items()}
