"""The pass over the volume that bins a key view's shaded steps into slabs.

It goes front to back a segment at a time, which is one thick slab or several thin ones, so that it need not shade what
the segments in front hide from every view.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from plenovol.kernels.blending import Trace, over_background, start_trace
from plenovol.kernels.classify import shown_level
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.bricks import GLOSSY_CHANNELS, HIGHLIGHTS, OPACITY, Slabs, stored_colour, stored_opacity
from plenovol.kernels.cpu.fixed import fixed, store_fixed, store_fixed_square
from plenovol.kernels.cpu.march import Binning
from plenovol.kernels.cpu.mixture import march_scene
from plenovol.kernels.cpu.packet import (
    SIDE,
    broadcast,
    lane_numbers,
    load_row,
    load_square,
    mean_of_lanes,
    square_at,
    stack_array,
    store_row,
    store_square,
)
from plenovol.kernels.cpu.specks import PIXEL_BITS
from plenovol.kernels.cpu.visibility import BORDER, most_visible, packet_index, widen
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import FINE_LEVELS, MOST_SLABS_PER_SEGMENT, KeyView, Medium, Quadrature, RayGeometry
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ONE,
    ZERO,
    Array,
    Floats,
    Triple,
    any_ray,
    maximum,
    minimum,
    select,
    single,
    sqrt,
)
from plenovol.kernels.maths import along
from plenovol.kernels.rays import Ray, between, clipped, next_visible, subpixel_offset, unclipped_ray
from plenovol.kernels.simd import WIDTH

_PACKETS_PER_BRICK = WIDTH // SIDE
_PER_FINE_LEVEL = single(1 / (FINE_LEVELS - 1))
_PIXEL_COST = 0.75  # of a packet whose rays share one pixel, and so their voxels
_SUBPIXELS = np.array([subpixel_offset(ray, WIDTH) for ray in range(WIDTH)], np.float32).T.flatten()
_LEAST_SEEN_SPECK = single(1 / 24)  # behind less light than this, not even a white speck matters


class Region(NamedTuple):
    """The part of a key view that one tile needs, in packets of 4 x 4 pixels."""

    origin: tuple[float, float]  # its first pixel
    windows: Array  # [segment, 4]: left, top, right and bottom of the packets that some view sees
    # [segment, row, column]: a bit for each pixel that a speck may touch, and above those, the rays that they need.
    marks: Array


class Scratch(NamedTuple):
    visibility: Array  # see `visibility`; it starts as 1 within its border
    needs: Array  # [row, column]: the most visibility around each packet
    resume: Array  # [row, column]: the plane where each packet may go on; it starts negative
    ends: Array  # [row, column, 32]: where the packet's central rays enter and leave the volume


class Segment(NamedTuple):
    front: float  # planes
    back: float
    first_slab: int
    slabs: int


@device
def segment_at(key: KeyView, number: int) -> Segment:
    front, back = key.segments[number], key.segments[number + 1]
    first, last = key.slab_of[int(front) >> 1], key.slab_of[(int(back) >> 1) - 1]
    return Segment(front, back, first, last - first + 1)


@device
def _heading_from(ray: Ray, slide: tuple[float, float], nearness: float) -> Triple:
    """From an eye `slide` mm beside the ray's, towards the point on the ray at one over `nearness` mm."""
    scale = ray.heading[2] * nearness
    x, y, z = ray.heading[0] - slide[0] * scale, ray.heading[1] - slide[1] * scale, ray.heading[2]
    length = ONE / sqrt(x * x + y * y + z * z)
    return x * length, y * length, z * length


@device
def _add_ray(medium: Medium, mean: Trace, trace: Trace, share: float) -> Trace:
    """The mean of each pixel's rays, as a slab holds it, after one more."""
    colour, opacity = trace.colour, ONE - trace.transmittance
    if medium.maximum:
        pixel, opacity = (
            over_background(medium, colour, opacity, medium.background),
            shown_level(medium.tables, colour[0]),
        )
        colour = along(pixel, medium.background, -ONE)
    sides = (
        mean.side_highlights[0] + trace.side_highlights[0] * share,
        mean.side_highlights[1] + trace.side_highlights[1] * share,
    )
    return Trace(
        along(mean.colour, colour, share), mean.transmittance - opacity * share, sides, mean.depth, mean.depth_weight
    )


