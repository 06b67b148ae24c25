"""Rays, and their walk through the parts of a volume that can be seen."""

from typing import NamedTuple

from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch
from plenovol.kernels.inputs import BLOCK, BLOCK_SHIFT, Grid, Medium, RayGeometry, Space
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ONE,
    TINY,
    ZERO,
    Floats,
    Integers,
    Mask,
    Triple,
    highest,
    lowest,
    maximum,
    minimum,
    select,
    single,
    sqrt,
    to_float,
    truncate,
)
from plenovol.kernels.maths import along, clamp, dot, scaled
from plenovol.kernels.sampling import Cell, inside, locate

NEVER = single(1 << 23)  # a plane beyond every volume
STRIDE = single(2)  # planes that rays advance at a time
_BLOCK = single(BLOCK)


class Ray(NamedTuple):
    origin: Triple  # the voxel coordinates on plane 0
    step: Triple  # voxels per plane
    heading: Triple  # unit direction in the camera's axes
    length: Floats  # nominal steps per plane
    enter: Floats  # the planes between which nothing clips it
    leave: Floats


@device
def between(ray: Ray, enter: Floats, leave: Floats) -> Ray:
    return Ray(ray.origin, ray.step, ray.heading, ray.length, enter, leave)


@device
def _unless_empty(ray: Ray, enter: Floats, leave: Floats) -> Ray:
    return between(ray, select(enter < leave, enter, NEVER), select(enter < leave, leave, ZERO))


@device
def narrowed(ray: Ray, enter: Floats, leave: Floats) -> Ray:
    return _unless_empty(ray, maximum(ray.enter, enter), minimum(ray.leave, leave))


@device
def clipped(space: Space, ray: Ray) -> Ray:
    enter, leave, planes = ray.enter, ray.leave, space.half_spaces
    for row in range(len(planes)):
        normal = planes[row, 0], planes[row, 1], planes[row, 2]
        height, climb = dot(ray.origin, normal) + planes[row, 3], dot(ray.step, normal)
        rising = climb >= ZERO
        crossing = (ZERO - height) / (climb + select(rising, TINY, -TINY))
        enter = select(rising, maximum(crossing, enter), enter)
        leave = select(rising, leave, minimum(crossing, leave))
    return _unless_empty(ray, enter, leave)


@device
def unclipped_ray(geometry: RayGeometry, eye: tuple[float, float], x: Floats, y: Floats) -> Ray:
    """The ray through pixel (x, y) of the view whose eye is `eye` mm right of and below the camera."""
    slope_x = (x - geometry.centre[0]) * geometry.pitch[0] - eye[0] * geometry.convergence
    slope_y = (y - geometry.centre[1]) * geometry.pitch[1] - eye[1] * geometry.convergence
    origin = along(geometry.anchor, geometry.right, eye[0] + slope_x * geometry.near)
    origin = along(origin, geometry.down, eye[1] + slope_y * geometry.near)
    step = scaled(along(along(geometry.forward, geometry.right, slope_x), geometry.down, slope_y), geometry.step)
    secant = sqrt(slope_x * slope_x + slope_y * slope_y + ONE)
    cosine, start = ONE / secant, secant * ZERO
    return Ray(
        origin, step, (slope_x * cosine, slope_y * cosine, cosine), secant * geometry.stretch, start, start + NEVER
    )


@device
def make_ray(space: Space, geometry: RayGeometry, eye: tuple[float, float], x: Floats, y: Floats) -> Ray:
    return clipped(space, unclipped_ray(geometry, eye, x, y))


@device
def staggered_ray(space: Space, ray: Ray, delay: Floats) -> Ray:
    """An unclipped ray, clipped, with all its samples `delay` planes nearer the eye."""
    origin = along(ray.origin, ray.step, ZERO - delay)
    return clipped(space, Ray(origin, ray.step, ray.heading, ray.length, ray.enter + delay, ray.leave))


@device
def subpixel_offset(number: int, count: int) -> tuple[float, float]:
    """From a pixel's centre to one of `count` points on a turned grid, no two of which share an x or a y.

    `count` is a square, or the product of two neighbouring numbers.
    """
    if count == 1:
        return ZERO, ZERO
    rows = truncate(sqrt(single(count)))
    columns = count // rows
    row, column = divmod(number, columns)
    x, y = single(column * rows + row), single(row * columns + columns - 1 - column)
    return (x + HALF) / single(count) - HALF, (y + HALF) / single(count) - HALF


@device
def _stride_before(plane: float) -> float:
    return to_float(truncate(plane) & -2)


@device
def plane_range(ray: Ray, first: float, last: float) -> tuple[float, float]:
    """`first` and `last`, narrowed to the strides that some ray needs."""
    return max(first, _stride_before(lowest(ray.enter))), min(last, _stride_before(highest(ray.leave)) + STRIDE)


@device
def place_on(ray: Ray, plane: float) -> Floats:
    """Where each ray is sampled for `plane`: the first and last steps are cut short at the clipping."""
    return clamp(plane, ray.enter, ray.leave)


@device
def cell_at(grid: Grid, ray: Ray, place: Floats) -> Cell:
    return locate(grid, along(ray.origin, ray.step, place))


@device
def _planes_to_exit(position: Floats, block: Integers, step: Floats, reach: Floats) -> Floats:
    """Along one axis, to leave the cube that extends `reach` voxels beyond the ray's block."""
    within = position - to_float(block) * _BLOCK
    return (reach + select(step > ZERO, _BLOCK - within, within)) / maximum(maximum(step, ZERO - step), TINY)


@device
def skip_empty(medium: Medium, ray: Ray, plane: float, last: float, wanted: Mask) -> float:
    """The first plane from `plane` on whose stride a `wanted` ray may find visible; past `last` if none does."""
    space = medium.space
    while plane < last and space.sheet:
        x, y, z = inside(medium.grid, along(ray.origin, ray.step, place_on(ray, plane)))
        i, j, k = truncate(x) >> BLOCK_SHIFT, truncate(y) >> BLOCK_SHIFT, truncate(z) >> BLOCK_SHIFT
        reach = to_float(fetch(space.clearance, i + j * space.row + k * space.sheet) - 1) * _BLOCK
        clear = minimum(_planes_to_exit(x, i, ray.step[0], reach), _planes_to_exit(y, j, ray.step[1], reach))
        clear = minimum(clear, _planes_to_exit(z, k, ray.step[2], reach))
        clear = maximum(clear, ZERO) + maximum(ray.enter - plane, ZERO)
        leap = min(lowest(select(wanted & (ray.leave > plane), clear, HUGE)), NEVER)
        if leap < STRIDE:
            break
        plane += _stride_before(leap)
    return plane


@device
def next_visible(medium: Medium, ray: Ray, plane: float, last: float) -> float:
    """As `skip_empty` for every ray, from where the first enters. HUGE if all have left before `last`."""
    first, end = plane_range(ray, plane, last)
    first = skip_empty(medium, ray, first, end, ray.leave > ZERO)
    return first if first < end or end == last else HUGE
