"""A maximum projection of several volumes is the sum of their own pictures, less the background."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.kernels.cpu.add import add_picture
from plenovol.support.resources import in_parallel


def add_views(total: NDArray[np.uint8], views: NDArray[np.uint8], background: ArrayLike, threads: int | None) -> None:
    """Add one more summand's views, or its one picture, to `total`."""
    height, width, _ = total.shape[-3:]
    behind = np.tile(np.rint(255 * np.asarray(background)).astype(np.int16), width)
    pairs = zip(total.reshape(-1, height, 3 * width), views.reshape(-1, height, 3 * width), strict=True)
    in_parallel(lambda pair: add_picture(*pair, behind), list(pairs), threads)


def summed(colours: list[NDArray[Any]], background: ArrayLike) -> NDArray[Any]:
    """Colours that are not rounded, with white as 1. `background` broadcasts against them."""
    return sum((each - np.asarray(background, each.dtype) for each in colours[1:]), colours[0])
