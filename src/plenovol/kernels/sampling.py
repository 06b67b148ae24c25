"""Trilinear values and gradients."""

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import Grid
from plenovol.kernels.lanes import (
    HALF,
    TWO,
    ZERO,
    Floats,
    Integers,
    Triple,
    fetch_2,
    fetch_4,
    maximum,
    minimum,
    select,
    single,
    to_float,
    truncate,
)
from plenovol.kernels.maths import clamp, mix

Cell = tuple[Integers, Floats, Floats, Floats]  # the index of its first voxel, and a place within it
Reading = tuple[Floats, Floats, Floats]  # a value, and the least and greatest voxel of its cell
_TWELFTH = single(1 / 12)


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
def _in_sheet(grid: Grid, index: Integers, offset: int, x: Floats, y: Floats) -> Reading:
    a0, a1 = fetch_2(grid.voxels, index, offset)
    b0, b1 = fetch_2(grid.voxels, index, offset + grid.row)
    least, greatest = minimum(minimum(a0, a1), minimum(b0, b1)), maximum(maximum(a0, a1), maximum(b0, b1))
    return mix(mix(a0, a1, x), mix(b0, b1, x), y), least, greatest


@device
def read(grid: Grid, cell: Cell) -> Reading:
    index, x, y, z = cell
    near, far = _in_sheet(grid, index, 0, x, y), _in_sheet(grid, index, grid.sheet, x, y)
    return mix(near[0], far[0], z), minimum(near[1], far[1]), maximum(near[2], far[2])


@device
def sharpened(before: Floats, reading: Reading, after: Floats, span: Floats) -> Floats:
    """A value, moved so that straight lines to its neighbours, `span` planes apart, enclose the true area.

    Plain chords cut every peak. It stays within its cell's voxels, so no value is invented.
    """
    value, least, greatest = reading
    moved = clamp(value + (value + value - before - after) * _TWELFTH, least, greatest)
    return select(span >= TWO, moved, value)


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
