"""Growing, shrinking and labelling masks within their last two axes. Importing SciPy would cost more than these do."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.kernels.compile import kernel

Mask = NDArray[np.bool_]
Places = NDArray[np.intp]  # [slice row column, place]


def dilated(mask: Mask, radii: ArrayLike) -> Mask:
    """`mask`, grown by an octagon with `radii` in rows and in columns, or one radius for both."""
    rows, columns = (np.zeros(2, int) + radii).tolist()
    for step in range(max(rows, columns)):
        grown = mask.copy()
        if step < rows:
            grown[..., 1:, :] |= mask[..., :-1, :]
            grown[..., :-1, :] |= mask[..., 1:, :]
        if step < columns:
            _add_sideways(grown, mask if step % 2 else grown.copy())  # a cross and a square, by turns
        mask = grown
    return mask


def _add_sideways(grown: Mask, source: Mask) -> None:
    """Add `source`, moved a column each way, to `grown`. One long line is far quicker to move than many rows are."""
    line, moved = grown.reshape(-1), source.reshape(-1)
    for into, out_of, end in ((np.s_[1:], np.s_[:-1], 0), (np.s_[:-1], np.s_[1:], -1)):
        unwrapped = grown[..., end].copy()
        line[into] |= moved[out_of]
        grown[..., end] = unwrapped


def opened(mask: Mask, radii: ArrayLike) -> Mask:
    """The parts of `mask` in which the octagon of `radii` fits. What the edge cuts off is taken to go on beyond it."""
    return dilated(~dilated(~mask, radii), radii)


def places_of(mask: Mask) -> Places:
    """The cells of `mask`. This is several times quicker than `np.nonzero`."""
    return np.array(np.unravel_index(np.flatnonzero(mask), mask.shape))


def labelled(mask: Mask, *, corners: bool = True) -> tuple[NDArray[np.int32], int]:
    """A number from 1 for each piece of each slice of `mask` [slice, row, column], and one more than the highest.

    Cells that meet only at a corner are one piece if `corners`.
    """
    labels, most_runs = np.zeros(mask.shape, np.int32), mask[..., ::2].size
    return labels, _label(np.ascontiguousarray(mask), int(corners), labels, np.empty(most_runs + 1, np.int32))


class Pieces:
    """The connected pieces, within each slice, of some `places` in a `shape`. With `bridge`, small gaps are crossed.

    Each method gives a value for every one of the places: that of its piece.
    """

    def __init__(self, places: Places, shape: tuple[int, ...], *, bridge: bool = False) -> None:
        mask = np.zeros(shape, bool)
        mask[*places] = True
        labels, self._count = labelled(dilated(mask, int(bridge)))
        self.places, self._labels = places, labels[*places]

    def share(self, mask: Mask) -> NDArray[np.float64]:
        """The share of the piece that is in `mask`, which has the whole shape or a value for each place."""
        holds = mask if mask.ndim == 1 else mask[*self.places]
        return np.bincount(self._labels, holds)[self._labels] / np.bincount(self._labels)[self._labels]

    def widths(self, cell: NDArray[np.float64]) -> NDArray[np.float64]:
        """The diagonal of the box round the piece, where a cell has the sides `cell`."""
        sides = []
        for places, length in zip(self.places[1:], cell, strict=True):
            low, high = np.full(self._count, np.iinfo(np.intp).max), np.zeros(self._count, np.intp)
            np.minimum.at(low, self._labels, places)
            np.maximum.at(high, self._labels, places)
            sides.append(length * (high - low)[self._labels])
        return np.hypot(*sides)


def spread(seeds: Mask, through: Mask, steps: int) -> Mask:
    """`seeds`, and the cells of `through` that can be reached from them in so many `steps` within their slice."""
    reached, queue = seeds.copy(), np.empty(seeds[0].size, np.int32)
    for plane, way in zip(reached, np.ascontiguousarray(through), strict=True):
        _spread(plane, way, steps, queue)
    return reached


@kernel
def _label(mask: Any, corners: int, labels: Any, parents: Any) -> int:
    """Each run along a row gets a label, and joins those above it in a forest whose roots are the lowest labels."""
    slices, rows, columns = mask.shape
    runs = parents[0] = 0
    for index in range(slices):
        for row in range(rows):
            column = 0
            while column < columns:
                start = column
                while column < columns and mask[index, row, column]:
                    labels[index, row, column] = runs + 1
                    column += 1
                if column > start:
                    joined, runs = 0, runs + 1
                    parents[runs] = runs
                    for x in range(max(start - corners, 0), min(column + corners, columns) if row else 0):
                        above = labels[index, row - 1, x]
                        if above != 0 and above != joined:
                            joined, first, second = above, above, runs
                            while parents[first] != first:
                                first = parents[first]
                            while parents[second] != second:
                                second = parents[second]
                            parents[first] = parents[second] = parents[above] = parents[runs] = min(first, second)
                column += 1
    count = 1
    for run in range(1, runs + 1):
        if parents[run] == run:
            parents[run], count = count, count + 1
        else:
            parents[run] = parents[parents[run]]
    for index in range(slices):
        for row in range(rows):
            for column in range(columns):
                labels[index, row, column] = parents[labels[index, row, column]]
    return count


@kernel
def _spread(reached: Any, through: Any, steps: int, queue: Any) -> None:
    rows, columns = reached.shape
    end = 0
    for row in range(rows):
        for column in range(columns):
            if through[row, column] and not reached[row, column]:
                above, below = reached[max(row - 1, 0), column], reached[min(row + 1, rows - 1), column]
                if above | below | reached[row, max(column - 1, 0)] | reached[row, min(column + 1, columns - 1)]:
                    queue[end], end = row * columns + column, end + 1
    for place in range(end):
        reached[queue[place] // columns, queue[place] % columns] = True
    start = 0
    for _ in range(steps - 1):
        front, start = range(start, end), end
        for place in front:
            row, column = divmod(queue[place], columns)
            for y, x in ((row - 1, column + 0), (row + 1, column + 0), (row + 0, column - 1), (row + 0, column + 1)):
                if 0 <= y < rows and 0 <= x < columns and through[y, x] and not reached[y, x]:
                    reached[y, x] = True
                    queue[end], end = y * columns + x, end + 1