@device
def store_packet(slabs: Slabs, slab: int, row: int, column: int, trace: Trace, highlight_gain: float, used: int) -> int:
    """Returns how much of the pool is then in use."""
    brick_column, stride = column // _PACKETS_PER_BRICK, slabs.channels * WIDTH
    if slabs.bricks[slab, row, brick_column] == 0:
        for start in range(used, used + SIDE * stride, WIDTH):
            store_fixed(slabs.pool, start, fixed(0))
        slabs.bricks[slab, row, brick_column] = used
        slabs.filled[slab, row] |= 1 << brick_column
        used += SIDE * stride
    index = slabs.bricks[slab, row, brick_column] + column % _PACKETS_PER_BRICK * SIDE
    for channel in range(3):
        store_fixed_square(slabs.pool, index + channel * WIDTH, stride, stored_colour(trace.colour[channel]))
    store_fixed_square(slabs.pool, index + OPACITY * WIDTH, stride, stored_opacity(ONE - trace.transmittance))
    for side in range(2 if slabs.channels == GLOSSY_CHANNELS else 0):
        highlight = stored_colour(trace.side_highlights[side] * highlight_gain)
        store_fixed_square(slabs.pool, index + (HIGHLIGHTS + side) * WIDTH, stride, highlight)
    return used


@device
def _clipped(medium: Medium, ray: Ray, ends: Array, central: bool, known: bool) -> Ray:
    """Clipping takes as long as a step, so the `ends` of a packet's central rays are kept from segment to segment."""
    if central and known:
        return between(ray, load_row(ends, 0), load_row(ends, WIDTH))
    ray = clipped(medium.space, ray)
    if central:
        store_row(ends, 0, ray.enter)
        store_row(ends, WIDTH, ray.leave)
    return ray


@device
def _darken(medium: Medium, visibility: Array, index: int, stride: int, trace: Trace) -> None:
    """For maximum intensity, visibility is the share of the fine levels that lie above the highest so far."""
    before = load_square(visibility, index, stride)
    if medium.maximum:
        store_square(visibility, index, stride, minimum(before, ONE - trace.colour[0] * _PER_FINE_LEVEL))
    else:
        store_square(visibility, index, stride, before * maximum(trace.transmittance, ZERO))


@device
def _march_segment(
    medium: Medium,
    geometry: RayGeometry,
    quadrature: Quadrature,
    key: KeyView,
    ray: Ray,
    segment: Segment,
    start: float,
    need: float,
    traces: Array,
) -> tuple[float, bool]:
    """From the plane `start` on. Returns where the packet may resume, and whether it added to the `traces`."""
    plane = next_visible(medium, ray, max(start, segment.front), segment.back)
    if plane >= segment.back:
        return plane, False
    headings = ray.heading, ray.heading
    if medium.light.specular > ZERO:
        nearness = ONE / (geometry.near + geometry.step * (segment.front + segment.back) * HALF)
        headings = _heading_from(ray, key.side_eyes[0], nearness), _heading_from(ray, key.side_eyes[1], nearness)
    binning = Binning(key.slab_of, segment.first_slab, segment.slabs == 1, need)
    planes = plane, segment.back
    progress = march_scene(medium, geometry, ray, planes, quadrature, NO_DEPTH, traces, binning, headings, None)
    return max(progress.resume, segment.back), progress.blended


@device
def _with_pixel(means: Trace, rays: Trace, pixel: int) -> Trace:
    """A packet's means, in which one pixel is replaced by the mean of a whole packet of its own rays."""
    here = (lane_numbers() >= pixel) & (lane_numbers() <= pixel)
    colour = (
        select(here, mean_of_lanes(rays.colour[0]), means.colour[0]),
        select(here, mean_of_lanes(rays.colour[1]), means.colour[1]),
        select(here, mean_of_lanes(rays.colour[2]), means.colour[2]),
    )
    sides = (
        select(here, mean_of_lanes(rays.side_highlights[0]), means.side_highlights[0]),
        select(here, mean_of_lanes(rays.side_highlights[1]), means.side_highlights[1]),
    )
    transmittance = select(here, mean_of_lanes(rays.transmittance), means.transmittance)
    return Trace(colour, transmittance, sides, means.depth, means.depth_weight)


@device
def _square(corner: tuple[float, float], number: int, rays: int) -> tuple[Floats, Floats]:
    """One of so many rays through each pixel of a packet."""
    x, y = subpixel_offset(number, rays)
    return square_at(corner[0] + x, corner[1] + y)


@device
def _subpixels(corner: tuple[float, float], pixel: int) -> tuple[Floats, Floats]:
    """A whole packet of rays through one of a packet's pixels."""
    x, y = load_row(_SUBPIXELS, 0), load_row(_SUBPIXELS, WIDTH)
    return x + (corner[0] + single(pixel & 3)), y + (corner[1] + single(pixel >> 2))


@device
def _sampling_of(medium: Medium, key: KeyView, mark: int, need: float) -> tuple[int, int]:
    """The rays for each pixel of a packet, and a bit for each pixel that then gets a packet of its own."""
    rays, pixels = mark >> WIDTH, mark & PIXEL_BITS
    if rays <= key.rays or (need <= _LEAST_SEEN_SPECK and not medium.maximum):
        return key.rays, 0
    count = 0
    for pixel in range(WIDTH):
        count += pixels >> pixel & 1
    return (key.rays, pixels) if key.rays + count * _PIXEL_COST < rays else (rays, 0)


