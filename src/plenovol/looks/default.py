"""The look for a volume when none is asked for."""

from collections.abc import Callable

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.volume import Volume
from plenovol.looks import styles
from plenovol.looks.hounsfield import calibrate
from plenovol.looks.labels import are_whole_steps, find_labels, label_look
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.voxel_sample import quantile


def default_look(volume: Volume) -> Look:
    """A look chosen from the voxels of `volume`, so that one scan looks the same in any format, units or axis order."""
    stats = VolumeStatistics(volume)
    calibration, labels = calibrate(stats), find_labels(stats)
    if labels is not None and (calibration is None or are_whole_steps(labels)):
        return label_look(stats, labels)
    if calibration:
        return styles.ct("ct", stats, calibration)
    if _is_dark_on_bright(stats):
        stats = VolumeStatistics(volume, -stats.sign)
    return _style(stats)(stats)


def _style(stats: VolumeStatistics) -> Callable[[VolumeStatistics], Look]:
    width = stats.top - stats.floor
    mostly_faint = stats.median < stats.floor + 0.4 * width
    roughness = stats.second_differences.max(axis=0)[stats.visible].mean() / width
    filled = stats.compactness > 0.33 and quantile(stats.core_values, 0.1) > stats.floor

    if _is_signed(stats):
        return styles.signed
    if stats.volume.modality in ("PT", "NM") or (mostly_faint and roughness < 0.03):
        return styles.glow
    if filled and stats.has_bright_shell:
        return styles.interior
    if stats.has_inclusions:
        return styles.glass
    if mostly_faint and roughness < 0.1:
        return styles.glow
    if filled:
        return styles.interior
    if mostly_faint and stats.compactness < 0.2:
        return styles.vessels
    return styles.surface


def _is_dark_on_bright(stats: VolumeStatistics) -> bool:
    """As in bright-field and electron microscopy, or a level set that is negative inside."""
    low, high = stats.sorted_values[0], quantile(stats.sorted_values, 0.999)
    return high - quantile(stats.border_values, 0.1) < 0.3 * (high - low)


def _is_signed(stats: VolumeStatistics) -> bool:
    """Whether the content reaches as far below its surroundings as above, like an orbital's lobes."""
    middle = quantile(stats.border_values, 0.5)
    reaches = middle - quantile(stats.sorted_values, 0.001), quantile(stats.sorted_values, 0.999) - middle
    border_range = np.ptp([quantile(stats.border_values, 0.05), quantile(stats.border_values, 0.95)])
    return bool(min(reaches) > 0.5 * max(reaches) and border_range < 0.4 * min(reaches))
