"""A picture with no depth, and the model that will guess it."""

import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.fields.analysis.maps import depth_at
from plenovol.rendering.methods.stopwatch import Stopwatch
from plenovol.rendering.models import DISPARITY_KIND, load_model
from plenovol.support.paths import user_path
from plenovol.synthesis.from_depth import Synthesis, baseline_for, picture_from
from plenovol.synthesis.guess import SHIPPED, guess_disparity, softened
from plenovol.synthesis.predict import KIND, grid_of, predict

EXTRAS = ("lambertian", "disparity")
_DEPTH_MAP_OPTIONS = ("depth_kind", "near", "far", "baseline")


@dataclass(frozen=True, eq=False, repr=False)
class PredictedField(LightField):
    """`lambertian` is the plain warp, before occlusions were predicted or unsure parts were softened.

    `ray_disparity` is [row, column, y, x], in pixels per view, and positive is near.
    """

    lambertian: LightField | None = None
    ray_disparity: NDArray[np.float32] | None = None


def model_path(model: str | Path) -> Path:
    """The file of `model`, which is a path or the name of a shipped model."""
    return SHIPPED.get(str(model)) or user_path(model)


class Prediction:
    """As `Synthesis`, with a model in place of the depth.

    A network of Srinivasan et al. draws its own grid of views. For any other, or for a display, focus, depth scale or
    warp, its disparity stands in for a depth map. That of a model like "rendered" always does.

    Args:
        image: A path, or an array [y, x, rgb].
        model: "rendered", a file from `plenovol train --network single-image`, or an ONNX file of your own.
        extras: Those of EXTRAS to keep: by default, all that the model has.
        **options: The keywords of `Synthesis`, except those that describe a depth map.
    """

    def __init__(self, image: Any, model: str | Path, *, extras: Collection[str] | None = None, **options: Any) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        for name in options.keys() & _DEPTH_MAP_OPTIONS:
            raise InputError(f"--{name.replace('_', '-')} applies to a depth map, not to --model")
        self.model = load_model(model_path(model))
        self.model.require_kind((KIND, DISPARITY_KIND), "work from a picture alone")
        self.picture = picture_from(image)
        if self.model.info.kind == KIND:
            self._check_own_grid(options, extras)
        elif "disparity" in (extras or ()):
            raise InputError(
                f"the model {self.model.name} has no ray depths, only the picture's: see --format disparity"
            )
        self.extras = EXTRAS if extras is None else extras
        # A display's cone is far wider than the model's, so only the order and spacing of its depths carry over.
        self.options = {"depth_kind": "relative" if "display" in options else "disparity", **options}
        if "display" in options and "depth_scale" in options:
            raise InputError("--depth-scale applies to a grid: for a display, use --depthiness")
        # Checks the options and the size before the long work. The cameras are nominal, as a picture has no scale.
        nominal: dict[str, Any] = options | {"focus": None, "depth_kind": self.options["depth_kind"]}
        self.rig = Synthesis(self.picture, np.zeros(self.picture.shape[:2]), **nominal).rig

    def _check_own_grid(self, options: dict[str, Any], extras: Collection[str] | None) -> None:
        """For a network that draws views itself. Its grid becomes the default in `options`."""
        grid, self.has_depth = grid_of(self.model), "disparity" in self.model.outputs
        if "display" not in options:
            options.setdefault("grid", grid)
        self.warps = bool(options.keys() - {"fov", "grid"}) or not np.array_equal(options["grid"], grid)
        if self.warps and extras:
            raise InputError("the Lambertian field and ray depths are of the model's own views: drop the view options")
        if not self.has_depth and (self.warps or extras):
            raise InputError(f"the model {self.model.name} predicts no depth: it gives its own grid, and nothing else")

    def render(self) -> LightField:
        """Run the model, and make the views."""
        return self._drawn() if self.model.info.kind == KIND else self._warped()

    def _warped(self) -> LightField:
        watch = Stopwatch()
        with watch("network"):
            disparity, spread = guess_disparity(self.model, self.picture)
        with watch("warp"):
            sharp = Synthesis(self.picture, disparity, **self.options).render()
            views = sharp.views
            if spread is not None and "display" not in self.options:  # over a display's cone it would be three ghosts
                views = softened(sharp, self.picture, disparity, spread, self.options)
        lambertian = replace(sharp, method="lambertian", times={}) if "lambertian" in self.extras else None
        return PredictedField(views, sharp.rig, self.model.info.network, watch.times, None, sharp.depth, lambertian)

    def _drawn(self) -> LightField:
        start = perf_counter()
        parts = predict(self.model, self.picture, ["map"] if self.warps else ["field", "map", *self.extras])
        if self.warps:
            logging.getLogger(__name__).warning("these are not the model's own views, so they are warped by its depth")
            return Synthesis(self.picture, parts["map"], **self.options).render()
        rig, depth = self.rig, None
        if self.has_depth:
            limit = min(rig.camera.size) / 2  # which baseline_for requires; only a tiny picture reaches it
            disparity = np.clip(parts["map"], -limit, limit)
            rig = Rig.grid(rig.camera, *rig.shape, baseline_for(rig.camera, disparity))
            depth = depth_at(rig, disparity).astype(np.float32)
        lambertian = LightField(parts["lambertian"], rig, "lambertian", depth=depth) if "lambertian" in parts else None
        times = {"network": perf_counter() - start}
        return PredictedField(
            parts["field"], rig, self.model.info.network, times, None, depth, lambertian, parts.get("disparity")
        )
