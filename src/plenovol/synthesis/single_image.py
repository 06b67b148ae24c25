"""A picture with no depth, and the model that will guess it."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.fields.analysis.maps import depth_at
from plenovol.rendering.models import load_model
from plenovol.support.paths import user_path
from plenovol.synthesis.from_depth import Synthesis, baseline_for, picture_from
from plenovol.synthesis.predict import grid_of, predict

EXTRAS = ("lambertian", "disparity")
_DEPTH_MAP_OPTIONS = ("depth_kind", "near", "far", "baseline")


@dataclass(frozen=True, eq=False, repr=False)
class PredictedField(LightField):
    """`lambertian` is the light field before occlusions were predicted.

    `ray_disparity` is [row, column, y, x], in pixels per view, and positive is near.
    """

    lambertian: LightField | None = None
    ray_disparity: NDArray[np.float32] | None = None


class Prediction:
    """As `Synthesis`, with a model in place of the depth.

    The model draws its own grid of views. For any other, or for a display, focus, depth scale or warp, its disparity
    stands in for a depth map.

    Args:
        image: A path, or an array [y, x, rgb].
        model: A file from `plenovol train --network single-image`.
        extras: Those of EXTRAS to keep: by default, all that the model has.
        **options: The keywords of `Synthesis`, except those that describe a depth map.
    """

    def __init__(self, image: Any, model: str | Path, *, extras: Collection[str] | None = None, **options: Any) -> None:
        options = {name: value for name, value in options.items() if value is not None}
        for name in options.keys() & _DEPTH_MAP_OPTIONS:
            raise InputError(f"--{name.replace('_', '-')} applies to a depth map, not to --model")
        self.model = load_model(user_path(model))
        grid, self.picture = grid_of(self.model), picture_from(image)
        self.has_depth = "disparity" in self.model.outputs
        if "display" not in options:
            options.setdefault("grid", grid)
        self.warps = bool(options.keys() - {"fov", "grid"}) or not np.array_equal(options["grid"], grid)
        if self.warps and extras:
            raise InputError("the Lambertian field and ray depths are of the model's own views: drop the view options")
        if not self.has_depth and (self.warps or extras):
            raise InputError(f"the model {self.model.name} predicts no depth: it gives its own grid, and nothing else")
        self.extras = EXTRAS if extras is None else extras
        # A display's cone is far wider than the model's, so only the order and spacing of its depths carry over.
        self.options = {"depth_kind": "relative" if "display" in options else "disparity", **options}
        if "display" in options and "depth_scale" in options:
            raise InputError("--depth-scale applies to a grid: for a display, use --depthiness")
        # Checks the options and the size before the long work. The cameras are nominal, as a picture has no scale.
        nominal: dict[str, Any] = options | {"focus": None, "depth_kind": self.options["depth_kind"]}
        self.rig = Synthesis(self.picture, np.zeros(self.picture.shape[:2]), **nominal).rig

    def render(self) -> LightField:
        """Run the model, and make the views."""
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
