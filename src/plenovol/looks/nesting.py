"""Labels that wrap others, as a body does its organs or an oedema its tumour."""

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import Segmentation
from plenovol.looks.voxel_sample import Floats, beyond, nearest, points_where

_OPACITY = 0.22
_CANDIDATES = 8  # Only a large label can wrap another.
_SIDE = 40


def see_through_wrappers(labels: Segmentation) -> Segmentation:
    """`labels`, with each shown label translucent if it hides another from every side."""
    shown = labels.numbers[labels.opacities > 0]
    if len(shown) < 2 or (grid := _grid(labels, shown)) is None:
        return labels
    layers = np.array([nearest(layer, grid) for layer in labels.layers])
    layers = np.where(np.isin(layers, shown), np.searchsorted(shown, layers) + 1, 0)
    sizes = np.bincount(layers.ravel(), minlength=len(shown) + 1) * (np.arange(len(shown) + 1) > 0)
    # A body runs out of the scan at both ends, but what it holds is still hidden.
    reaches_face = ~beyond((layers == 0).all(axis=0))
    wrappers = []
    for index in np.argsort(-sizes)[: min(_CANDIDATES, np.count_nonzero(sizes))]:
        behind = beyond((layers == index).any(axis=0))
        wrapped = (behind.sum(axis=0) >= 4) & (behind | reaches_face).all(axis=0)
        hidden = np.bincount(layers[:, wrapped].ravel(), minlength=len(sizes))
        if ((hidden > 0.8 * sizes) & (sizes > 0) & (sizes < sizes[index])).any():
            wrappers.append(int(shown[index - 1]))
    opacities = {number: min(_OPACITY, labels[labels.find(number)[0]].opacity) for number in wrappers}
    return labels.changed(opacities=opacities) if wrappers else labels


def _grid(labels: Segmentation, shown: NDArray[np.int64]) -> Floats | None:
    """RAS points [i, j, k, 3] on the axes of the first layer, over the box of the `shown` labels."""
    first = labels.layers[0]
    points = np.vstack([points_where(layer, lambda values: np.isin(values, shown)) for layer in labels.layers])
    if not len(points):
        return None
    voxels = points @ first.voxel_from_world[:3, :3].T + first.voxel_from_world[:3, 3]
    margin = 1 + 0.1 * np.ptp(voxels, axis=0)
    low, high = np.clip([voxels.min(axis=0) - margin, voxels.max(axis=0) + margin], 0, np.subtract(first.data.shape, 1))
    axes = (np.unique(np.linspace(start, end, _SIDE).round()) for start, end in zip(low, high, strict=True))
    return first.to_world(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
