"""Trilinear values and gradients."""

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import Grid
from plenovol.kernels.lanes import HALF, ZERO, Floats, Integers, Triple, fetch_2, fetch_4, to_float, truncate
from plenovol.kernels.maths import clamp, mix

Cell = tuple[Integers, Floats, Floats, Floats]  # the index of its first voxel, and a place within it


@device
def inside(grid: Grid, point: Triple) -> Triple:
    last = grid.last
    return clamp(point[0], ZERO, last[0]), clamp(point[1], ZERO, last[1]), clamp(point[2], ZERO, last[2])


@device
def locate(grid: Grid, point: Triple) -> Cell:
    x, y, z = inside(grid, point)
    i, j, k = truncate(x), truncate(y), truncate(z)
    index = i + j * grid.row + k * grid.sheet + (1 + grid.row + grid.sheet)
    return index, x - to_float(i), y - to_float(j), z - to_float(k)


@device
def _along_x(grid: Grid, index: Integers, offset: int, x: Floats) -> Floats:
    left, right = fetch_2(grid.voxels, index, offset)
    return mix(left, right, x)


@device
def _central_difference(before: Floats, first: Floats, second: Floats, after: Floats, t: Floats) -> Floats:
    return mix(second - before, after - first, t)


@device
def value_in(grid: Grid, cell: Cell) -> Floats:
    index, x, y, z = cell
    near = mix(_along_x(grid, index, 0, x), _along_x(grid, index, grid.row, x), y)
    far = mix(_along_x(grid, index, grid.sheet, x), _along_x(grid, index, grid.sheet + grid.row, x), y)
    return mix(near, far, z)


@device
def _sheet_slopes(grid: Grid, index: Integers, offset: int, x: Floats, y: Floats) -> Triple:
    """The value, and twice its x and y slopes, in one sheet of voxels."""
    a0, a1, a2, a3 = fetch_4(grid.voxels, index, offset - 1)
    b0, b1, b2, b3 = fetch_4(grid.voxels, index, offset + grid.row - 1)
    first, second = mix(a1, a2, x), mix(b1, b2, x)
    before, after = (
        _along_x(grid, index, offset - grid.row, x),
        _along_x(grid, index, offset + 2 * grid.row, x),
    )
    slope_x = mix(_central_difference(a0, a1, a2, a3, x), _central_difference(b0, b1, b2, b3, x), y)
    return mix(first, second, y), slope_x, _central_difference(before, first, second, after, y)


@device
def gradient_in(grid: Grid, cell: Cell) -> Triple:
    """Central differences at the cell's corners, interpolated, per voxel. No gradient volume is stored."""
    index, x, y, z = cell
    near, near_x, near_y = _sheet_slopes(grid, index, 0, x, y)
    far, far_x, far_y = _sheet_slopes(grid, index, grid.sheet, x, y)
    below, above = -grid.sheet, 2 * grid.sheet
    before = mix(_along_x(grid, index, below, x), _along_x(grid, index, below + grid.row, x), y)
    after = mix(_along_x(grid, index, above, x), _along_x(grid, index, above + grid.row, x), y)
    slope_z = _central_difference(before, near, far, after, z)
    return mix(near_x, far_x, z) * HALF, mix(near_y, far_y, z) * HALF, slope_z * HALF
