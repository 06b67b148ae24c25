"""Single views as an ordinary screen should show them, and the order in which a loop visits them."""

import math
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig


def square_size(camera: Camera) -> tuple[int, int]:
    """The smallest size with square pixels that loses none of the resolution of `camera`."""
    width, height = camera.size
    aspect = camera.aspect or width / height
    return max(width, round(height * aspect)), max(height, round(width / aspect))


def with_square_pixels(picture: NDArray[Any], rig: Rig | None) -> NDArray[Any]:
    """`picture`, a view of `rig`, in true proportions: a display's tiles may have non-square pixels."""
    if rig is None or (size := square_size(rig.camera)) == rig.camera.size:
        return picture
    return np.asarray(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


def sweep_path(rows: int, columns: int) -> list[tuple[int, int]]:
    """A loop through a grid of `rows` and `columns`: round an octagon, or to and fro in one row.

    Every step, the last too, is to a neighbouring view.
    """
    bottom, right = rows - 1, columns - 1
    cut = round(min(bottom, right) / (2 + math.sqrt(2)))
    corners = [(0, cut), (0, right - cut), (cut, right), (bottom - cut, right)]
    corners += [(bottom - row, right - column) for row, column in corners]
    return [
        (int(row), int(column))
        for start, end in pairwise(np.array([*corners, corners[0]]))
        for row, column in np.linspace(start, end, np.abs(end - start).max(), endpoint=False).round()
    ]
