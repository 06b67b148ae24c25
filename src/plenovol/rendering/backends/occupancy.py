"""Where a grid has something to see, block by block."""

from itertools import product

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.cpu.blocks import chessboard_distance
from plenovol.kernels.inputs import BLOCK


class Occupancy:
    """For the `visible` blocks [z, y, x], of which there is at least one, in a grid whose last voxel is `last`."""

    def __init__(self, visible: NDArray[np.bool_], last: NDArray[np.int64]) -> None:
        distance = np.pad(np.where(visible, np.uint8(0), np.uint8(255)), 1, constant_values=255)
        chessboard_distance(distance, np.empty_like(distance[0, 0]))
        self.clearance: NDArray[np.uint8] = np.ascontiguousarray(distance[1:-1, 1:-1, 1:-1])

        # Steps are cut at this box, so it clears the visible cells by more than a step.
        used = [np.flatnonzero(visible.any(axis=others)) for others in ((0, 1), (0, 2), (1, 2))]
        self.low = np.maximum([blocks[0] * BLOCK - 2 for blocks in used], 0)
        self.high = np.minimum([(blocks[-1] + 1) * BLOCK + 2 for blocks in used], last)

    @property
    def corners(self) -> NDArray[np.float64]:
        """Of that box, as rows of x, y, z and 1."""
        return np.array([(*corner, 1) for corner in product(*zip(self.low, self.high, strict=True))], float)
