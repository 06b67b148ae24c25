"""Masks and segmentations, whose values are names rather than amounts."""

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.looks.curves import evaluate
from plenovol.looks.styles import LIGHT
from plenovol.looks.voxel_sample import Floats, VoxelSample, quantile, slowest_axis

_MOST = 4096
_COLORS = np.array(
    [
        [0.0, 0.93, 0.78, 0.62],
        [0.2, 0.92, 0.32, 0.25],
        [0.4, 0.98, 0.78, 0.20],
        [0.6, 0.35, 0.80, 0.40],
        [0.8, 0.25, 0.62, 0.98],
        [1.0, 0.76, 0.52, 0.95],
    ]
)


def holds_labels(volume: Volume) -> bool:
    """Whether `volume` is a label map or a binary mask, by what its file says or else by its voxels."""
    if volume.hints.kind or volume.colors is not None:
        return volume.hints.kind == "labels"
    sample = VoxelSample(volume, 1)
    values = np.unique(sample.sorted_values)
    if (values != np.rint(values)).any() or (values[0] < 0 and quantile(sample.border_values, 0.5) != 0):
        return False
    before, after = sample._neighbours[:, 0], sample._neighbours[:, 1]
    edges = (before != sample.values) | (after != sample.values)
    slopes = (before != sample.values) & (after != sample.values) & (before != after)
    return bool(slopes.sum() <= 0.15 * edges.sum()) and find_labels(sample) is not None


def find_labels(sample: VoxelSample) -> Floats | None:
    """The background and the labels, if the values of `sample` come in flat patches with jumps between them."""
    values = np.unique(sample.sorted_values)
    if not 2 < len(values) <= _MOST:
        return values if len(values) == 2 else None
    rarer = (sample.values > values[0]) & (sample.values != quantile(sample.sorted_values, 0.5))
    if sample.flat[rarer].mean() < 0.5:
        return None
    # A smooth field that was rounded has flat patches too, but climbs one level at a time.
    jumps = sample.second_differences.max(axis=0) / np.diff(values).min()
    return values if len(values) < 8 or (jumps > 2.5).sum() > 0.2 * (jumps > 0.5).sum() else None


def are_whole_steps(values: Floats) -> bool:
    """Whether `values` are multiples of one step apart: true of labels, but not of a noiseless phantom in HU."""
    steps = np.diff(values) / np.diff(values).min()
    return bool(np.allclose(steps, np.rint(steps), atol=0.01))


def label_look(sample: VoxelSample, sampled: Floats) -> Look:
    """A colour for each label. The largest is translucent if it encloses the others, as a body does.

    `sampled` is what `find_labels` found in `sample`.
    """
    values = _with_small_labels(sample, sampled)
    colors = evaluate(_COLORS, np.interp(values[1:], sampled[1:], np.linspace(0, 1, len(sampled) - 1)))
    voxel = float(sample.volume.spacing.mean())
    opacity = np.full(len(values) - 1, 0.8)
    largest = np.argmax(np.diff(np.searchsorted(sample.sorted_values, values, "right")))
    largest_label = sample.values == values[largest + 1]
    inside = np.median(sample.depth_within(largest_label)[:, (sample.values > values[0]) & ~largest_label], axis=0) > 0
    if inside.sum() > 0.5 * len(inside):
        opacity[largest] = 1 - np.exp(-voxel / sample.thickness(largest_label))

    # Interpolation passes through every lower label at a border, so each is opaque only near its own value.
    gaps = np.diff(values)
    reach = np.minimum(gaps, np.append(gaps[1:], np.inf)) * (0.5 if len(sampled) == 2 else 0.2)
    points = np.stack(
        [np.column_stack([values[1:] + side * reach, colors, opacity * (side == 0)]) for side in (-1, 0, 1)],
        axis=1,
    ).reshape(-1, 5)[:-1]
    return Look(TransferFunction(points * (sample.sign, 1, 1, 1, 1), voxel), LIGHT)


def _with_small_labels(sample: VoxelSample, sampled: Floats) -> Floats:
    """Add the labels that fell between the samples. Any above the highest take its colour as they are."""
    values = sampled
    for plane in np.moveaxis(sample.volume.data, slowest_axis(sample.volume), 0):
        run = plane.ravel("K")
        found = np.unique(np.append(run[1:][run[1:] != run[:-1]], run[0])).astype(float) * sample.sign
        values = np.union1d(values, found[(found > sampled[0]) & (found < sampled[-1])])
        if len(values) > _MOST:
            return sampled
    return values
