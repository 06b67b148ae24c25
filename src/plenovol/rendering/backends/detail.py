"""A transfer function with fine detail, as the nodes that `kernels.detail` reads."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

_CELLS = 1 << 16  # are shared among the pieces between the function's points
_CELLS_PER_PIECE = 8, 1024


def node_values(knots: NDArray[np.float64]) -> NDArray[np.float32]:
    """Between rising `knots`. Cells narrow towards each, since a region of one value is likeliest to sit on it."""
    count = np.clip(_CELLS // len(knots), *_CELLS_PER_PIECE)
    even = np.arange(count) / count
    crowded = even**2 / (even**2 + (1 - even) ** 2)
    return np.unique(np.append(knots[:-1, None] + np.outer(np.diff(knots), crowded), knots[-1]).astype(np.float32))


def summed_nodes(values: NDArray[np.float32], look: Callable[[NDArray[Any]], tuple[Any, Any]]) -> NDArray[np.int32]:
    """`look` gives the optical depth and the colour at some values."""
    widths = np.diff(values.astype(float))
    optical_depth, colour = look(values[:-1] + widths / 2)
    nodes = np.zeros((len(values), 5, 2), np.float32)
    nodes[:, 0, 0], nodes[:-1, 0, 1] = values, widths
    for column, factor in enumerate([1, *colour.T], 1):
        sums = np.cumsum(widths * optical_depth * factor)
        nodes[1:, column, 0] = sums
        nodes[1:, column, 1] = sums - nodes[1:, column, 0]
    return nodes.view(np.int32).ravel()


def nodes_around(values: NDArray[np.float32], levels: NDArray[np.float64]) -> NDArray[np.int32]:
    """For each of the evenly spaced `levels`, two nodes that enclose every value that may round to it."""
    gap = levels[1] - levels[0]
    low = np.clip(np.searchsorted(values, levels - gap) - 1, 0, len(values) - 2)
    high = np.clip(np.searchsorted(values, levels + gap, "right"), low + 1, len(values) - 1)
    return np.column_stack([low, high]).astype(np.int32).ravel()
