"""Looks for PET and SPECT, in which hotter is always brighter and ordinary tissue hides nothing."""

import numpy as np

from plenovol.core.scene import Look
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
_IN_A_SCAN = [
    [0.60, 0.00, 0.00, 0],
    [0.70, 0.05, 0.00, 0],
    [0.95, 0.20, 0.03, 3],
    [1.00, 0.45, 0.05, 8],
    [1.00, 0.78, 0.10, 80],
    [1.00, 1.00, 0.80, 300],
]


def uptake(stats: VolumeStatistics, in_a_scan: bool = False) -> Look:
    """Hot spots in a clear body. If it is `in_a_scan`, that shows the body, and ordinary tissue is left out."""
    levels = _levels(stats)
    alone = fitted(np.column_stack([levels, _ALONE]), stats, (0, 1), optical_depth=0.55, up_to=levels[2], lighting=None)
    if not in_a_scan:
        return alone
    levels[1] += 0.3 * (levels[2] - levels[1])
    scale = (stats.sign, 1, 1, 1, alone.transfer.points[:, 4].max() / _ALONE[-1][-1])
    points = np.column_stack([levels, _IN_A_SCAN])[1:] * scale
    return Look(TransferFunction(points, alone.transfer.unit_distance), None)


def maximum(stats: VolumeStatistics) -> Look:
    """A maximum intensity projection, which no tissue can cover from any side."""
    points = np.column_stack([stats.sign * _levels(stats), np.array(_ALONE)[:, :3], [0, 0.4, 0.78, 0.9, 0.97, 1]])
    return Look(TransferFunction(points), None, "maximum")


def _levels(stats: VolumeStatistics) -> Floats:
    """Where tissue begins; then muscle, liver, something hotter than liver, a clear lesion and the hottest spot."""
    highest = stats.peak - stats.background.level
    tissue = min(stats.tissue, 0.6 * highest)
    warmer = np.minimum(tissue * np.array([3, 4.5, 8]), tissue + (highest - tissue) * np.array([0.25, 0.4, 0.7]))
    return stats.background.level + np.array([0.2 * tissue, tissue, *warmer, highest])
