"""Specks: visible things, such as beads and thin vessels, that are narrow enough to fall between rays."""

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.inputs import BLOCK, FINE_LEVELS, Grid, Tables
from plenovol.kernels.lanes import Array
from plenovol.kernels.simd import WIDTH

# The columns of a list of specks, after their voxel coordinates. Widths are in voxels.
WIDTH_ACROSS, WIDTH_ALONG, CONTRAST, COLUMNS = 3, 4, 5, 6
PIXEL_BITS = (1 << WIDTH) - 1
_LEAST_CONTRAST = 12 / 255
_RISE = 0.15  # a speck's width is taken this far up its contrast


@device
def _fine(tables: Tables, value: float) -> int:
    return int(min(max(value * tables.fine_scale + tables.fine_offset, 1), FINE_LEVELS - 1) + 0.5)


@device
def _level_reaching(appearance: Array, low: int, high: int, target: float) -> int:
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if appearance[middle] < target else (low, middle)
    return high


@device
def _width(voxels: Array, index: int, step: int, edge: float) -> float:
    """How far the values stay above `edge` along one axis, in voxels; endless if that passes a neighbour."""
    value, before, after = float(voxels[index]), float(voxels[index - step]), float(voxels[index + step])
    if max(before, after) >= edge:
        return 1e9
    return (value - edge) * (1 / (value - before) + 1 / (value - after))


@device
def _describe(grid: Grid, tables: Tables, appearance: Array, index: int, speck: Array) -> bool:
    """Fill in the speck's size, if the voxel stands out from its neighbours along at least two axes."""
    voxels, value = grid.voxels, grid.voxels[index]
    x = max(voxels[index - 1], voxels[index + 1])
    y = max(voxels[index - grid.row], voxels[index + grid.row])
    z = max(voxels[index - grid.sheet], voxels[index + grid.sheet])
    around = max(min(x, y), min(max(x, y), z))
    if around >= value:
        return False
    low, high = _fine(tables, around), _fine(tables, value)
    contrast = appearance[high] - appearance[low]
    if contrast < _LEAST_CONTRAST:
        return False
    level = _level_reaching(appearance, low, high, appearance[low] + _RISE * min(contrast, 1))
    edge = (level - 0.5 - tables.fine_offset) / tables.fine_scale
    x, y, z = (
        _width(voxels, index, 1, edge),
        _width(voxels, index, grid.row, edge),
        _width(voxels, index, grid.sheet, edge),
    )
    speck[WIDTH_ACROSS], speck[WIDTH_ALONG] = max(min(x, y), min(max(x, y), z)), max(x, y, z)
    speck[CONTRAST] = min(contrast, 1)
    return True


@device
def _search_block(
    grid: Grid, tables: Tables, appearance: Array, floor: float, block: tuple[int, int, int], specks: Array, count: int
) -> int:
    for z in range(block[0] * BLOCK, min((block[0] + 1) * BLOCK, int(grid.last[2]) + 1)):
        for y in range(block[1] * BLOCK, min((block[1] + 1) * BLOCK, int(grid.last[1]) + 1)):
            for x in range(block[2] * BLOCK, min((block[2] + 1) * BLOCK, int(grid.last[0]) + 1)):
                index = x + 1 + (y + 1) * grid.row + (z + 1) * grid.sheet
                if grid.voxels[index] > floor and _describe(grid, tables, appearance, index, specks[count]):
                    specks[count, 0], specks[count, 1], specks[count, 2] = x, y, z
                    count += 1
    return count


@kernel
def find_specks(
    grid: Grid, tables: Tables, appearance: Array, sheet: int, low: Array, high: Array, specks: Array
) -> int:
    """List the specks in one sheet of blocks, whose values range from `low` to `high`. Returns how many.

    `appearance` rises with the fine level by how much a voxel's look changes, from black to white being 1.
    `specks` has room for every voxel.
    """
    count, faintest = 0, _level_reaching(appearance, 0, FINE_LEVELS - 1, appearance[1] + _LEAST_CONTRAST)
    floor = (faintest - 1 - tables.fine_offset) / tables.fine_scale
    for row in range(low.shape[0]):
        for column in range(low.shape[1]):
            least, greatest = _fine(tables, low[row, column]), _fine(tables, high[row, column])
            if appearance[greatest] - appearance[least] >= _LEAST_CONTRAST:
                count = _search_block(grid, tables, appearance, floor, (sheet, row, column), specks, count)
    return count


@kernel
def mark_specks(specks: Array, reach: float, origin: tuple[int, int], segment_of: Array, marks: Array) -> None:
    """Mark the pixels that each speck may touch. See `sweep.Region` for `marks`.

    The specks' rows are x and y in pixels, depth in strides, rays a pixel, and radius in pixels.
    `reach` is their radius in strides.
    """
    _, rows, columns = marks.shape
    for speck in specks:
        x, y, depth, rays, radius = speck[0] - origin[0] + 0.5, speck[1] - origin[1] + 0.5, speck[2], speck[3], speck[4]
        if y + radius < 0 or y - radius >= SIDE * rows or x + radius < 0 or x - radius >= SIDE * columns:
            continue
        front = segment_of[min(max(int(depth - reach), 0), len(segment_of) - 1)]
        back = segment_of[min(max(int(depth + reach), 0), len(segment_of) - 1)]
        for segment in range(front, back + 1):
            for row in range(max(int(y - radius), 0), min(int(y + radius) + 1, SIDE * rows)):
                for column in range(max(int(x - radius), 0), min(int(x + radius) + 1, SIDE * columns)):
                    mark = marks[segment, row >> 2, column >> 2]
                    pixels = mark & PIXEL_BITS | 1 << (row & 3) * SIDE + (column & 3)
                    marks[segment, row >> 2, column >> 2] = max(mark >> WIDTH, int(rays)) << WIDTH | pixels
