"""A layer of labels, or a mask, laid out for the kernels. Nothing here depends on how the labels look."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import Volume
from plenovol.kernels.cpu.label_grid import REACH, labels_in_blocks, smooth_labels
from plenovol.kernels.inputs import BLOCK, MARGIN_BITS, PADDING
from plenovol.rendering.backends.grid import allocate, flat_grid, ranges_of_blocks, runs_of_sheets, x_fastest
from plenovol.support.resources import in_parallel

_BORDER = REACH + 1  # voxels of background around the labels, so that their surfaces close
_DEEPEST = (1 << MARGIN_BITS) - 1
_MOST_THIN = 2_000_000


class LabelGrid:
    """The box around a layer's labels, as the words that `kernels.labels` reads.

    A label's index is its place among `numbers`, from 1. With no `numbers`, all that is not zero has index 1.
    """

    def __init__(self, layer: Volume, numbers: NDArray[np.int64] | None) -> None:
        data, world_from_voxel = x_fastest(layer)
        box = _box_around_labels(data)
        data = data[box]
        shape = tuple(length + 2 * _BORDER for length in data.shape)
        self.world_from_voxel = world_from_voxel.copy()
        self.world_from_voxel[:, 3] = world_from_voxel @ [*(part.start - _BORDER for part in box[::-1]), 1]
        self.voxel_from_world = np.linalg.inv(self.world_from_voxel)
        self.last = np.array(shape[::-1]) - 1

        self.words = allocate(shape, np.uint16 if numbers is None or len(numbers) < 1 << 16 - MARGIN_BITS else np.int32)
        self.words[:] = _DEEPEST
        inner = self.words[tuple(slice(PADDING[0] + _BORDER, -PADDING[1] - _BORDER) for _ in shape)]
        in_parallel(lambda sheets: _fill(inner[sheets], data[sheets], numbers), runs_of_sheets(data))
        self.thin = np.concatenate(in_parallel(self._smooth, range(REACH, len(self.words) - REACH)))

        low, high = ranges_of_blocks(self.words, shape)
        self._blocks_shape = low.shape
        pairs = in_parallel(lambda sheet: self._labels_in(sheet, low[sheet], high[sheet]), range(len(low)))
        self._blocks, self._labels = np.ascontiguousarray(np.concatenate(pairs).T)
        self.kernel_input = flat_grid(self.words, self.last)

    def blocks_with(self, chosen: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Which blocks [z, y, x] touch a label that is `chosen`, by index."""
        blocks = np.zeros(self._blocks_shape, bool)
        blocks.flat[self._blocks[chosen[self._labels]]] = True
        return blocks

    def index_at(self, x: NDArray[Any], y: NDArray[Any], z: NDArray[Any]) -> NDArray[Any]:
        return self.words[z + PADDING[0], y + PADDING[0], x + PADDING[0]] >> MARGIN_BITS

    def _smooth(self, z: int) -> NDArray[np.float32]:
        """Returns the sheet's thin voxels, as rows of x, y, z, index and their label's share around them."""
        room = np.empty((self.words[z].size, 5), np.float32)
        count = smooth_labels(self.words, z, np.empty(self.words.shape[2], np.uint16), room)
        return room[: min(count, _MOST_THIN // len(self.words))].copy()

    def _labels_in(self, sheet: int, low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.int32]:
        room = np.empty((low.size * (BLOCK + 1) ** 3, 2), np.int32)
        return room[: labels_in_blocks(self.words, sheet, low, high, room)].copy()


def _labelled(values: NDArray[Any]) -> NDArray[np.bool_]:
    return (values != 0) & np.isfinite(values) if values.dtype.kind == "f" else values != 0


def _box_around_labels(data: NDArray[Any]) -> tuple[slice, ...]:
    def shadows(sheets: slice) -> tuple[Any, Any]:
        labelled = _labelled(data[sheets])
        return labelled.any(axis=2), labelled.any(axis=(0, 1))

    rows, columns = zip(*in_parallel(shadows, runs_of_sheets(data)), strict=True)
    rows_used = np.concatenate(rows)
    used = map(np.flatnonzero, (rows_used.any(axis=1), rows_used.any(axis=0), np.any(columns, axis=0)))
    return tuple(slice(indices[0], indices[-1] + 1) if len(indices) else slice(0, 1) for indices in used)


def _fill(words: NDArray[Any], data: NDArray[Any], numbers: NDArray[np.int64] | None) -> None:
    """Labels come in long runs, so only the first voxel of each run is looked up."""
    values = data.ravel()
    starts = np.append(0, np.flatnonzero(values[1:] != values[:-1]) + 1)
    indices = _labelled(values[starts]).astype(words.dtype)
    if numbers is not None:
        indices *= (np.searchsorted(numbers, values[starts]) + 1).astype(words.dtype)
    words[:] = np.repeat(indices << MARGIN_BITS | _DEEPEST, np.diff(starts, append=len(values))).reshape(data.shape)
