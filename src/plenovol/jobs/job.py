"""A recipe, carried out."""

import logging
import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from time import perf_counter
from uuid import UUID, uuid4

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.lightfield import LightField, empty_views
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.core.volume import Volume
from plenovol.errors import InputError, NothingVisible
from plenovol.fields.annotations.annotate import annotate, check_annotations
from plenovol.fields.output import Output
from plenovol.fields.save import write, write_animation
from plenovol.fields.transparency import render_transparent
from plenovol.jobs.animation import Animation
from plenovol.jobs.assembly import Assembler
from plenovol.jobs.orbit import Orbit
from plenovol.jobs.pinning import pinned
from plenovol.jobs.placing import frame_animation, framing_options, with_room_to_slide
from plenovol.jobs.recipe import Recipe
from plenovol.rendering.backends.choose import choose_backend
from plenovol.rendering.comfort import comfortable_depthiness, moved_back, refocused, room_needed
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer
from plenovol.rendering.view_depths import view_depths
from plenovol.support import checks
from plenovol.support.cluster import workers
from plenovol.support.paths import user_path
from plenovol.support.progress import progress

_MOMENTS = 8  # of an animation, at which a display's depth and room are measured


class Job:
    """A recipe made ready: its volumes read, its looks chosen and its camera placed.

    `will_change` keeps a CT as it was read, beside the copy without its table, for `changed` to go back to.
    """

    def __init__(self, recipe: Recipe, *, will_change: bool = False) -> None:
        self.recipe = recipe
        hardware = recipe.keywords("Renderer")
        choose_backend(**hardware)  # a bad device is refused before the volume is read
        if recipe.model:  # and so is a bad model
            from plenovol.rendering.models import load_model

            load_model(user_path(recipe.model), 1)
        _ = recipe.time_points  # and a time series that cannot be one
        self._assembler = Assembler(keep_as_read=will_change)
        self._assemble()
        self.renderer = Renderer(self.scene, **hardware)
        self.camera = recipe.camera or self._framed()
        self._depthiness = self._chosen_depthiness(self.camera)
        captions = {recipe.caption, *(key.caption for key in recipe.keyframes or ())}
        for caption in captions:
            check_annotations(self.scene, self.rig(), replace(recipe, caption=caption))
        if self._depthiness < 1 and recipe.depthiness is None:
            logging.getLogger(__name__).warning(
                "the scene is deep for a display, so depthiness is %g: --depthiness 1 is true to shape",
                self._depthiness,
            )

    @property
    def scene(self) -> Scene:
        return self.assembly.scene

    def changed(self, recipe: Recipe) -> "Job":
        """A job for another recipe, which takes over this one's volumes and its warm renderer.

        Only what differs is read or chosen again. A recipe with no exact camera keeps this one's.
        """
        job = copy(self)
        job.recipe, job.camera = recipe, recipe.camera or self.camera
        job._assemble()
        job._show(job.scene)
        job._depthiness = job._chosen_depthiness(job.camera)
        return job

    def _assemble(self) -> None:
        recipe = self.recipe
        self.assembly = self._assembler.assemble(recipe)
        self._animation = Animation(pinned(recipe, self.assembly, None), self.assembly) if recipe.moves else None

    def _show(self, scene: Scene) -> None:
        if scene is not self.renderer.scene:
            self.renderer.scene = scene

    def _framed(self) -> Camera:
        recipe, options = self.recipe, framing_options(self.recipe, self.scene)
        if self._animation and (recipe.turntable or recipe.rock or recipe.keyframes):
            camera = frame_animation(self.renderer, self._animation, self._scene_of, options)
        else:
            camera = frame(self.renderer, **options)
        if recipe.quilt:
            return moved_back(camera, self.display_room(replace(camera, fov=options["fov"])))
        return with_room_to_slide(recipe.rig(camera)) if recipe.parallel else camera

    def _scene_of(self, recipe: Recipe) -> Scene:
        return self._assembler.assemble(recipe).scene

    def display_room(self, camera: Camera, allowed_overflow: float = 1.0) -> float:
        """`room_needed` for the recipe's display, seen through `camera`."""
        assert self.recipe.quilt
        depthiness = min(self._chosen_depthiness(camera), 1)
        # A keyframe that zooms in is meant to crop.
        sides = [side for side in self._sides(camera) if side.fov >= 0.99 * camera.fov] or [camera]
        rigs = (Rig.display(side, self.recipe.quilt, depthiness) for side in sides)
        return room_needed(self.renderer, rigs, allowed_overflow)

    def _sides(self, camera: Camera) -> list[Camera]:
        if not self._animation:
            return [camera]
        orbit, seconds = Orbit(self._animation.recipe, camera), self.recipe.frames / self.recipe.frame_rate
        return list(dict.fromkeys(orbit.camera_at(seconds * moment / _MOMENTS) for moment in range(_MOMENTS)))

    def _chosen_depthiness(self, camera: Camera) -> float:
        if self.recipe.depthiness is not None:
            return self.recipe.depthiness
        quilt = self.recipe.quilt
        return comfortable_depthiness(self.renderer, self._sides(camera), quilt) if quilt else 1.0

    def rig(self, still: Recipe | None = None) -> Rig:
        """The job's own, or that of one `still` of its animation."""
        still = still or self.recipe
        return self.recipe.rig(refocused(still.camera or self.camera, still.focus or 0), self._depthiness)

    def pinned(self) -> Recipe:
        return pinned(self.recipe, self.assembly, self.camera)

    def still(self, seconds: float) -> Recipe:
        """A pinned recipe for the picture at this time of the animation."""
        if not self._animation:
            return self.pinned()
        still = self._animation.still(checks.number("the time", seconds), self.camera)
        return replace(still, depthiness=self._depthiness) if still.quilt else still

    def render(self, *, depth: bool = False) -> LightField:
        if self.recipe.animated:
            raise InputError("an animation is many light fields: use render_frames")
        (field,) = self.frames(depth=depth)
        return field

    def frames(self, *, depth: bool = False, scheduler: str | None = None) -> Iterator[LightField]:
        """Each light field in order, made as it is asked for, here or on the Dask cluster at `scheduler`.

        `depth` adds a depth map.
        """
        recipe, draw = self.recipe, partial(self._draw, depth=depth)
        if scheduler is not None:
            draw = partial(_draw_on_worker, uuid4(), self._for_workers(), depth=depth)
        times = (number / recipe.frame_rate for number in range(recipe.frames)) if recipe.at is None else [recipe.at]
        seen = False
        with workers(scheduler) as run_each:
            for field, shows_something in run_each(draw, times):
                seen |= shows_something
                yield replace(field, look=self.assembly.summary(recipe))
        if not seen:
            raise NothingVisible("nothing is visible: every view shows only the background")

    def _draw(self, seconds: float, *, depth: bool) -> tuple[LightField, bool]:
        """The light field at this time, and whether it shows anything of the scene."""
        still = self.still(seconds) if self._animation else self.recipe
        scene, rig = self._scene_of(still) if self._animation else self.scene, self.rig(still)
        background = np.rint(255 * np.array(scene.background)).astype(np.uint8)
        try:
            self._show(scene)
        except NothingVisible:  # as before a tracer arrives
            field = _blank(rig, background, still, scene.volume)
        else:
            draw = partial(render_transparent, self.renderer) if still.transparent else self.renderer.render
            field = draw(
                rig, depth=bool(depth or still.depth or still.view_depths), **still.keywords("Renderer.render")
            )
            if still.view_depths:
                field = replace(field, view_depths=view_depths(self.renderer, rig))
        drawn, blank = (field.views, background) if field.alpha is None else (field.alpha, 0)
        shows_something = any((view != blank).any() for row in drawn for view in row)
        return annotate(field, scene, still, in_place=True), shows_something

    def _for_workers(self) -> Recipe:
        """With nothing left to choose, and no path that depends on the current folder."""
        recipe = self.pinned().with_absolute_paths()
        return replace(recipe, depthiness=self._depthiness) if recipe.quilt else recipe

    def write(self, outputs: Sequence[Output], scheduler: str | None = None) -> str:
        """Render into `outputs`, from `Recipe.plan`. Returns a line that sums up the work."""
        depth = any(output.format.depth for output in outputs)
        if not self.recipe.animated:
            all_depths = any(output.format.view_depths for output in outputs)
            job = self.changed(replace(self.recipe, view_depths=True)) if all_depths else self
            field = job.render(depth=depth)
            for output in outputs:
                write(field, output)
            return field.summary()

        start, worst = perf_counter(), (math.inf, "")

        def counted() -> Iterator[LightField]:
            nonlocal worst
            for field in self.frames(depth=depth, scheduler=scheduler):
                if field.estimated_psnr is not None and field.estimated_psnr <= worst[0]:
                    worst = field.estimated_psnr, field.summary()
                yield field
                advance()

        with progress("rendering frames", self.recipe.frames) as advance:
            write_animation(counted(), outputs)
        return f"{self.recipe.frames} frames in {perf_counter() - start:.1f} s; the least exact: {worst[1]}"


_ON_WORKER: dict[UUID, Job] = {}  # the latest animation, kept ready between its frames


def _draw_on_worker(animation: UUID, recipe: Recipe, seconds: float, *, depth: bool) -> tuple[LightField, bool]:
    if animation not in _ON_WORKER:
        _ON_WORKER.clear()
        _ON_WORKER[animation] = Job(recipe)
    return _ON_WORKER[animation]._draw(seconds, depth=depth)


def _blank(rig: Rig, background: np.ndarray, still: Recipe, volume: Volume) -> LightField:
    views = empty_views(*rig.shape, *rig.camera.size)
    views[:] = background
    return LightField(
        views,
        rig,
        depth=np.full(rig.camera.size[::-1], np.inf, np.float32),
        alpha=np.zeros(views.shape[:4], np.uint8) if still.transparent else None,
        view_depths=np.full(views.shape[:4], np.inf, np.float32) if still.view_depths else None,
        anatomical=volume.anatomical and volume.hints.placed,
    )
