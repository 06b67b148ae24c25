"""Patches of true views, with the warped views and the disparity that a network is given."""

import math
from functools import cache

import numpy as np
from numpy.typing import NDArray

from plenovol.learning.datasets.store import Item
from plenovol.rendering.backends.cpu import CpuBackend
from plenovol.rendering.methods.paper_networks import WARP, disparity_picture
from plenovol.rendering.methods.warp import warp_by_disparity

Pixels = NDArray[np.uint8]


class Patches:
    """Cuts squares of `side` pixels.

    Unlike the paper's, a patch is cut from the warp of the whole view, so its edges are as they are in use.
    """

    def __init__(self, side: int) -> None:
        self.side, self.backend = side, CpuBackend(1)
        self._limits = cache(_disparity_limits)

    def cut(self, item: Item, left: int, top: int, gamma: float = 1.0) -> dict[str, Pixels]:
        """The networks' inputs and the "truth" at `left`, `top` in `item`, with colour before y and x.

        Colours are raised to the power `gamma`.
        """
        side, (rows, columns) = self.side, item.rig.shape
        tone = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
        patch = item.patch(left, top, side, side)
        disparity = patch.disparity(WARP.heuristic, far=True)

        margin = math.ceil(np.abs(disparity).max() * (max(rows, columns) // 2)) + 1
        corner = np.array([left, top])
        start, end = np.maximum(corner - margin, 0), np.minimum(corner + side + margin, item.rig.camera.size)
        around = tone[item.patch(*start.tolist(), *(end - start).tolist()).reference]
        x, y = corner - start
        inside = np.s_[..., y : y + side, x : x + side, :]
        shifts = np.zeros(around.shape[:2], np.float32)
        shifts[inside[1:3]] = disparity  # the backward warp reads disparity only at the pixel that it writes
        views = np.empty((rows, columns, *around.shape), np.uint8)
        across, down = np.arange(columns) - columns // 2, np.arange(rows) - rows // 2
        warp_by_disparity(self.backend, around, shifts, across, down, WARP, views)

        pictures = {
            "truth": tone[patch.views].reshape(-1, side, side, 3),
            "views": views[inside].reshape(-1, side, side, 3),
            "reference": around[inside],
            "disparity": disparity_picture(disparity, self._limits(item)),
        }
        return {name: np.moveaxis(picture, -1, -3) for name, picture in pictures.items()}


def _disparity_limits(item: Item) -> tuple[float, float]:
    disparity = item.patch().disparity(WARP.heuristic, far=True)
    return float(disparity.min()), float(disparity.max())
