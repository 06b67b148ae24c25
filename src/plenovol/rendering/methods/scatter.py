"""Pixels spread evenly over all the views of a rig."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from plenovol.core.rig import Rig

# The steps of a low-discrepancy sequence in four dimensions: powers of the root of x^5 = x + 1.
_STEPS = 1.1673039782614187 ** -np.arange(1, 5)
_BAND = 16  # rows of pixels


def scattered_pixels(rig: Rig, count: int, seed: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Flat view numbers [count], and x and y [count, 2]. Neighbours come in turn, and so share voxels in the cache."""
    return _scattered(rig.shape, rig.camera.size, count, seed)


@lru_cache(8)  # frame after frame asks for the same
def _scattered(
    shape: tuple[int, int], size: tuple[int, int], count: int, seed: int
) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    points = np.outer(_STEPS, np.arange(count)) + np.random.default_rng(seed).random((4, 1))
    points -= np.floor(points)
    x, y, row, column = (points * np.array([*size, *shape])[:, None]).astype(np.int64)
    # A sort of 16-bit keys takes linear time.
    order = np.argsort((y // _BAND % 256 * 256 + x * 256 // size[0]).astype(np.uint16), kind="stable")
    return (row * shape[1] + column)[order], np.column_stack([x[order], y[order]])
