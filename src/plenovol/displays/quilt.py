"""All views in one picture."""

import numpy as np
from numpy.typing import NDArray

from plenovol.display import Display
from plenovol.errors import InputError
from plenovol.lightfield import LightField
from plenovol.resources import in_parallel


def tiles_of(picture: NDArray[np.uint8], display: Display) -> list[NDArray[np.uint8]]:
    """The parts of a quilt that hold each view: the first at the bottom left, then rightwards and upwards."""
    width, height = display.tile
    return [
        picture[bottom - height : bottom, column * width : (column + 1) * width]
        for bottom in range(len(picture), len(picture) - display.rows * height, -height)
        for column in range(display.columns)
    ]


def quilt(field: LightField) -> NDArray[np.uint8]:
    if field.rig is None or field.rig.quilt is None:
        raise InputError("a quilt needs a display's views: use Rig.display")
    picture = np.zeros((*field.rig.quilt.size[::-1], 3), np.uint8)
    in_parallel(lambda pair: np.copyto(*pair), zip(tiles_of(picture, field.rig.quilt), field.views[0], strict=True))
    return picture


def mosaic(field: LightField) -> NDArray[np.uint8]:
    """View (0, 0) is at the top left."""
    rows, columns, height, width, _ = field.views.shape
    return field.views.swapaxes(1, 2).reshape(rows * height, columns * width, 3)
