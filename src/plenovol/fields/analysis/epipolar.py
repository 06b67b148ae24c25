"""Epipolar-plane images (Bolles et al. 1987), in which each point is a line whose slope is its disparity."""

from numbers import Integral

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.errors import InputError
from plenovol.support import checks


def epipolar(field: LightField, *, y: int | None = None, x: int | None = None, stretch: int = 1) -> NDArray[np.uint8]:
    """An epipolar-plane image in RGB: one line of pixels from each view of the middle row or column.

    Args:
        field: The light field.
        y: The line to take along the middle row of views, giving [column, x]. By default, the middle line.
        x: Instead, the column of pixels to take down the middle column of views, giving [row, y].
        stretch: How many times each view's line is repeated.
    """
    if x is not None and y is not None:
        raise InputError("give the line y or the line x, not both")
    (row, column), (height, width) = field.centre, field.views.shape[2:4]
    name, line, length = ("x", x, width) if x is not None else ("y", height // 2 if y is None else y, height)
    if not isinstance(line, Integral) or not 0 <= int(line) < length:
        raise InputError(f"{name} must be a whole number from 0 to {length - 1}, not {line}")
    lines = field.views[row, :, int(line)] if x is None else field.views[:, column, :, int(line)]
    return lines.repeat(checks.count("stretch", stretch, 256), axis=0)
