"""Run a user's own network, which makes views from a picture, its disparity and our warp of the two."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.rendering.backends.backend import Backend, Pixels
from plenovol.rendering.methods.warp import fill_from_nearest, warp_to_rig
from plenovol.rendering.models import Model
from plenovol.support.resources import require_memory
from plenovol.support.tiling import overlapping_tiles

_TILE = 192  # pixels
_FLOAT_COPIES = 3  # of a tile's views: the input, the output and the rounded output


def inputs_for(
    backend: Backend, names: Collection[str], image: Pixels, depth: NDArray[Any], rig: Rig
) -> dict[str, NDArray[Any]]:
    """The inputs called `names`, each [..., y, x, channel], from the camera's `image` and eye `depth`."""
    depth = fill_from_nearest(depth, np.inf if rig.parallel else rig.camera.distance)
    inputs: dict[str, NDArray[Any]] = {
        "reference": image,
        "disparity": rig.disparity(depth).astype(np.float32)[..., None],
    }
    if "warped" in names:
        inputs["warped"] = empty_views(*rig.shape, *image.shape[1::-1])
        warp_to_rig(backend, image, depth, rig, Warp(), inputs["warped"])
    return {name: inputs[name] for name in names}


def planes(pixels: NDArray[Any]) -> NDArray[np.float32]:
    """`pixels` [..., y, x, channel] as networks take them: [..., channel, y, x], with 8-bit colours from 0 to 1."""
    return np.divide(np.moveaxis(pixels, -1, -3), 255 if pixels.dtype == np.uint8 else 1, dtype=np.float32, order="C")


def apply(model: Model, inputs: dict[str, NDArray[Any]], rig: Rig) -> Pixels:
    """The views of `rig` that `model` makes of `inputs`. It runs in tiles if it states its reach."""
    (rows, columns), (width, height) = rig.shape, rig.camera.size
    reach = model.info.details.get("reach")
    side, reach = (_TILE, reach) if isinstance(reach, int) and reach >= 0 else (max(width, height), 0)
    floats = 3 * rows * columns * min(side + 2 * reach, width) * min(side + 2 * reach, height)
    require_memory(4 * _FLOAT_COPIES * floats, f"running the model {model.name}")
    views = empty_views(rows, columns, width, height)
    for around, inside, place in overlapping_tiles((height, width), side, reach):
        tile = {name: planes(pixels[..., *around, :])[None] for name, pixels in inputs.items()}
        field = model.run(**tile)[0]
        if field.shape != (wanted := (1, rows, columns, 3, *next(iter(tile.values())).shape[-2:])):
            raise InputError(f"the model {model.name} gave views of shape {list(field.shape)}, not {list(wanted)}")
        views[:, :, *place] = np.moveaxis((255 * field[0, ..., *inside] + 0.5).clip(0, 255), 2, -1)
    return views
