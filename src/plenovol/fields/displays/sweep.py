"""A loop through the views, which shows depth by motion."""

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.views import sweep_path, with_square_pixels
from plenovol.support.resources import in_parallel


def sweep(field: LightField) -> list[NDArray[np.uint8]]:
    path = sweep_path(*field.views.shape[:2])
    views = list(dict.fromkeys(path))
    pictures = in_parallel(lambda view: with_square_pixels(field.views[view], field.rig), views)
    return [pictures[views.index(view)] for view in path]
