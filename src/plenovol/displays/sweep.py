"""A loop through the views, which shows depth by motion."""

import math
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from plenovol.displays.views import with_square_pixels
from plenovol.lightfield import LightField
from plenovol.resources import in_parallel


def sweep_path(rows: int, columns: int) -> list[tuple[int, int]]:
    """Round an octagon in the grid, or to and fro in one row. Every step, the last too, is to a neighbour."""
    bottom, right = rows - 1, columns - 1
    cut = round(min(bottom, right) / (2 + math.sqrt(2)))
    corners = [(0, cut), (0, right - cut), (cut, right), (bottom - cut, right)]
    corners += [(bottom - row, right - column) for row, column in corners]
    return [
        (int(row), int(column))
        for start, end in pairwise(np.array([*corners, corners[0]]))
        for row, column in np.linspace(start, end, np.abs(end - start).max(), endpoint=False).round()
    ]


def sweep(field: LightField) -> list[NDArray[np.uint8]]:
    path = sweep_path(*field.views.shape[:2])
    views = list(dict.fromkeys(path))
    pictures = in_parallel(lambda view: with_square_pixels(field.views[view], field.rig), views)
    return [pictures[views.index(view)] for view in path]
