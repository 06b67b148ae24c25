"""A picture and its depth, made to suit a display."""

import logging
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.display import Display
from plenovol.core.rig import Rig

_MOST_SHIFT = 0.05  # of the width, in the outermost view; wider gaps cannot be stretched over

_log = logging.getLogger(__name__)


def fit_to_tile(
    picture: NDArray[np.uint8], values: NDArray[Any], fov: float, quilt: Display
) -> tuple[NDArray[np.uint8], NDArray[Any], float, float]:
    """Letterbox a `picture` with vertical `fov`, and its map of `values`, into one tile of `quilt`.

    Returns the new picture, map and field of view, and the factor by which x was scaled.
    """
    (height, width, _), (tile_width, tile_height) = picture.shape, quilt.tile
    padded_height = max(height, width / quilt.aspect)
    across, down = tile_width / (padded_height * quilt.aspect), tile_height / padded_height
    size = max(round(width * across), 1), max(round(height * down), 1)
    left, top = (tile_width - size[0]) // 2, (tile_height - size[1]) // 2
    inside = np.s_[top : top + size[1], left : left + size[0]]

    tile = np.full((tile_height, tile_width, 3), border_colour(picture), np.uint8)
    tile[inside] = np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.LANCZOS))
    depths = np.full((tile_height, tile_width), np.nan)
    # Averaging across an edge would invent depths between its two sides.
    depths[inside] = np.asarray(Image.fromarray(values.astype(np.float32)).resize(size, Image.Resampling.NEAREST))
    wider = 2 * math.atan(math.tan(math.radians(fov) / 2) * padded_height / height)
    return tile, depths, math.degrees(wider), across


def border_colour(picture: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The median colour around the edge of `picture`: as a rule, its background."""
    return np.median(np.concatenate([picture[0], picture[-1], picture[:, 0], picture[:, -1]]), axis=0).astype(np.uint8)


def warpable_depthiness(rig: Rig, depth: NDArray[np.float32]) -> float:
    """The factor, at most 1, on `rig`'s offsets that keeps the shifts of `depth` small enough to warp."""
    parallax = np.abs(rig.parallax(depth[np.isfinite(depth)]))
    reach = rig.right[-1] * rig.camera.focal_length[0] / rig.camera.size[0]
    if not parallax.size or (shift := reach * float(np.quantile(parallax, 0.98))) <= _MOST_SHIFT:
        return 1.0
    depthiness = max(round(_MOST_SHIFT / shift, 2), 0.01)
    _log.warning("one picture cannot fill so wide a cone, so depthiness is %g: 1 is true to shape", depthiness)
    return depthiness