@device
def sweep_packet(
    medium: Medium,
    geometry: RayGeometry,
    quadrature: Quadrature,
    key: KeyView,
    region: Region,
    slabs: Slabs,
    scratch: Scratch,
    place: tuple[int, int, int],
    traces: Array,
    means: Array,
    used: int,
) -> int:
    """One packet in one segment; `place` is the segment's number, and the packet's row and column.

    `traces` and `means` are room for each slab, clear before and after. Returns how much of the pool is then in use.
    """
    (number, row, column), (visibility, needs, resume, ends) = place, scratch
    stride, clear = resume.shape[1] * SIDE + 2 * BORDER[0], start_trace(broadcast(ZERO))
    segment, need, index = segment_at(key, number), needs[row, column], packet_index(stride, row, column)
    corner = region.origin[0] + single(column * SIDE), region.origin[1] + single(row * SIDE)
    rays, pixels = _sampling_of(medium, key, region.marks[number, row, column], need)
    averaged, reached, shown, turn = rays > 1 or pixels > 0 or medium.maximum, HUGE, False, 0
    # Each turn is one ray of every pixel or, after those, all the rays of one pixel.
    while turn < rays or pixels:
        pixel = trailing_zeros(pixels) if turn >= rays else -1
        x, y = _subpixels(corner, pixel) if pixel >= 0 else _square(corner, turn, rays)
        # Only the key view's usual rays have found where they may resume.
        usual = pixel < 0 and rays == key.rays
        start = resume[row, column] if usual else ZERO
        ray = unclipped_ray(geometry, key.eye, x, y)
        ray = _clipped(medium, ray, ends[row, column], usual and rays == 1, start >= ZERO)
        plane, blended = _march_segment(medium, geometry, quadrature, key, ray, segment, start, need, traces)
        reached, shown = min(reached, plane) if usual else reached, shown or blended
        for slab in range(segment.slabs if averaged and (blended or pixel >= 0) else 0):
            if pixel >= 0:
                means[slab] = _with_pixel(means[slab], _add_ray(medium, clear, traces[slab], ONE), pixel)
            else:
                means[slab] = _add_ray(medium, means[slab], traces[slab], ONE / single(rays))
            if medium.maximum and usual and rays == 1:
                _darken(medium, visibility, index, stride, traces[slab])
            traces[slab] = clear
        turn, pixels = turn + 1, pixels & pixels - 1 if pixel >= 0 else pixels
    if rays == key.rays:
        resume[row, column] = reached
    results = means if averaged else traces
    for slab in range(segment.slabs if shown else 0):
        if any_ray((results[slab].transmittance < ONE) | (results[slab].colour[0] > ZERO)):
            used = store_packet(slabs, segment.first_slab + slab, row, column, results[slab], key.highlight_gain, used)
            if not medium.maximum:
                _darken(medium, visibility, index, stride, results[slab])
        results[slab] = clear
    return used


@kernel
def sweep(
    medium: Medium,
    geometry: RayGeometry,
    quadrature: Quadrature,
    key: KeyView,
    region: Region,
    slabs: Slabs,
    scratch: Scratch,
) -> None:
    """Fill the slabs, whose pool has room for all of the region's windows."""
    visibility, needs, resume, _ = scratch
    stride, used = resume.shape[1] * SIDE + 2 * BORDER[0], SIDE * slabs.channels * WIDTH
    clear = start_trace(broadcast(ZERO))
    traces, means = stack_array(MOST_SLABS_PER_SEGMENT, clear), stack_array(MOST_SLABS_PER_SEGMENT, clear)
    for slab in range(MOST_SLABS_PER_SEGMENT):
        traces[slab] = means[slab] = clear
    for number in range(len(region.windows)):
        (left, top, right, bottom), marks, segment = (
            region.windows[number],
            region.marks[number],
            segment_at(key, number),
        )
        widen(visibility, stride, key.drift[number, 0], key.drift[number, 1])
        for row in range(top, bottom):
            for column in range(left, right):
                needs[row, column] = ZERO
                if resume[row, column] < segment.back or marks[row, column]:
                    needs[row, column] = most_visible(visibility, packet_index(stride, row, column), stride)

        for row in range(top, bottom):
            for column in range(left, right):
                if needs[row, column] <= (ZERO if medium.maximum else quadrature.cutoff):
                    continue
                used = sweep_packet(
                    medium,
                    geometry,
                    quadrature,
                    key,
                    region,
                    slabs,
                    scratch,
                    (number, row, column),
                    traces,
                    means,
                    used,
                )
