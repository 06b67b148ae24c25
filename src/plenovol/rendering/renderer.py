"""A scene, ready to be drawn from any rig."""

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
from plenovol.rendering.backends.choose import choose_backend
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.drawing import Drawing
from plenovol.rendering.methods.decide import Goal
from plenovol.rendering.methods.reference import true_squares
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.rendering.picking import label_at
from plenovol.support import checks
from plenovol.support.resources import cancelled_by

GRID_QUALITY, DISPLAY_QUALITY = 42.0, 40.0
_DEPTH_MAP = Warp("TwoDepthFar", low=0.05, high=0.5)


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
            return self._render(Drawing(self.backend, rig, method, goal, warp, model, self._threads), depth)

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

    def _render(self, drawing: Drawing, depth: bool) -> LightField:
        start, rig, watch = perf_counter(), drawing.rig, drawing.watch
        views, estimate, depth_map = drawing.draw(self.prepared)
        assert estimate
        if depth and depth_map is None:
            with watch("depth"):
                _, depth_map = colour_and_depth(self.backend, self.prepared, rig.camera, _DEPTH_MAP)
        views = self.backend.download(views)
        watch.times["other"] = perf_counter() - start - sum(watch.times.values())
        anatomical = self.scene.volume.anatomical and self.scene.volume.hints.placed
        return LightField(views, rig, drawing.method, watch.times, estimate.psnr, depth_map, anatomical=anatomical)
