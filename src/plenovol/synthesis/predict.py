"""A light field from one picture alone, by a network of Srinivasan et al. 2017. It needs no PyTorch."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import check_size
from plenovol.errors import InputError
from plenovol.rendering.models import Model
from plenovol.support.resources import require_memory
from plenovol.support.tiling import overlapping_tiles

KIND = "single-image"
PARTS = ("field", "lambertian", "disparity")  # the model's outputs; direct regression has only the first

_TILE_RAYS = 64 * 320**2


def grid_of(model: Model) -> tuple[int, int]:
    """The rows and columns of views that a single-image `model` predicts."""
    if model.info.rig is None or not isinstance(reach := model.info.details.get("reach"), int) or reach < 0:
        raise InputError(f"the description inside {model.name} is damaged")
    return model.info.rig.rows, model.info.rig.columns


def predict(
    model: Model, picture: NDArray[np.uint8], wanted: Collection[str] = PARTS, *, tile: int | None = None
) -> dict[str, NDArray[Any]]:
    """Those of the `wanted` parts that the model has, for a `picture` [y, x, rgb].

    "field" and "lambertian" are views, and "disparity" is [row, column, y, x] in pixels per view. "map" is the
    disparity of the central view alone.
    The network runs on overlapping squares of `tile` pixels, which bounds memory and does
    not alter the result.
    """
    (rows, columns), (height, width, _) = grid_of(model), picture.shape
    rays = (rows, columns, height, width)
    layouts = {"field": ((*rays, 3), "u1"), "lambertian": ((*rays, 3), "u1"), "disparity": (rays, "f4")}
    layouts = {name: layouts[name] for name in PARTS if name in wanted and name in model.outputs}
    if "map" in wanted and "disparity" in model.outputs:
        layouts["map"] = rays[2:], "f4"
    if layouts.keys() - {"map"}:
        check_size(rows, columns, width, height)
    size = sum(np.prod(shape, dtype=float) * np.dtype(kind).itemsize for shape, kind in layouts.values())
    require_memory(size, f"what is predicted from a picture of {width}x{height}")
    parts = {name: np.empty(shape, kind) for name, (shape, kind) in layouts.items()}

    side = tile or int((_TILE_RAYS / max(rows * columns, 64)) ** 0.5)
    for around, inside, place in overlapping_tiles((height, width), side, model.info.details["reach"]):
        image = np.moveaxis(picture[around], -1, 0)[None] / np.float32(127.5) - 1
        results = {name: array[0, ..., *inside] for name, array in zip(PARTS, model.run(image=image), strict=False)}
        for name, part in parts.items():
            if name == "map":
                part[place] = results["disparity"][rows // 2, columns // 2]
            elif name == "disparity":
                part[..., *place] = results[name]
            else:
                _store_colours(results[name], part[:, :, *place])
    if "field" in parts:
        parts["field"][rows // 2, columns // 2] = picture
    return parts


def _store_colours(planes: NDArray[np.float32], views: NDArray[np.uint8]) -> None:
    """A plane at a time, which stays in the cache."""
    for row, column, channel in np.ndindex(planes.shape[:3]):
        views[row, column, ..., channel] = np.clip(planes[row, column, channel] * 127.5 + 128, 0, 255)
