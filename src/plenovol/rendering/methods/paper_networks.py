"""Run one of the paper's networks on warped views (Martin et al. 2019, section 3.4), with no PyTorch."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.rendering.methods.own_networks import planes
from plenovol.rendering.models import Model
from plenovol.support.false_colour import coloured
from plenovol.support.tiling import overlapping_tiles

KIND = "paper"
WARP = Warp.paper()  # what the networks were trained to correct

_LAYER_FLOATS = 16_000_000  # in the widest layer of a tile
_LEAST_RANGE = 1e-5


def disparity_picture(disparity: NDArray[Any], limits: tuple[float, float]) -> NDArray[np.uint8]:
    """`disparity` in viridis between `limits`, which are those of the whole view."""
    return coloured(disparity, "viridis", (limits[0], limits[1] + _LEAST_RANGE))


def apply(
    model: Model, views: NDArray[np.uint8], disparity: NDArray[Any], rig: Rig, *, tile: int | None = None
) -> NDArray[np.uint8]:
    """Refine warped views with one of the paper's networks. As in the paper, the reference view may change too.

    Args:
        model: A model of the kind `KIND`.
        views: What `WARP` made.
        disparity: The map [y, x] that it used, in pixels per column. A pixel with none counts as the farthest.
        rig: The cameras of `views`.
        tile: The side of the overlapping squares that the network runs on. It bounds memory, and does not alter the
            result.
    """
    model.require_kind(KIND, "refine warped views")
    model.require_rig(rig)
    (rows, columns), (width, height) = rig.shape, rig.camera.size
    if views.shape != (rows, columns, height, width, 3) or disparity.shape != (height, width):
        raise InputError(f"views of shape {views.shape} and disparity of shape {disparity.shape} do not match the rig")
    reach, features = (model.info.details.get(name) for name in ("reach", "features"))
    if not (isinstance(reach, int) and isinstance(features, int) and min(reach, features) > 0):
        raise InputError(f"the description inside {model.name} is damaged")
    side = tile or max(math.isqrt(_LAYER_FLOATS // features) - 2 * reach, 2 * reach)

    known = np.isfinite(disparity)
    limits = (float(disparity[known].min()), float(disparity[known].max())) if known.any() else (0.0, 0.0)
    pictures = {
        "views": views.reshape(-1, height, width, 3),
        "reference": views[rows // 2, columns // 2],
        "disparity": disparity_picture(np.where(known, disparity, limits[0]), limits),
    }
    result = empty_views(rows, columns, width, height)
    for around, inside, place in overlapping_tiles((height, width), side, reach):
        inputs = {
            name: planes(picture[None, ..., *around, :]) for name, picture in pictures.items() if name in model.inputs
        }
        field = model.run(**inputs)[0][0, ..., *inside]
        levels = (255 * field + 0.5).astype(np.uint8).reshape(rows, columns, *field.shape[1:])
        result[:, :, *place] = np.moveaxis(levels, 2, -1)
    return result
