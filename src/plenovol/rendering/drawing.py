"""From a prepared scene to the views of one rig, by the method that is asked for."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig
from plenovol.core.settings import Method, Warp
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.rendering.methods.auto import draw_to_goal
from plenovol.rendering.methods.decide import Goal, allowed_error
from plenovol.rendering.methods.estimate import Estimate, Probes, probe_budget
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.reference import draw_true
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import colour_and_depth, warp_to_rig
from plenovol.rendering.summing import add_views

_EXACT = Estimate(0, 0, 0, 0)


class Drawn(NamedTuple):
    views: Views
    estimate: Estimate | None = None
    depth: NDArray[np.float32] | None = None  # where the method finds it anyway


@dataclass(frozen=True)
class Drawing:
    """See `Renderer.render`. With no `goal`, slabs make a draft."""

    backend: Backend
    rig: Rig
    method: Method
    goal: Goal | None
    warp: Warp | None
    model: str | Path | None
    threads: int | None
    watch: Stopwatch = field(default_factory=Stopwatch)

    def draw(self, prepared: PreparedScene) -> Drawn:
        """The views, always with an estimate of their error."""
        count = len(prepared.summands)
        if count == 1:
            return self._checked(prepared, self._summand(prepared, self.goal))
        # Independent errors add as their squares do. Errors that are alike add as they are.
        for divisor in count, count**2:
            share = self.goal and self.goal._replace(error=self.goal.error / divisor)
            drawn = self._checked(prepared, self._sum(prepared, share))
            assert drawn.estimate
            if (
                self.method != "auto"
                or not self.goal
                or drawn.estimate.error <= allowed_error(self.goal, drawn.estimate)
            ):
                break
        return drawn

    def _checked(self, prepared: PreparedScene, drawn: Drawn) -> Drawn:
        if drawn.estimate is not None:
            return drawn
        with self.watch("check"):
            budget, guessed = probe_budget(self.rig, draft=self.goal is None), self.method in ("warp", "learned")
            probes = Probes(self.backend, prepared, self.rig, drawn.views, budget, guessed=guessed)
            return drawn._replace(estimate=probes.estimate())

    def _sum(self, prepared: PreparedScene, goal: Goal | None) -> Drawn:
        each = (self._summand(summand, goal) for summand in prepared.summands)
        views, _, depth = next(each)
        total = self.backend.download(views)
        for drawn in each:
            with self.watch("add"):
                add_views(total, self.backend.download(drawn.views), prepared.scene.background, self.threads)
            depth = drawn.depth if depth is None or drawn.depth is None else np.minimum(depth, drawn.depth)
        return Drawn(self.backend.upload(total), _EXACT if self.method == "reference" else None, depth)

    def _summand(self, prepared: PreparedScene, goal: Goal | None) -> Drawn:
        backend, rig, watch, setup = self.backend, self.rig, self.watch, set_up_rays(prepared, self.rig)
        behind_camera = setup.planes == 0
        if self.method == "learned" and not behind_camera:
            from plenovol.rendering.methods.learned import learn_from_scene, open_model

            network = open_model(self.model, rig, self.threads)
            pixels, depth = learn_from_scene(backend, network, prepared, rig, self.threads, watch)
            return Drawn(backend.upload(pixels), depth=depth)

        views = backend.blank(*rig.shape, *rig.camera.size)
        if self.method == "direct" or behind_camera:
            with watch("rays"):
                backend.cast(setup, views, [Tile(0, 0, *rig.camera.size)])
            return Drawn(views, _EXACT if behind_camera else None)
        if self.method == "reference":
            with watch("rays"):
                draw_true(backend, prepared, rig, views)
            return Drawn(views, _EXACT)
        if self.method == "warp":
            return Drawn(views, depth=self._warp(prepared, views))
        canvas = Canvas(backend, prepared, rig, views, watch)
        if goal is None:
            canvas.draw_draft()
            return Drawn(views)
        probes = Probes(backend, prepared, rig, views, probe_budget(rig))
        return Drawn(views, draw_to_goal(canvas, probes, goal, repair=self.method == "auto") or _EXACT)

    def _warp(self, prepared: PreparedScene, views: Views) -> NDArray[np.float32]:
        warp, camera = self.warp or Warp(), self.rig.camera
        with self.watch("rays"):
            image, depth = colour_and_depth(self.backend, prepared, camera, warp)
        if warp.far is None:
            warp = replace(warp, far=float(camera.to_eye(prepared.extent)[:, 2].max()))
        with self.watch("warp"):
            warp_to_rig(self.backend, image, depth, self.rig, warp, views)
        return depth
