"""Growing, shrinking and labelling masks within their last two axes. Importing SciPy would cost more than these do."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.kernels.compile import kernel

Mask = NDArray[np.bool_]


def dilated(mask: Mask, radii: ArrayLike) -> Mask:
    """`mask`, grown by an octagon with `radii` in rows and in columns, or one radius for both."""
    rows, columns = np.broadcast_to(radii, 2).tolist()
    for step in range(max(rows, columns)):
        grown = mask.copy()
        if step < rows:
            grown[..., 1:, :] |= mask[..., :-1, :]
            grown[..., :-1, :] |= mask[..., 1:, :]
        if step < columns:
            source = mask if step % 2 else grown.copy()  # a cross and a square, by turns
            grown[..., 1:] |= source[..., :-1]
            grown[..., :-1] |= source[..., 1:]
        mask = grown
    return mask


def opened(mask: Mask, radii: ArrayLike) -> Mask:
    """The parts of `mask` in which the octagon of `radii` fits. What the edge cuts off is taken to go on beyond it."""
    return dilated(~dilated(~mask, radii), radii)


def labelled(mask: Mask) -> tuple[NDArray[np.int32], int]:
    """A number from 1 for each piece of each slice of `mask` [slice, row, column], and one more than the highest.

    Cells that meet only at a corner are apart.
    """
    labels = np.zeros(mask.shape, np.int32)
    count = _label(
        np.ascontiguousarray(mask), labels, np.empty(mask.size // 2 + len(mask) * mask.shape[1] + 1, np.int32)
    )
    return labels, count


def spread(seeds: Mask, through: Mask, steps: int) -> Mask:
    """`seeds` [row, column], and the cells of `through` that can be reached from them in so many `steps`."""
    reached = seeds.copy()
    _spread(reached, np.ascontiguousarray(through), steps, np.empty(seeds.size, np.int32))
    return reached


@kernel
def _label(mask: Any, labels: Any, parents: Any) -> int:
    """Each run along a row gets a label, and joins those above it in a forest whose roots are the lowest labels."""
    slices, rows, columns = mask.shape
    runs = parents[0] = 0
    for index in range(slices):
        for row in range(rows):
            previous = joined = 0
            for column in range(columns):
                if not mask[index, row, column]:
                    previous = joined = 0
                    continue
                if not previous:
                    previous = runs = runs + 1
                    parents[runs] = runs
                labels[index, row, column] = runs
                above = labels[index, row - 1, column] if row else 0
                if above != 0 and above != joined:
                    joined, first, second = above, above, runs
                    while parents[first] != first:
                        first = parents[first]
                    while parents[second] != second:
                        second = parents[second]
                    parents[first] = parents[second] = parents[above] = parents[runs] = min(first, second)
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
