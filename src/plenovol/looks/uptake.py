"""Looks for PET and SPECT, in which hotter is always brighter and ordinary tissue hides nothing."""

import numpy as np

from plenovol.core.scene import Look, Projection
from plenovol.core.transfer import TransferFunction
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.styles import fitted
from plenovol.looks.voxel_sample import Floats

# Rows of red, green, blue and relative density, at each of `_levels`.
_ALONE = [
    [0.20, 0.20, 0.70, 0],
    [0.48, 0.30, 0.85, 1],
    [0.92, 0.30, 0.35, 2.2],
    [1.00, 0.45, 0.15, 5],
    [1.00, 0.75, 0.15, 60],
    [1.00, 1.00, 0.90, 300],
]
# From the second level up.
_IN_A_SCAN = [
    [0.85, 0.05, 0.00, 0],
    [1.00, 0.22, 0.03, 3.5],
    [1.00, 0.50, 0.05, 14],
    [1.00, 0.82, 0.10, 110],
    [1.00, 1.00, 0.80, 300],
]


def uptake(stats: VolumeStatistics) -> Look:
    """Hot spots in a clear body."""
    levels = _levels(stats)
    return fitted(np.column_stack([levels, _ALONE]), stats, (0, 1), optical_depth=0.55, up_to=levels[2], lighting=None)


def in_a_scan(stats: VolumeStatistics, projection: Projection | None) -> Look:
    """Hot spots without the ordinary tissue, since the scan shows the body."""
    if stats.has_body:
        levels = _levels(stats)[1:]
        levels[0] += 0.3 * (levels[1] - levels[0])
    else:  # It is nothing but hot spots, and the weakest must show too.
        levels = stats.faint_floor + np.array([0, 0.15, 0.35, 0.65, 1]) * (stats.peak - stats.faint_floor)
    points = np.column_stack([stats.sign * levels, _IN_A_SCAN])
    if projection == "maximum":
        points[:, 4] = 0, 0.55, 0.75, 0.95, 1
        return Look(TransferFunction(points), None, "maximum")
    if not stats.has_body:
        shape = np.column_stack([levels, points[:, 1:4], [0, 0.35, 0.6, 0.8, 1]])
        return fitted(shape, stats, (0, 1), optical_depth=4, lighting=None)
    alone = uptake(stats).transfer
    points[:, 4] *= alone.points[:, 4].max() / _ALONE[-1][-1]
    return Look(TransferFunction(points, alone.unit_distance), None)


def maximum(stats: VolumeStatistics) -> Look:
    """A maximum intensity projection, which no tissue can cover from any side."""
    points = np.column_stack([stats.sign * _levels(stats), np.array(_ALONE)[:, :3], [0, 0.4, 0.78, 0.9, 0.97, 1]])
    return Look(TransferFunction(points), None, "maximum")


def grey_maximum(stats: VolumeStatistics) -> Look:
    """As `maximum`, in grey. An even ramp up to the bladder would leave the body black."""
    points = np.column_stack([stats.sign * _levels(stats), np.ones((6, 3)), [0, 0.15, 0.42, 0.6, 0.85, 1]])
    return Look(TransferFunction(points), None, "maximum")


def _levels(stats: VolumeStatistics) -> Floats:
    """Where tissue begins; then muscle, liver, something hotter than liver, a clear lesion and the hottest spot."""
    highest = stats.peak - stats.background.level
    tissue = min(stats.tissue, 0.6 * highest)
    warmer = np.minimum(tissue * np.array([3, 4.5, 8]), tissue + (highest - tissue) * np.array([0.25, 0.4, 0.7]))
    return stats.background.level + np.array([0.2 * tissue, tissue, *warmer, highest])
