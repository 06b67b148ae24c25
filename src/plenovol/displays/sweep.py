"""A loop through the views, which shows depth by motion."""

import math
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from plenovol.displays.views import with_square_pixels
from plenovol.lightfield import LightField
from plenovol.resources import in_parallel


def sweep_path(rows: int, columns: int) -> list[tuple[int, int]]:
    """Round an ellipse in the grid, or to and fro in one row. Each view, the last too, is next to the next."""
    angles = np.linspace(0, 2 * math.pi, 8 * (rows + columns), endpoint=False) + 1e-6  # never on a tie
    ellipse = np.column_stack([(1 - np.sin(angles)) * (rows - 1), (1 - np.cos(angles)) * (columns - 1)]) / 2
    steps = [(row, column) for (row, column), _ in groupby(np.rint(ellipse).astype(int).tolist())]
    if len(steps) > 1 and steps[-1] == steps[0]:
        steps.pop()
    # One diagonal step is smoother than a stair of two.
    path = steps[:1]
    for step, following in zip(steps[1:], steps[2:] + steps[:1], strict=True):
        if min(rows, columns) <= 2 or [abs(a - b) for a, b in zip(path[-1], following, strict=True)] != [
            1,
            1,
        ]:
            path.append(step)
    return path


def sweep(field: LightField) -> list[NDArray[np.uint8]]:
    path = sweep_path(*field.views.shape[:2])
    views = list(dict.fromkeys(path))
    pictures = in_parallel(lambda view: with_square_pixels(field.views[view], field.rig), views)
    return [pictures[views.index(view)] for view in path]
