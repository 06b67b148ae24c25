"""Labels as smooth surfaces, without ever interpolating their numbers.

A voxel is a word: its label's index, 0 for the background, above a byte that says how deep in its label it lies. A
point belongs to the label whose voxels around it have the most of that margin, weighted trilinearly. So every voxel's
centre keeps its own label, and between centres the boundary follows the smoothed shape.
"""

from typing import Any, NamedTuple

from plenovol.kernels.blending import Matter, lit_matter
from plenovol.kernels.classify import COLOUR_BITS
from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch_pair, fetch_words
from plenovol.kernels.inputs import MARGIN_BITS, Grid, Medium, RayGeometry
from plenovol.kernels.lanes import (
    HALF,
    ONE,
    TINY,
    TWO,
    ZERO,
    Floats,
    Integers,
    Mask,
    Triple,
    float_from_bits,
    maximum,
    select,
    single,
    to_float,
)
from plenovol.kernels.maths import dot, unpack_colour
from plenovol.kernels.occlusion import occluded
from plenovol.kernels.rays import Ray, cell_at
from plenovol.kernels.sampling import Cell
from plenovol.kernels.shading import shade_point
from plenovol.kernels.voxel_types import on_labels

_MARGIN_MASK = (1 << MARGIN_BITS) - 1
_DEEP = single(_MARGIN_MASK - 0.5)
_SIXTH, _TWO_THIRDS, _THREE_HALVES = single(1 / 6), single(2 / 3), single(1.5)

Quad = tuple[Any, Any, Any, Any]


class Sheet(NamedTuple):
    """Four corners of a cell."""

    labels: Quad
    weights: Quad


class Corners(NamedTuple):
    near: Sheet
    far: Sheet


@device
def _margin(word: Integers) -> Floats:
    return to_float(word & _MARGIN_MASK)


@device
def _sheet(grid: Grid, cell: Cell, offset: int, share: Floats) -> Sheet:
    index, x, y, _ = cell
    a, b = fetch_pair(grid.voxels, index, offset)
    c, d = fetch_pair(grid.voxels, index, offset + grid.row)
    first, second = share - share * y, share * y
    return Sheet(
        (a >> MARGIN_BITS, b >> MARGIN_BITS, c >> MARGIN_BITS, d >> MARGIN_BITS),
        (
            _margin(a) * (first - first * x),
            _margin(b) * (first * x),
            _margin(c) * (second - second * x),
            _margin(d) * (second * x),
        ),
    )


@on_labels
def corners_of(grid: Grid, cell: Cell) -> Corners:
    return Corners(_sheet(grid, cell, 0, ONE - cell[3]), _sheet(grid, cell, grid.sheet, cell[3]))


@device
def _weight_in_sheet(sheet: Sheet, label: Integers) -> Floats:
    labels, weights = sheet
    first = select(labels[0] == label, weights[0], ZERO) + select(labels[1] == label, weights[1], ZERO)
    return first + (select(labels[2] == label, weights[2], ZERO) + select(labels[3] == label, weights[3], ZERO))


@device
def weight_of(corners: Corners, label: Integers) -> Floats:
    return _weight_in_sheet(corners.near, label) + _weight_in_sheet(corners.far, label)


@device
def majority(corners: Corners, label: Integers) -> Floats:
    """The label's weight, less that of all the others. Where it is positive, the point is that label's."""
    near, far = corners.near.weights, corners.far.weights
    whole = (near[0] + near[1]) + (near[2] + near[3]) + ((far[0] + far[1]) + (far[2] + far[3]))
    return TWO * weight_of(corners, label) - whole


@device
def near_surface(corners: Corners, label: Integers) -> Mask:
    return majority(corners, label) < _DEEP


@device
def label_in(corners: Corners) -> Integers:
    best, most = corners.near.labels[0], corners.near.weights[0] * ZERO
    for corner in range(8):
        label = corners.near.labels[corner] if corner < 4 else corners.far.labels[corner - 4]
        weight = weight_of(corners, label)
        best, most = select(weight > most, label, best), maximum(weight, most)
    return best


@device
def crossing(front: Corners, left: Integers, back: Corners, entered: Integers) -> Floats:
    """How far from one sample to the next, as a fraction, a ray passes from the label `left` into `entered`."""
    before = maximum(weight_of(front, left) - weight_of(front, entered), ZERO)
    after = weight_of(back, entered) - weight_of(back, left)
    return before / maximum(before + after, TINY)


@device
def _spline(t: Floats) -> tuple[Quad, Quad]:
    """The weights of a cubic B-spline, and those of its slope."""
    s = ONE - t
    return (
        (
            s * s * s * _SIXTH,
            _TWO_THIRDS + t * t * (HALF * t - ONE),
            _TWO_THIRDS + s * s * (HALF * s - ONE),
            t * t * t * _SIXTH,
        ),
        (ZERO - HALF * s * s, t * (_THREE_HALVES * t - TWO), s * (TWO - _THREE_HALVES * s), HALF * t * t),
    )


@device
def _signed_margin(word: Integers, label: Integers) -> Floats:
    return select(word >> MARGIN_BITS == label, _margin(word), ZERO - _margin(word))


@on_labels
def surface_slope(grid: Grid, cell: Cell, label: Integers) -> Triple:
    """The gradient per voxel of the margins, those of other labels counting as negative, under a cubic B-spline."""
    index, x, y, z = cell
    (x_weights, x_slopes), (y_weights, y_slopes), (z_weights, z_slopes) = _spline(x), _spline(y), _spline(z)
    along_x = along_y = along_z = x * ZERO
    for k in range(4):
        level = x_rise = y_rise = x * ZERO
        for j in range(4):
            offset = (k - 1) * grid.sheet + (j - 1) * grid.row
            first, second = fetch_pair(grid.voxels, index, offset - 1), fetch_pair(grid.voxels, index, offset + 1)
            a, b = _signed_margin(first[0], label), _signed_margin(first[1], label)
            c, d = _signed_margin(second[0], label), _signed_margin(second[1], label)
            value = a * x_weights[0] + b * x_weights[1] + c * x_weights[2] + d * x_weights[3]
            level += value * y_weights[j]
            x_rise += (a * x_slopes[0] + b * x_slopes[1] + c * x_slopes[2] + d * x_slopes[3]) * y_weights[j]
            y_rise += value * y_slopes[j]
        along_x += x_rise * z_weights[k]
        along_y += y_rise * z_weights[k]
        along_z += level * z_slopes[k]
    return along_x, along_y, along_z


@device
def flat_surface(medium: Medium, label: Integers) -> Matter:
    """A label's own opacity and colour. The background's opacity is 0."""
    opacity, colour = fetch_words(medium.tables.entries, label * 2)
    nothing = to_float(label) * ZERO
    return Matter(float_from_bits(opacity), unpack_colour(colour, COLOUR_BITS), (nothing, nothing))


@device
def lit_surface(
    medium: Medium,
    geometry: RayGeometry,
    flat: Matter,
    ray: Ray,
    place: Floats,
    label: Integers,
    side_headings: tuple[Triple, Triple] | None,
) -> Matter:
    rise, nothing = surface_slope(medium.grid, cell_at(medium.grid, ray, place), label), flat.opacity * ZERO
    normal = dot(rise, geometry.right), dot(rise, geometry.down), dot(rise, geometry.forward)
    shade = shade_point(medium.light, normal, (nothing, nothing, nothing), ray.heading, side_headings)
    if medium.occlusion.strength > ZERO:
        shade = occluded(shade, medium.occlusion, geometry, ray, place, normal)
    return lit_matter(flat.opacity, flat.colour, shade)
