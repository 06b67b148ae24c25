"""One value for each cubic block of voxels: the mean of amounts, or the commonest of labels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Voxels = NDArray[Any]

# Measured on real volumes, per run of equal values along a line of voxels. Runs one voxel long: under 0.2 in
# segmentations, and over 0.75 in scans, whose noise and blurred edges change the value at every step.
_MOST_SHORT_RUNS = 0.35
_SURELY_AMOUNTS = 0.7
# Voxels unlike all six neighbours: under 0.003 in segmentations, and over 0.03 even in denoised scans.
_MOST_LONE_VOXELS = 0.015
_ENOUGH_RUNS = 100_000


class LabelEvidence:
    """Decides, from the pieces of a volume, whether it holds labels. `known` overrides the pieces."""

    def __init__(self, known: bool | None = None) -> None:
        self._known = known
        self._runs = self._short_runs = self._lone_voxels = 0

    @property
    def ruled_out(self) -> bool:
        """Once true, this stays true."""
        return self._known is False

    @property
    def says_labels(self) -> bool:
        if self._known is not None:
            return self._known
        return self._short_runs <= _MOST_SHORT_RUNS * self._runs and self._lone_voxels <= _MOST_LONE_VOXELS * self._runs

    def add(self, voxels: Voxels) -> None:
        if self._known is not None:
            return
        if voxels.dtype.kind == "f" and not np.array_equal(voxels, np.rint(voxels)):
            self._known = False
            return
        lone = np.ones_like(voxels[1:-1, 1:-1, 1:-1], bool)
        for axis in range(3):
            lines = np.moveaxis(voxels, axis, 0)
            changes = lines[1:] != lines[:-1]
            short = changes[1:] & changes[:-1]
            self._runs += int(np.count_nonzero(changes[1:]))
            self._short_runs += int(np.count_nonzero(short))
            lone &= np.moveaxis(short[:, 1:-1, 1:-1], 0, axis)
        self._lone_voxels += int(np.count_nonzero(lone))
        if self._runs > _ENOUGH_RUNS and self._short_runs > _SURELY_AMOUNTS * self._runs:
            self._known = False


def block_means(voxels: Voxels, factor: int) -> NDArray[np.float64]:
    """Rounded unless `voxels` are floats. NaN and infinite voxels are left out; a block with no others is NaN."""
    if voxels.dtype.kind == "f" and not (finite := np.isfinite(voxels)).all():
        with np.errstate(invalid="ignore"):
            return _block_sums(np.where(finite, voxels, 0), factor) / _block_sums(finite, factor)
    i, j, k = np.ix_(*(np.minimum(factor, size - np.arange(0, size, factor)) for size in voxels.shape))
    means = _block_sums(voxels, factor) / (i * j * k)
    return means if voxels.dtype.kind == "f" else np.rint(means)


def block_modes(voxels: Voxels, factor: int) -> Voxels:
    """The commonest value of each block. Of several, the highest, so that a label wins a tie with the background."""
    modes = np.empty([-(-size // factor) for size in voxels.shape], voxels.dtype, order="F")
    for i, height, block_i in _even_parts(voxels.shape[0], factor):
        for j, width, block_j in _even_parts(voxels.shape[1], factor):
            for k, depth, block_k in _even_parts(voxels.shape[2], factor):
                place = modes[block_i, block_j, block_k]
                across, down, deep = place.shape
                blocks = voxels[i, j, k].T.reshape(deep, depth, down, width, across, height)
                rows = blocks.transpose(0, 2, 4, 1, 3, 5).reshape(place.size, -1)
                place.T[:] = _row_modes(rows).reshape(deep, down, across)
    return modes


def _even_parts(size: int, factor: int) -> list[tuple[slice, int, slice]]:
    """An axis as its full blocks and its last, partly filled one: their voxels, their length and their numbers."""
    full, rest = divmod(size, factor)
    parts = [(slice(0, size - rest), factor, slice(0, full)), (slice(size - rest, size), rest, slice(full, None))]
    return [part for part, present in zip(parts, (full, rest), strict=True) if present]


def _row_modes(rows: Voxels) -> Voxels:
    modes = rows[:, 0].copy()
    mixed = (rows != rows[:, :1]).any(axis=1)
    ordered = np.sort(rows[mixed], axis=1)[:, ::-1]
    places = np.arange(rows.shape[1], dtype=np.min_scalar_type(rows.shape[1]))
    run_starts = np.zeros(ordered.shape, places.dtype)
    run_starts[:, 1:] = np.where(ordered[:, 1:] != ordered[:, :-1], places[1:], 0)
    end_of_longest = (places - np.maximum.accumulate(run_starts, axis=1)).argmax(axis=1)
    modes[mixed] = ordered[np.arange(len(ordered)), end_of_longest]
    return modes


def _block_sums(voxels: Voxels, factor: int) -> NDArray[np.float64]:
    for axis in (2, 1, 0):
        layers = np.moveaxis(voxels, axis, 0)
        sums = layers[::factor].astype(np.float64)
        for offset in range(1, factor):
            layer = layers[offset::factor]
            sums[: len(layer)] += layer
        voxels = np.moveaxis(sums, 0, axis)
    return voxels
