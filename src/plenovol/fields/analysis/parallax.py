"""What the views alone say about how they are arranged, and how deep the scene is.

Between close views, the change along a row of cameras is the disparity times the picture's gradient in x,
and the change down a column is the same disparity times its gradient in y. Each block of pixels gets one fit.
"""

import logging
from typing import Any

import numpy as np
from numpy.typing import NDArray

Views = NDArray[np.uint8]
Change = tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # between two views; their gradients in x and y

_LEAST_EXPLAINED = 0.25  # another order must explain this share of the change between views
_CLEARLY_BETTER = 1.5  # and this many times as much as the next best

_log = logging.getLogger(__name__)


def in_camera_order(views: Views) -> Views:
    """Swap the rows and columns of `views`, or reverse the rows, if their parallax clearly calls for it.

    Reversing both axes only exchanges near and far, which this cannot detect.
    """
    if min(views.shape[:2]) < 2 or min(views.shape[2:4]) < 32:
        return views
    (across, *across_gradient), (down, *down_gradient) = _change(views, 1), _change(views, 0)
    explained = {}
    for swap in (False, True):
        for sign in (1, -1):
            pairs = [(across, across_gradient[swap]), (down, sign * down_gradient[not swap])]
            disparity, weight = _fit(pairs)
            explained[swap, sign] = float(np.sum(disparity**2 * weight))
    (swap, sign), best = max(explained.items(), key=lambda item: item[1])
    runner_up = sorted(explained.values())[-2]
    if (swap, sign) == (False, 1) or best <= max(
        _CLEARLY_BETTER * runner_up, _LEAST_EXPLAINED * (np.sum(across**2) + np.sum(down**2))
    ):
        return views
    changes = ["swapped rows and columns"] * swap + ["reversed the rows"] * (sign < 0)
    _log.warning("%s to match the parallax in the views; --as-stored keeps their order", " and ".join(changes))
    return np.ascontiguousarray((views.swapaxes(0, 1) if swap else views)[::sign])


def disparity_range(views: Views) -> tuple[float, float]:
    """The rough disparities, in pixels per view, of the farthest and the nearest textured things in `views`."""
    changes = {axis: _change(views, axis) for axis in (0, 1) if views.shape[axis] > 1}
    if not changes or min(views.shape[2:4]) < 32:
        return 0.0, 0.0
    disparity, weight = _fit([(change[0], change[2 - axis]) for axis, change in changes.items()])
    if not weight.any():
        return 0.0, 0.0
    far, near = np.quantile(disparity, (0.02, 0.98), weights=np.sqrt(weight), method="inverted_cdf")
    return float(far), float(near)


def _change(views: Views, axis: int) -> Change:
    from scipy.ndimage import gaussian_filter

    row, column = views.shape[0] // 2, views.shape[1] // 2
    pair = views[row - (axis == 0), column - (axis == 1)], views[row, column]
    blur = max(2, views.shape[3] / 200)
    before, after = (gaussian_filter(view.mean(axis=2, dtype=np.float32), blur) for view in pair)
    in_y, in_x = np.gradient((before + after) / 2)
    return after - before - np.mean(after - before), in_x, in_y  # a plenoptic camera's outer views are darker


def _fit(pairs: list[tuple[NDArray[Any], NDArray[Any]]]) -> tuple[NDArray[Any], NDArray[Any]]:
    """For each block, the least-squares disparity that turns gradients into changes, and its weight."""
    from skimage.measure import block_reduce

    block = max(16, pairs[0][0].shape[1] // 24)
    weight = block_reduce(sum(gradient**2 for _, gradient in pairs), block)
    product = block_reduce(sum(change * gradient for change, gradient in pairs), block)
    return product / (weight + 1e-3), weight
