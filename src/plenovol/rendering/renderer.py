"""A scene, ready to be drawn from any rig."""

from dataclasses import replace
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.camera import Camera
from plenovol.core.labels import Label
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.core.settings import Device, Method, Warp, check_method
from plenovol.rendering.backends.backend import Views
from plenovol.rendering.backends.choose import choose_backend
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.rendering.methods.auto import draw_to_goal
from plenovol.rendering.methods.decide import Goal, allowed_error
from plenovol.rendering.methods.estimate import Estimate, Probes, probe_budget
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.reference import draw_true, true_squares
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import colour_and_depth, warp_to_rig
from plenovol.rendering.picking import label_at
from plenovol.rendering.summing import add_views
from plenovol.support import checks
from plenovol.support.resources import cancelled_by

GRID_QUALITY, DISPLAY_QUALITY = 42.0, 40.0
EXACT = Estimate(0, 0, 0, 0)


class Renderer:
    """Keeps what does not depend on the camera. Assign to `scene` to redo only what the change touches.

    `threads` is all cores unless given; the pixels do not depend on it.
    """

    def __init__(self, scene: Scene, *, device: Device = "auto", threads: int | None = None) -> None:
        self.backend, self._threads = choose_backend(device, threads), threads
        self.prepared = PreparedScene(scene)

    @property
    def scene(self) -> Scene:
        return self.prepared.scene

    @scene.setter
    def scene(self, scene: Scene) -> None:
        self.prepared = PreparedScene(scene, self.prepared)

    def render(
        self,
        rig: Rig,
        method: Method = "auto",
        *,
        quality: float | Literal["draft"] | None = None,
        warp: Warp | None = None,
        model: str | Path | None = None,
        depth: bool = False,
        cancel: Event | None = None,
    ) -> LightField:
        """Every view of a rig.

        Args:
            rig: The cameras.
            method: How the views are made.
            quality: The PSNR against true pixels, in dB, that `auto` meets and `layers` aims for. Unless given, it is
                42 for a grid and 40 for a single row or, where `direct` is further off than that, as close as `direct`.
                "draft" is for interaction, and reports whatever error it has.
            warp: The details of the method `warp`.
            model: A file from `plenovol train`, for the method `learned` to use in place of the shipped one.
            depth: Whether to find the camera's depth map too. `warp` and `learned` always do.
            cancel: Setting it from another thread stops the render, which raises `Cancelled`.
        """
        checks.instance("rig", rig, Rig, "use Rig.grid(camera), or Rig(camera) for a single view")
        checks.instance("warp", warp or Warp(), Warp, "use Warp(heuristic=...)")
        check_method(method, quality=quality, warp=warp, model=model)
        if quality is None:
            goal: Goal | None = Goal.of_psnr(GRID_QUALITY if rig.shape[0] > 1 else DISPLAY_QUALITY, or_direct=True)
        elif quality == "draft":
            goal = None
        else:
            goal = Goal.of_psnr(checks.number('quality, in dB unless "draft",', quality, 10, 100), or_direct=False)
        with cancelled_by(cancel):
            return self._render(rig, method, goal, warp, model, depth)

    def true_squares(
        self, rig: Rig, views: ArrayLike, corners: ArrayLike, *, centres_only: bool = False
    ) -> NDArray[np.float32]:
        """Scattered squares of 4 x 4 true pixels [square, y, x, rgb], from 0 to 255 and not rounded.

        Args:
            rig: The cameras.
            views: Each square's view, as row * columns + column.
            corners: The x and y of each square's first pixel.
            centres_only: Give the converged ray through each pixel's centre instead, which `direct` aims at.
        """
        return true_squares(self.backend, self.prepared, rig, views, corners, centres_only)

    def label_at(self, camera: Camera, x: float, y: float) -> Label | None:
        """The label that shows most at a pixel of the camera's view, if any does.

        Args:
            camera: Whose view it is.
            x: From the centre of the first pixel, to the right.
            y: And downwards.
        """
        return label_at(self.scene, camera, x, y)

    def _render(
        self, rig: Rig, method: Method, goal: Goal | None, warp: Warp | None, model: str | Path | None, depth: bool
    ) -> LightField:
        """With no `goal`, slabs make a draft."""
        start, backend, prepared, watch = perf_counter(), self.backend, self.prepared, Stopwatch()
        depth_map, estimate = None, None
        if set_up_rays(prepared, rig).planes == 0:  # the scene is behind the camera
            views, estimate = self._draw_sum(rig, "direct", goal, watch)[0], EXACT
        elif method == "warp":
            views = backend.blank(*rig.shape, *rig.camera.size)
            depth_map = self._warp(rig, warp or Warp(), views, watch)
        elif method == "learned":
            from plenovol.rendering.methods.learned import learn_from_scene, open_model

            network = open_model(model, rig, self._threads)
            drawn, depth_map = learn_from_scene(backend, network, prepared, rig, self._threads, watch)
            views = backend.upload(drawn)
        else:
            views, estimate = self._draw_sum(rig, method, goal, watch)
        if estimate is None:
            with watch("check"):
                budget, guessed = probe_budget(rig, draft=goal is None), method in ("warp", "learned")
                estimate = Probes(backend, prepared, rig, views, budget, guessed=guessed).estimate()
        if depth and depth_map is None:
            with watch("depth"):
                _, depth_map = colour_and_depth(backend, prepared, rig.camera, Warp("TwoDepthFar", low=0.05, high=0.5))
        views = backend.download(views)
        watch.times["other"] = perf_counter() - start - sum(watch.times.values())
        anatomical = self.scene.volume.anatomical and self.scene.volume.hints.placed
        return LightField(views, rig, method, watch.times, estimate.psnr, depth_map, anatomical=anatomical)

    def _draw_sum(self, rig: Rig, method: Method, goal: Goal | None, watch: Stopwatch) -> tuple[Views, Estimate | None]:
        """As `_draw`, for all the scene's summands."""
        backend, prepared, count = self.backend, self.prepared, len(self.prepared.summands)
        if count == 1:
            return self._draw(prepared, rig, method, goal, watch)
        # Independent errors add as their squares do. Errors that are alike add as they are.
        for divisor in count, count**2:
            share = goal and goal._replace(error=goal.error / divisor)
            drawn = (backend.download(self._draw(each, rig, method, share, watch)[0]) for each in prepared.summands)
            total = next(drawn)
            for views in drawn:
                with watch("add"):
                    add_views(total, views, self.scene.background, self._threads)
            views = backend.upload(total)
            if method != "auto" or goal is None:
                return views, EXACT if method == "reference" else None
            with watch("check"):
                estimate = Probes(backend, prepared, rig, views, probe_budget(rig)).estimate()
            if estimate.error <= allowed_error(goal, estimate):
                break
        return views, estimate

    def _draw(
        self, prepared: PreparedScene, rig: Rig, method: Method, goal: Goal | None, watch: Stopwatch
    ) -> tuple[Views, Estimate | None]:
        """By a method that marches every view's rays or slabs. The estimate is None if the method makes none."""
        backend, views = self.backend, self.backend.blank(*rig.shape, *rig.camera.size)
        if method == "direct":
            with watch("rays"):
                backend.cast(set_up_rays(prepared, rig), views, [Tile(0, 0, *rig.camera.size)])
            return views, None
        if method == "reference":
            with watch("rays"):
                draw_true(backend, prepared, rig, views)
            return views, EXACT
        canvas = Canvas(backend, prepared, rig, views, watch)
        if goal is None:
            canvas.draw_draft()
            return views, None
        probes = Probes(backend, prepared, rig, views, probe_budget(rig))
        return views, draw_to_goal(canvas, probes, goal, repair=method == "auto") or EXACT

    def _warp(self, rig: Rig, warp: Warp, views: Views, watch: Stopwatch) -> np.ndarray:
        with watch("rays"):
            image, depth = colour_and_depth(self.backend, self.prepared, rig.camera, warp)
        if warp.far is None:
            warp = replace(warp, far=float(rig.camera.to_eye(self.prepared.extent)[:, 2].max()))
        with watch("warp"):
            warp_to_rig(self.backend, image, depth, rig, warp, views)
        return depth
