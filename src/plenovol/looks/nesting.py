"""Labels that wrap others, as a body does its organs or an oedema its tumour."""

from collections.abc import Sequence
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import Segmentation
from plenovol.core.volume import Volume
from plenovol.looks.voxel_sample import Floats, beyond, nearest, points_where

_OPACITY = 0.22
_CANDIDATES = 8  # Only a large label can wrap another.
_SIDE = 64


def see_through_wrappers(labels: Segmentation) -> Segmentation:
    """`labels`, with each shown label translucent if it hides another from every side."""
    shown = labels.numbers[labels.opacities > 0]
    if len(shown) < 2:
        return labels
    nesting = _nesting_of(labels.layers)
    wrappers = [number for number in nesting.largest(shown) if np.isin(nesting.wrapped_by(number), shown).any()]
    opacities = {number: min(_OPACITY, labels[labels.find(number)[0]].opacity) for number in wrappers}
    return labels.changed(opacities=opacities) if wrappers else labels


class _Nesting:
    """Which labels lie within which, on a coarse grid. That holds whichever are shown, so voxels are read once."""

    def __init__(self, layers: Sequence[Volume]) -> None:
        self.layer_ids = tuple(map(id, layers))
        grid = _grid(layers)
        sampled = np.nan_to_num([nearest(layer, grid) for layer in layers], posinf=0, neginf=0).astype(np.int64)
        self._numbers, indices, self._sizes = np.unique(sampled, return_inverse=True, return_counts=True)
        self._indices = indices.reshape(sampled.shape)
        self._sizes[self._numbers == 0] = 0
        # A body runs out of the scan at both ends, but what it holds is still hidden.
        self._reaches_face = ~beyond((sampled == 0).all(axis=0))
        self._wrapped: dict[int, NDArray[np.int64]] = {}

    def largest(self, numbers: NDArray[np.int64]) -> list[int]:
        by_size = self._numbers[np.argsort(-self._sizes, kind="stable")]
        return by_size[np.isin(by_size, numbers)][:_CANDIDATES].tolist()

    def wrapped_by(self, number: int) -> NDArray[np.int64]:
        if number not in self._wrapped:
            index, sizes = self._numbers.searchsorted(number), self._sizes
            behind = beyond((self._indices == index).any(axis=0))
            within = (behind.sum(axis=0, dtype=np.uint8) >= 4) & (behind | self._reaches_face).all(axis=0)
            hidden = np.bincount(self._indices[:, within].ravel(), minlength=len(sizes))
            self._wrapped[number] = self._numbers[(hidden > 0.8 * sizes) & (sizes > 0) & (sizes < sizes[index])]
        return self._wrapped[number]


_NESTINGS: WeakKeyDictionary[Volume, _Nesting] = WeakKeyDictionary()  # by the first layer


def _nesting_of(layers: Sequence[Volume]) -> _Nesting:
    nesting = _NESTINGS.get(layers[0])
    if nesting is None or nesting.layer_ids != tuple(map(id, layers)):
        nesting = _NESTINGS[layers[0]] = _Nesting(layers)
    return nesting


def _grid(layers: Sequence[Volume]) -> Floats:
    """RAS points [i, j, k, 3] on the axes of the first layer, over the box of all labels."""
    first = layers[0]
    points = np.vstack([points_where(layer, lambda values: np.abs(values) > 0) for layer in layers])
    points = points if len(points) else first.corners
    voxels = points @ first.voxel_from_world[:3, :3].T + first.voxel_from_world[:3, 3]
    margin = 1 + 0.1 * np.ptp(voxels, axis=0)
    low, high = np.clip([voxels.min(axis=0) - margin, voxels.max(axis=0) + margin], 0, np.subtract(first.data.shape, 1))
    axes = (np.unique(np.linspace(start, end, _SIDE).round()) for start, end in zip(low, high, strict=True))
    return first.to_world(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))
