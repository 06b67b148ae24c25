"""A scene, ready to be drawn from any rig."""

import math
from dataclasses import replace
from pathlib import Path
from threading import Event
from time import perf_counter
from typing import Literal

import numpy as np

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.scene import Scene
from plenovol.core.settings import Device, Method, Warp, check_method
from plenovol.rendering.backends.backend import Views
from plenovol.rendering.backends.choose import choose_backend
from plenovol.rendering.backends.prepare import PreparedScene, set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.rendering.methods.auto import draw_to_quality
from plenovol.rendering.methods.check import PROBES, Probes
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.methods.warp import colour_and_depth, warp_to_rig
from plenovol.support import checks
from plenovol.support.resources import cancelled_by

GRID_QUALITY, DISPLAY_QUALITY = 42.0, 40.0
_DRAFT_SAMPLES_PER_VOXEL = 1.5
_MOST_PROBED = {"layers": 0.5, "warp": 0.02, "learned": 0.01}  # shares of all rays that an error estimate may cast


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
        """Every view of `rig`.

        `quality` is the PSNR against `direct`, in dB, that `auto` meets and `layers` aims for: 42 for a grid and
        40 for a single row unless given. "draft" is for interaction, and reports whatever error it has.
        `warp` sets the details of `method="warp"`. `depth` asks the other methods for a depth map too.
        `model` is a file from `plenovol train`, for `method="learned"` to use in place of the shipped one.
        Setting `cancel` from another thread stops the render, which raises `plenovol.errors.Cancelled`.
        """
        checks.instance("rig", rig, Rig, "use Rig.grid(camera), or Rig(camera) for a single view")
        checks.instance("warp", warp or Warp(), Warp, "use Warp(heuristic=...)")
        check_method(method, quality=quality, warp=warp, model=model)
        if quality is None:
            quality = GRID_QUALITY if rig.shape[0] > 1 else DISPLAY_QUALITY
        elif quality != "draft":
            quality = checks.number('quality, in dB unless "draft",', quality, 10, 100)
        with cancelled_by(cancel):
            return self._render(rig, method, quality, warp, model, depth)

    def _render(
        self,
        rig: Rig,
        method: Method,
        quality: float | Literal["draft"],
        warp: Warp | None,
        model: str | Path | None,
        depth: bool,
    ) -> LightField:
        start = perf_counter()
        views, watch, depth_map = self.backend.blank(*rig.shape, *rig.camera.size), Stopwatch(), None
        psnr: float | None = None
        setup, whole = set_up_rays(self.prepared, rig), [Tile(0, 0, *rig.camera.size)]
        if method == "direct" or setup.planes == 0:
            with watch("rays"):
                self.backend.cast(setup, views, whole)
            psnr = math.inf
        elif method == "warp":
            depth_map = self._warp(rig, warp or Warp(), views, watch)
        elif method == "learned":
            from plenovol.rendering.methods.learned import learn_from_scene, open_model

            network = open_model(model, rig, self._threads)
            drawn, depth_map = learn_from_scene(self.backend, network, self.prepared, rig, self._threads, watch)
            views = self.backend.upload(drawn)
        elif quality == "draft":
            Canvas(self.backend, setup, views, DISPLAY_QUALITY, watch).draw_reduced(2, _DRAFT_SAMPLES_PER_VOXEL)
        elif method == "layers":
            Canvas(self.backend, setup, views, quality, watch).draw_all()
        else:
            psnr = draw_to_quality(Canvas(self.backend, setup, views, quality, watch), quality)
        if psnr is None:
            with watch("check"):
                probes = Probes(self.backend, setup, whole, PROBES // (3 if quality == "draft" else 1)).score(views)
                psnr = (probes if quality == "draft" else probes.confident(views, _MOST_PROBED[method])).psnr
        if depth and depth_map is None:
            with watch("depth"):
                _, depth_map = colour_and_depth(
                    self.backend, self.prepared, rig.camera, Warp("TwoDepthFar", low=0.05, high=0.5)
                )
        if self.backend.name != "cpu":
            with watch("copy"):
                views = self.backend.download(views)
        watch.times["other"] = perf_counter() - start - sum(watch.times.values())
        return LightField(views, rig, method, watch.times, psnr, depth_map)

    def _warp(self, rig: Rig, warp: Warp, views: Views, watch: Stopwatch) -> np.ndarray:
        with watch("rays"):
            image, depth = colour_and_depth(self.backend, self.prepared, rig.camera, warp)
        if warp.far is None:
            warp = replace(warp, far=float(rig.camera.to_eye(self.scene.volume.corners)[:, 2].max()))
        with watch("warp"):
            warp_to_rig(self.backend, image, depth, rig, warp, views)
        return depth
