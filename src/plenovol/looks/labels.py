"""Recognise masks and segmentations, whose values are names rather than amounts."""

import numpy as np

from plenovol.core.volume import Volume
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.uniform import uniform_value
from plenovol.looks.voxel_sample import VoxelSample, quantile

_SCANS = ("CT", "MR", "PT", "NM", "US")


def holds_labels(volume: Volume) -> bool:
    """Whether `volume` is a label map or a binary mask, by what its file says or else by its voxels."""
    if volume.hints.kind == "labels":
        return True
    if volume.colors is not None or volume.hints.color or volume.hints.unit or volume.modality in _SCANS:
        return False
    if uniform_value(volume) is not None:
        return False
    sample = VolumeStatistics(volume, 1)
    return has_flat_patches(sample) if is_numbered(sample) else _is_enlarged_mask(sample)


def is_numbered(sample: VoxelSample) -> bool:
    """Whether `sample` holds whole numbers around a background of 0, as labels do. A phantom in HU lies in -1000."""
    values = sample.sorted_values
    return bool((values == np.rint(values)).all() and (values[0] >= 0 or quantile(sample.border_values, 0.5) == 0))


def _is_enlarged_mask(stats: VolumeStatistics) -> bool:
    """Whether it is a soft mask from 0 to 1 that keeps the terraces of a coarser grid, which labels smooth away."""
    if not np.allclose(stats.volume.value_range, (0, 1), atol=1e-3) or not stats.is_soft_mask:
        return False
    rim = np.abs(stats.values - 0.5) < 0.4
    on_terrace = (np.abs(stats.neighbours[:, :, rim] - stats.values[rim]) < 1e-5).any(axis=(0, 1))
    return bool(on_terrace.sum() > 0.4 * rim.sum())


def has_flat_patches(sample: VoxelSample) -> bool:
    """Whether the values of `sample` come in flat patches, with jumps between them."""
    values = np.unique(sample.sorted_values)
    before, after = sample.neighbours[:, 0], sample.neighbours[:, 1]
    differ = np.array([before != sample.values, after != sample.values]) & ~np.isnan(before + after + sample.values)
    edges = differ.any(axis=(0, 1))
    # An image climbs through a third value at its edges. Labels do so only where three of them meet.
    slopes = (differ.all(axis=0) & (before != after)).any(axis=0)
    if slopes.sum() > 0.3 * edges.sum():
        return False
    if len(values) < 8:
        specks = differ.sum(axis=(0, 1)) >= 5
        return len(values) == 2 or bool(specks.sum() <= max(0.03 * edges.sum(), 20))
    own = np.searchsorted(values, np.broadcast_to(sample.values, differ.shape)[differ])
    other = np.searchsorted(values, np.array([before, after])[differ])
    # A rounded field is flat too, but climbs a level at a time; in an enlarged image, each value meets many others.
    meetings = len(np.unique(own * (len(values) + 1) + other))
    return bool((np.abs(own - other) > 1).mean() > 0.3 and meetings < 16 * len(values))
