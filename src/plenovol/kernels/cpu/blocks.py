"""Summaries of blocks of cells, for skipping empty space."""

from plenovol.kernels.compile import kernel
from plenovol.kernels.inputs import BLOCK, PADDING
from plenovol.kernels.lanes import Array


@kernel
def block_ranges(padded: Array, sheet: int, low: Array, high: Array, row_low: Array, row_high: Array) -> None:
    """The least and greatest voxel that the cells of each block in one sheet of blocks touch."""
    start = PADDING[0]
    depth, height, width = padded.shape
    for row in range(low.shape[1]):
        first_z, first_y = start + sheet * BLOCK, start + row * BLOCK
        for x in range(width):
            row_low[x] = row_high[x] = padded[first_z, first_y, x]
        for z in range(first_z, min(first_z + BLOCK + 1, depth)):
            for y in range(first_y, min(first_y + BLOCK + 1, height)):
                for x in range(width):
                    row_low[x] = min(row_low[x], padded[z, y, x])
                    row_high[x] = max(row_high[x], padded[z, y, x])
        for column in range(low.shape[2]):
            first_x = start + column * BLOCK
            least, greatest = row_low[first_x], row_high[first_x]
            for x in range(first_x + 1, min(first_x + BLOCK + 1, width)):
                least, greatest = min(least, row_low[x]), max(greatest, row_high[x])
            low[sheet, row, column], high[sheet, row, column] = least, greatest


@kernel
def chessboard_distance(distance: Array, nearest: Array) -> None:
    """Lower each entry to one more than its least neighbour, in two raster scans. The border is not changed.

    SciPy has this transform, but importing it takes longer than a render.
    """
    depth, height, width = distance.shape
    for way in (1, -1):
        for z in range(1, depth - 1) if way > 0 else range(depth - 2, 0, -1):
            for y in range(1, height - 1) if way > 0 else range(height - 2, 0, -1):
                for x in range(width):
                    earlier = min(distance[z - way, y - 1, x], distance[z - way, y, x])
                    nearest[x] = min(earlier, distance[z - way, y + 1, x], distance[z, y - way, x])
                previous = 255
                for x in range(1, width - 1) if way > 0 else range(width - 2, 0, -1):
                    least = min(nearest[x - 1], nearest[x], nearest[x + 1], previous)
                    previous = min(distance[z, y, x], least + 1)
                    distance[z, y, x] = previous
