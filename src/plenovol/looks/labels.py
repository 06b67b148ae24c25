"""Recognise masks and segmentations, whose values are names rather than amounts."""

import numpy as np

from plenovol.core.volume import Volume
from plenovol.looks.voxel_sample import VoxelSample, quantile

_SCANS = ("CT", "MR", "PT", "NM", "US")


def holds_labels(volume: Volume) -> bool:
    """Whether `volume` is a label map or a binary mask, by what its file says or else by its voxels."""
    if volume.hints.kind == "labels":
        return True
    if volume.colors is not None or volume.hints.color or volume.hints.unit or volume.modality in _SCANS:
        return False
    sample = VoxelSample(volume, 1)
    values = np.unique(sample.sorted_values)
    # Labels are whole numbers around a background of 0; a phantom in HU lies in air of -1000.
    numbered = (values == np.rint(values)).all() and (values[0] >= 0 or quantile(sample.border_values, 0.5) == 0)
    return bool(numbered) and has_flat_patches(sample)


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
