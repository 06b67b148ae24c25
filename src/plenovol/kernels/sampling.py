"""Trilinear values and gradients."""

from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch_greatest, fetch_mix, fetch_mix_3, fetch_words
from plenovol.kernels.inputs import Grid
from plenovol.kernels.lanes import (
    ONE,
    TINY,
    ZERO,
    Array,
    Floats,
    Integers,
    Triple,
    maximum,
    minimum,
    single,
    to_float,
    truncate,
)
from plenovol.kernels.maths import along, clamp, mix, scaled, unpack_colour
from plenovol.kernels.voxel_types import on_values

Cell = tuple[Integers, Floats, Floats, Floats]  # the index of its first voxel, and a place within it
_PEAK_SHARE = single(0.6)
_TWELFTH = single(1 / 12)


@device
def inside(grid: Grid, point: Triple) -> Triple:
    last = grid.last
    return clamp(point[0], ZERO, last[0]), clamp(point[1], ZERO, last[1]), clamp(point[2], ZERO, last[2])


@device
def locate(grid: Grid, point: Triple) -> Cell:
    """For a point in the volume, or a rounding error outside it. Any other gets a cell that is safe to read."""
    i, j, k = truncate(point[0]), truncate(point[1]), truncate(point[2])
    first = 1 + grid.row + grid.sheet
    index = clamp(i + j * grid.row + k * grid.sheet + first, first, grid.total - 2 * first - 1)
    return index, point[0] - to_float(i), point[1] - to_float(j), point[2] - to_float(k)


@device
def _in_sheet(grid: Grid, cell: Cell, offset: int) -> Floats:
    index, x, y, _ = cell
    return mix(fetch_mix(grid.voxels, index, offset, x), fetch_mix(grid.voxels, index, offset + grid.row, x), y)


@on_values
def value_in(grid: Grid, cell: Cell) -> Floats:
    return mix(_in_sheet(grid, cell, 0), _in_sheet(grid, cell, grid.sheet), cell[3])


@on_values
def value_and_greatest(grid: Grid, cell: Cell) -> tuple[Floats, Floats]:
    """The value, and the greatest of the cell's eight voxels."""
    return value_in(grid, cell), fetch_greatest(grid.voxels, cell[0], (0, grid.row, grid.sheet, grid.row + grid.sheet))


@device
def peak_between(front: Floats, back: Floats, greatest: Floats) -> Floats:
    """About the most that a ray can reach between two values a voxel apart, whose cells hold up to `greatest`.

    The worst case is a lone voxel halfway between them.
    """
    value = maximum(front, back)
    return mix(value, greatest, _PEAK_SHARE)


@device
def sharpened(before: Floats, value: Floats, after: Floats, greatest: Floats) -> Floats:
    """One of three evenly spaced values, moved so that straight lines between them enclose the true area.

    Plain chords cut every peak. It stays between the least of the three and the `greatest` voxel of its cell,
    so no value is invented.
    """
    moved = value + (value + value - before - after) * _TWELFTH
    return clamp(moved, minimum(minimum(before, after), value), greatest)


@device
def _central_difference(before: Floats, first: Floats, second: Floats, after: Floats, t: Floats) -> Floats:
    return mix(second - before, after - first, t)


@device
def _sheet_slopes(grid: Grid, cell: Cell, offset: int) -> Triple:
    """The value, and twice its x and y slopes, in one sheet of voxels."""
    index, x, y, _ = cell
    first_left, first, first_right = fetch_mix_3(grid.voxels, index, offset - 1, x)
    second_left, second, second_right = fetch_mix_3(grid.voxels, index, offset + grid.row - 1, x)
    before = fetch_mix(grid.voxels, index, offset - grid.row, x)
    after = fetch_mix(grid.voxels, index, offset + 2 * grid.row, x)
    slope_x = mix(first_right - first_left, second_right - second_left, y)
    return mix(first, second, y), slope_x, _central_difference(before, first, second, after, y)


@on_values
def differences_in(grid: Grid, cell: Cell) -> Triple:
    """Central differences at the cell's corners, interpolated: twice the gradient per voxel.

    No gradient volume is stored.
    """
    z = cell[3]
    near, near_x, near_y = _sheet_slopes(grid, cell, 0)
    far, far_x, far_y = _sheet_slopes(grid, cell, grid.sheet)
    before, after = _in_sheet(grid, cell, -grid.sheet), _in_sheet(grid, cell, 2 * grid.sheet)
    return mix(near_x, far_x, z), mix(near_y, far_y, z), _central_difference(before, near, far, after, z)


@device
def colour_in(grid: Grid, colours: Array, cell: Cell) -> Triple:
    """The voxels' own colour. A word is a byte each of red, green, blue and weight.

    The weight rises with the value, so that the black around a thing does not darken its edge.
    """
    index, x, y, z = cell
    colour, whole = (x * ZERO, x * ZERO, x * ZERO), x * ZERO
    for row in range(4):
        share = (y if row & 1 else ONE - y) * (z if row & 2 else ONE - z)
        left, right = fetch_words(colours, index + ((row & 1) * grid.row + (row >> 1) * grid.sheet))
        left_weight, right_weight = (
            to_float(left >> 24 & 255) * (share - share * x),
            to_float(right >> 24 & 255) * share * x,
        )
        colour = along(colour, unpack_colour(left & 0xFFFFFF, 8), left_weight)
        colour = along(colour, unpack_colour(right & 0xFFFFFF, 8), right_weight)
        whole += left_weight + right_weight
    return scaled(colour, ONE / maximum(whole, TINY))
