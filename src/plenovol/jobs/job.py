"""A recipe, carried out."""

import logging
import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any
from uuid import UUID, uuid4

import numpy as np

from plenovol.core.anatomical_views import default_view
from plenovol.core.camera import Camera
from plenovol.core.display import DISPLAY_FOV
from plenovol.core.lightfield import LightField, empty_views
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.errors import InputError, NothingVisible
from plenovol.fields.output import Output
from plenovol.fields.save import write, write_animation
from plenovol.jobs.animation import frame_turntable, turned
from plenovol.jobs.assembly import Assembler
from plenovol.jobs.options import FRAMING
from plenovol.jobs.pinning import pinned
from plenovol.jobs.recipe import Recipe, recipe_of
from plenovol.jobs.signature import RenderFramesKeywords, RenderKeywords, signature_of
from plenovol.rendering.backends.choose import choose_backend
from plenovol.rendering.comfort import comfortable_depthiness, moved_back, refocused, room_needed
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer
from plenovol.support.cluster import workers
from plenovol.support.paths import user_path
from plenovol.support.progress import progress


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
        self.assembly = self._assembler.assemble(recipe)
        self.renderer = Renderer(self.scene, **hardware)
        self.camera = recipe.camera or self._framed()
        self._depthiness = self._chosen_depthiness(self.camera)
        if self._depthiness < 1 and recipe.depthiness is None:
            logging.getLogger(__name__).warning(
                "the scene is deep for a display, so depthiness is %g: --depthiness 1 is true to shape",
                self._depthiness,
            )

    @property
    def scene(self) -> Scene:
        return self.assembly.scene

    @property
    def _background(self) -> np.ndarray:
        return np.rint(255 * np.array(self.scene.background)).astype(np.uint8)

    def changed(self, recipe: Recipe) -> "Job":
        """A job for another recipe, which takes over this one's volumes and its warm renderer.

        Only what differs is read or chosen again. A recipe with no exact camera keeps this one's.
        """
        job = copy(self)
        job.recipe, job.camera, job.assembly = recipe, recipe.camera or self.camera, self._assembler.assemble(recipe)
        if job.renderer.scene is not job.scene:
            job.renderer.scene = job.scene
        job._depthiness = job._chosen_depthiness(job.camera)
        return job

    def _framed(self) -> Camera:
        options, quilt = self.recipe.given(*FRAMING, "size"), self.recipe.quilt
        view = options.setdefault("view", default_view(self.scene.volume))
        if self.recipe.view is None and view != "anterior":
            logging.getLogger(__name__).warning(
                "the volume is a thin slab, so the view is %s: --view anterior shows its edge", view
            )
        framing = frame_turntable if self.recipe.turntable else frame
        if quilt is None:
            camera = framing(self.renderer, **options)
            return _with_room_to_slide(self.recipe.rig(camera)) if self.recipe.parallel else camera
        options = {"fov": DISPLAY_FOV, **options, "size": quilt.tile, "aspect": quilt.aspect}
        camera = framing(self.renderer, **options)
        return moved_back(camera, self.display_room(replace(camera, fov=options["fov"])))

    def display_room(self, camera: Camera, allowed_overflow: float = 1.0) -> float:
        """`room_needed` for the recipe's display, seen through `camera`."""
        assert self.recipe.quilt
        depthiness = min(self._chosen_depthiness(camera), 1)
        rigs = (Rig.display(side, self.recipe.quilt, depthiness) for side in self._sides(camera))
        return room_needed(self.renderer, rigs, allowed_overflow)

    def _sides(self, camera: Camera) -> list[Camera]:
        return [turned(camera, side / 8) for side in range(8 if self.recipe.turntable else 1)]

    def _chosen_depthiness(self, camera: Camera) -> float:
        if self.recipe.depthiness is not None:
            return self.recipe.depthiness
        quilt = self.recipe.quilt
        return comfortable_depthiness(self.renderer, self._sides(camera), quilt) if quilt else 1.0

    def rig(self, turns: float = 0.0) -> Rig:
        camera = refocused(turned(self.camera, turns), self.recipe.focus or 0)
        return self.recipe.rig(camera, self._depthiness)

    def pinned(self) -> Recipe:
        return pinned(self.recipe, self.assembly, self.camera)

    def render(self, *, depth: bool = False) -> LightField:
        if self.recipe.animated:
            raise InputError("an animation is many light fields: use render_frames")
        (field,) = self.frames(depth=depth)
        return field

    def frames(self, *, depth: bool = False, scheduler: str | None = None) -> Iterator[LightField]:
        """Each light field in order, made as it is asked for, here or on the Dask cluster at `scheduler`.

        `depth` adds a depth map.
        """
        draw = partial(self.frame, depth=depth)
        if scheduler is not None:
            draw = partial(_frame_on_worker, uuid4(), self._for_workers(), depth=depth)
        seen = False
        with workers(scheduler) as run_each:
            for field in run_each(draw, range(self.recipe.frames)):
                seen = seen or any((view != self._background).any() for row in field.views for view in row)
                yield field
        if not seen:
            raise NothingVisible("nothing is visible: every view shows only the background")

    def frame(self, number: int, *, depth: bool = False) -> LightField:
        recipe = self.recipe
        visible = True
        if recipe.time_series:
            still = replace(self.pinned(), time_series=None, frame=number * recipe.time_points // recipe.frames)
            visible = self._show(self._assembler.assemble(still).scene)
        rig = self.rig(number / recipe.frames if recipe.turntable else 0)
        if not visible:
            return _blank(rig, self._background)
        options = recipe.keywords("Renderer.render")
        return self.renderer.render(rig, depth=depth or bool(recipe.depth), **options)

    def _for_workers(self) -> Recipe:
        """With nothing left to choose, and no path that depends on the current folder."""
        recipe = self.pinned().with_absolute_paths()
        return replace(recipe, depthiness=self._depthiness) if recipe.quilt else recipe

    def _show(self, scene: Scene) -> bool:
        """False for a time point with nothing to see, as before a tracer arrives."""
        try:
            if scene is not self.renderer.scene:
                self.renderer.scene = scene
        except NothingVisible:
            return False
        return True

    def write(self, outputs: Sequence[Output], scheduler: str | None = None) -> str:
        """Render into `outputs`, from `Recipe.plan`. Returns a line that sums up the work."""
        depth = any(output.format.depth for output in outputs)
        if not self.recipe.animated:
            field = self.render(depth=depth)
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


def _with_room_to_slide(rig: Rig) -> Camera:
    """Parallel cameras carry their frames with them: stand back until the outermost still hold the subject."""
    camera = rig.camera
    slides = np.array([np.abs(rig.right).max(), np.abs(rig.down).max()])
    back = (2 * slides * camera.focal_length / camera.size).max()
    return replace(camera, position=camera.position - back * camera.axes[2])


_ON_WORKER: dict[UUID, Job] = {}  # the latest animation, kept ready between its frames


def _frame_on_worker(animation: UUID, recipe: Recipe, number: int, *, depth: bool = False) -> LightField:
    if animation not in _ON_WORKER:
        _ON_WORKER.clear()
        _ON_WORKER[animation] = Job(recipe)
    return _ON_WORKER[animation].frame(number, depth=depth)


def _blank(rig: Rig, background: np.ndarray) -> LightField:
    views = empty_views(*rig.shape, *rig.camera.size)
    views[:] = background
    return LightField(views, rig, depth=np.full(rig.camera.size[::-1], np.inf, np.float32))


@signature_of(RenderKeywords)
def render(volume: Any, **options: Any) -> LightField:
    """Turn a volume into a light field, choosing from the data whatever is not given.

    Args:
        volume: A file, a folder, an array or a Volume; or a Recipe, which the options then change.
    """
    return Job(recipe_of(volume, **options)).render()


@signature_of(RenderFramesKeywords)
def render_frames(volume: Any, *, scheduler: str | None = None, **options: Any) -> Iterator[LightField]:
    """As `render`, with `turntable` or `time_series`: one light field at a time, for `save_animation`.

    Args:
        volume: As for `render`.
        scheduler: The address of a Dask cluster to draw them on.
    """
    return Job(recipe_of(volume, **options)).frames(scheduler=scheduler)
