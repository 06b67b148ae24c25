"""Views woven into a lenticular panel's subpixels."""

import numpy as np

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.lanes import HALF, ONE, Array, single


@device
def subpixel(views: Array, phase: float, x: float, y: float, channel: int) -> np.uint8:
    """One channel, at pixel (x, y), of the view that lies `phase` (0 to 2) turns through `views`."""
    count, height, width, _ = views.shape
    turn = phase - ONE if phase >= ONE else phase
    view = min(np.uint32(turn * single(count)), np.uint32(count - 1))
    left, top = np.uint32(x), np.uint32(y)
    right, bottom = np.uint32(min(left + 1, width - 1)), np.uint32(min(top + 1, height - 1))
    u, v = x - single(left), y - single(top)
    upper = single(views[view, top, left, channel]) * (ONE - u) + single(views[view, top, right, channel]) * u
    lower = single(views[view, bottom, left, channel]) * (ONE - u) + single(views[view, bottom, right, channel]) * u
    return np.uint8(upper + (lower - upper) * v + HALF)


@kernel
def interleave(
    views: Array, across: Array, down: Array, xs: Array, ys: Array, top: int, bottom: int, panel: Array
) -> None:
    """Fill some rows of `panel`, whose pixels lie at `xs` and `ys` in a view. See `Calibration.phases`."""
    for row in range(top, bottom):
        phases, row_phase, y = across[row % len(across)], down[row], ys[row]
        for column in range(len(xs)):
            x = xs[column]
            for channel in range(3):
                panel[row, column, channel] = subpixel(views, phases[column, channel] + row_phase, x, y, channel)
