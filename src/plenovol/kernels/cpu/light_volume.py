"""Making the light volume: how clear each of its cells is, and how many lines through each are blocked."""

from typing import NamedTuple

from plenovol.kernels.classify import classify_step, entry_between, gradient_factor, level, nearest_fine
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import broadcast, lane_numbers, load_row, store_row
from plenovol.kernels.cuts import depth_in_mask
from plenovol.kernels.detail import classify_in_detail
from plenovol.kernels.inputs import Affine, Medium, Space
from plenovol.kernels.labels import corners_of, flat_surface, label_in, majority
from plenovol.kernels.lanes import (
    HALF,
    ONE,
    ZERO,
    Array,
    Floats,
    Mask,
    any_ray,
    maximum,
    select,
    single,
    sqrt,
    to_float,
)
from plenovol.kernels.maths import dot, power, transformed
from plenovol.kernels.rays import NEVER, STRIDE, Ray, cell_at, clipped, place_on, plane_range, skip_empty
from plenovol.kernels.sampling import Cell, differences_in, value_in
from plenovol.kernels.simd import WIDTH

RIM = 2  # cells all round a light volume that stay clear: the farthest that one step of a line goes along an axis


class Occluder(NamedTuple):
    """A part of a scene, as the samples of a light volume see it."""

    medium: Medium
    voxel_from_sample: Affine
    gradient_from_voxel: Affine  # takes a gradient per voxel to one per mm
    is_labels: bool
    thickness: float  # that a sample's opacity is for: in nominal steps, or in crossings of a label
    cutaway: Array  # half-spaces, in voxel coordinates


@device
def _label_opacity(part: Occluder, cell: Cell) -> Floats:
    corners = corners_of(part.medium.grid, cell)
    label = corners.near.labels[0]
    if any_ray(majority(corners, label) <= ZERO):
        label = label_in(corners)
    return ONE - power(ONE - flat_surface(part.medium, label).opacity, part.thickness)


@device
def _step_opacity(part: Occluder, front: Floats, back: Floats, cell: Cell) -> Floats:
    """Steps, unlike points, cannot miss a thin shell."""
    tables, steps = part.medium.tables, broadcast(part.thickness)
    if not any_ray(maximum(front, back) > tables.floor):
        return broadcast(ZERO)
    if tables.gradient_scale > ZERO:
        gradient = transformed(part.gradient_from_voxel, differences_in(part.medium.grid, cell))
        steps *= gradient_factor(tables, HALF * sqrt(dot(gradient, gradient)))
    if len(tables.nodes):
        return classify_in_detail(tables, front, back, steps)[0]
    entry = entry_between(level(tables, nearest_fine(tables, front)), level(tables, nearest_fine(tables, back)))
    return classify_step(tables, entry, steps)[0]


@device
def _ray_through(part: Occluder, x: Floats, z: int) -> Ray:
    """Along y. Sample y is the middle of the stride from plane 2y."""
    nothing, down = x * ZERO, part.voxel_from_sample[1]
    origin = transformed(part.voxel_from_sample, (x, nothing - HALF, nothing + single(z)))
    step = nothing + down[0] * HALF, nothing + down[1] * HALF, nothing + down[2] * HALF
    return Ray(origin, step, step, nothing, nothing, nothing + NEVER)


@device
def _within(ray: Ray, plane: float) -> Mask:
    return (ray.enter <= plane) & (ray.leave >= plane)


@kernel
def add_occluder(part: Occluder, mask: Occluder, masked: bool, z: int, clear: Array) -> None:
    """Multiply a sheet of samples [y, x] by the light that the part lets through each. Rows are whole packets."""
    grid, space, (height, width) = part.medium.grid, part.medium.space, clear.shape
    for left in range(0, width, WIDTH):
        x = to_float(lane_numbers() + left)
        whole, mask_ray = _ray_through(part, x, z), _ray_through(mask, x, z)
        ray, hole = clipped(space, whole), clipped(Space(space.clearance, space.row, space.sheet, part.cutaway), whole)
        plane, last = plane_range(ray, ZERO, STRIDE * single(height))
        front, front_plane, opacity = x, -ONE, x * ZERO
        while plane < last:
            if not any_ray(opacity > ZERO):
                plane = skip_empty(part.medium, ray, plane, last, ray.leave > ZERO)
                if plane >= last:
                    break
            middle = plane + ONE
            if part.is_labels:
                opacity = _label_opacity(part, cell_at(grid, ray, place_on(ray, middle)))
            else:
                if plane != front_plane:
                    front = value_in(grid, cell_at(grid, ray, place_on(ray, plane)))
                back = value_in(grid, cell_at(grid, ray, place_on(ray, plane + STRIDE)))
                opacity = _step_opacity(part, front, back, cell_at(grid, ray, place_on(ray, middle)))
                front, front_plane = back, plane + STRIDE
            kept = select(_within(ray, middle), opacity, ZERO)
            if len(part.cutaway):
                kept = select(_within(hole, middle), ZERO, kept)
            if masked and any_ray(kept > ZERO):
                kept = select(depth_in_mask(mask.medium.grid, mask_ray, middle) > ZERO, kept, ZERO)
            row = clear[int(plane) >> 1]
            store_row(row, left, load_row(row, left) * (ONE - kept))
            plane += STRIDE


@device
def _seen(clear: Floats, onward: Floats, fade: float) -> Floats:
    """The light that reaches a cell along a line, given that which reaches the next."""
    return clear * (ONE - fade + fade * onward)


@kernel
def block_lines(
    shape: tuple[int, int, int], offsets: Array, fade: float, clear: Array, usual: Array, light: Array, blocked: Array
) -> None:
    """Add to `blocked` how far the light from the more open end of each line falls short of `usual`.

    Arrays are flat, from `shape`, and rows within the rim are whole packets. `light` is room that starts as 1.
    A line's offset, in flat cells, leads to a later row. At each step, the share `fade` of its darkening is kept.
    """
    depth, height, width = shape
    for offset in offsets:
        for z in range(depth - RIM - 1, RIM - 1, -1):
            for y in range(height - RIM - 1, RIM - 1, -1):
                start = (z * height + y) * width
                for cell in range(start + RIM, start + width - RIM, WIDTH):
                    store_row(light, cell, _seen(load_row(clear, cell), load_row(light, cell + offset), fade))
        for z in range(RIM, depth - RIM):
            for y in range(RIM, height - RIM):
                start = (z * height + y) * width
                for cell in range(start + RIM, start + width - RIM, WIDTH):
                    behind = _seen(load_row(clear, cell), load_row(light, cell - offset), fade)
                    shortfall = load_row(usual, cell) - maximum(behind, load_row(light, cell))
                    store_row(blocked, cell, load_row(blocked, cell) + maximum(shortfall, ZERO))
                    store_row(light, cell, behind)
