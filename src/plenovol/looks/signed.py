"""Looks for values on both sides of their surroundings: statistical maps, differences and orbitals."""

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.looks.curves import Span, mirror, stretch
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.styles import SOFT_LIGHT, fitted

# Rows of position from the threshold to the extreme, red, green, blue and relative density.
_WARM = [
    [0.00, 0.95, 0.12, 0.05, 0],
    [0.08, 1.00, 0.22, 0.05, 0.2],
    [0.40, 1.00, 0.62, 0.08, 0.6],
    [1.00, 1.00, 1.00, 0.50, 1],
]
_COOL = [
    [0.00, 0.12, 0.32, 1.00, 0],
    [0.08, 0.14, 0.45, 1.00, 0.2],
    [0.40, 0.15, 0.78, 1.00, 0.6],
    [1.00, 0.70, 1.00, 1.00, 1],
]
_HAZE = (0.72, 0.75, 0.80)


def lobes(stats: VolumeStatistics, span: Span | None = None) -> Look:
    """Warm above the surroundings and cool below, over a `span` of distances from them: by default, beyond noise."""
    middle, threshold, *reaches = stats.lobes
    warm, cool = (stretch(np.array(side), span or (threshold, max(reaches))) for side in (_WARM, _COOL))
    return fitted(np.vstack([mirror(cool), warm]), stats, (middle, middle + 1), optical_depth=9, lighting=SOFT_LIGHT)


def maximum(stats: VolumeStatistics, span: Span | None = None) -> Look:
    """The `lobes` in a maximum projection, which draws both signs only if they lie around zero."""
    points = lobes(stats, span).transfer.points.copy()
    points[:, 4] = np.sqrt(points[:, 4] / points[:, 4].max())
    if stats.lobes.middle:
        points = points[len(points) // 2 :] if stats.sign > 0 else points[: len(points) // 2]
    return Look(TransferFunction(points), None, "maximum")


def signed(stats: VolumeStatistics) -> Look:
    """The `lobes`. A map that is masked to a brain also has a haze where it is below threshold, to place them."""
    look, (middle, threshold, *_) = lobes(stats), stats.lobes
    sizes = np.abs(stats.values - middle)
    weak = (sizes > 0.05 * threshold) & (sizes < threshold)
    if ((sizes == 0) | np.isnan(sizes)).mean() < 0.2 or weak.sum() <= (sizes >= threshold).sum():
        return look
    opacity = 1 - np.exp(-0.45 * look.transfer.unit_distance / stats.thickness(weak))
    haze = np.array([[0.01, *_HAZE, 0], [0.05, *_HAZE, opacity], [0.9, *_HAZE, opacity]])
    haze = stretch(np.vstack([mirror(haze), haze]), (stats.sign * middle, stats.sign * middle + threshold), (0, 1))
    return Look(TransferFunction(np.vstack([look.transfer.points, haze]), look.transfer.unit_distance), SOFT_LIGHT)
