"""The pass over the volume that bins a key view's shaded steps into slabs.

It goes front to back a segment at a time, which is one thick slab or several thin ones, so that it need not shade what
the segments in front hide from every view.
"""

from typing import NamedTuple

from plenovol.kernels.blending import Trace, start_trace
from plenovol.kernels.classify import shown_level
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.bricks import GLOSSY_CHANNELS, HIGHLIGHTS, OPACITY, Slabs, stored_colour, stored_opacity
from plenovol.kernels.cpu.fixed import fixed, store_fixed, store_fixed_square
from plenovol.kernels.cpu.march import Binning, march
from plenovol.kernels.cpu.packet import (
    SIDE,
    broadcast,
    load_row,
    load_square,
    square_at,
    stack_array,
    store_row,
    store_square,
)
from plenovol.kernels.cpu.visibility import BORDER, most_visible, packet_index, widen
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import FINE_LEVELS, MOST_SLABS_PER_SEGMENT, KeyView, Medium, Quadrature, RayGeometry
from plenovol.kernels.lanes import HALF, HUGE, ONE, ZERO, Array, Triple, any_ray, maximum, minimum, single, sqrt
from plenovol.kernels.maths import along
from plenovol.kernels.rays import Ray, between, clipped, plane_range, skip_empty, subpixel_offset, unclipped_ray
from plenovol.kernels.simd import WIDTH

_PACKETS_PER_BRICK = WIDTH // SIDE
_PER_FINE_LEVEL = single(1 / (FINE_LEVELS - 1))
_LEAST_SEEN_SPECK = single(1 / 24)  # behind less light than this, not even a white speck matters


class Region(NamedTuple):
    """The part of a key view that one tile needs, in packets of 4 x 4 pixels."""

    origin: tuple[float, float]  # its first pixel
    windows: Array  # [segment, 4]: left, top, right and bottom of the packets that some view sees
    speck_rays: Array  # [segment, row, column]: where not zero, a speck needs this many rays a pixel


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
def _segment(key: KeyView, number: int) -> Segment:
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
    """The mean of each pixel's rays, after one more. For maximum intensity, that is of their shown levels."""
    colour = along(mean.colour, trace.colour, share)
    if medium.maximum:
        colour = mean.colour[0] + shown_level(medium.tables, trace.colour[0]) * share, colour[1], colour[2]
    sides = (
        mean.side_highlights[0] + trace.side_highlights[0] * share,
        mean.side_highlights[1] + trace.side_highlights[1] * share,
    )
    transmittance = mean.transmittance - (ONE - trace.transmittance) * share
    return Trace(colour, transmittance, sides, mean.depth, mean.depth_weight)


@device
def _store(slabs: Slabs, slab: int, row: int, column: int, trace: Trace, highlight_gain: float, used: int) -> int:
    """Returns how much of the pool is then in use."""
    brick_column, stride = column // _PACKETS_PER_BRICK, slabs.channels * WIDTH
    if slabs.bricks[slab, row, brick_column] == 0:
        for start in range(used, used + SIDE * stride, WIDTH):
            store_fixed(slabs.pool, start, fixed(0))
        slabs.bricks[slab, row, brick_column] = used
        slabs.filled[slab, row] |= 1 << brick_column
        used += SIDE * stride
    index = slabs.bricks[slab, row, brick_column] + column % _PACKETS_PER_BRICK * SIDE
    if slabs.channels < OPACITY:
        store_fixed_square(slabs.pool, index, stride, stored_opacity(trace.colour[0]))
        return used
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
    plane, last = plane_range(ray, max(start, segment.front), segment.back)
    plane = skip_empty(medium, ray, plane, last, ray.leave > ZERO)
    if plane >= last:
        return (plane if last == segment.back else HUGE), False
    headings = ray.heading, ray.heading
    if medium.light.specular > ZERO:
        nearness = ONE / (geometry.near + geometry.step * (segment.front + segment.back) * HALF)
        headings = _heading_from(ray, key.side_eyes[0], nearness), _heading_from(ray, key.side_eyes[1], nearness)
    binning = Binning(key.slab_of, segment.first_slab, segment.slabs == 1, need)
    progress = march(medium, geometry, ray, (plane, last), quadrature, NO_DEPTH, traces, binning, headings, None)
    return max(progress.resume, segment.back), progress.blended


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
    visibility, needs, resume, ends = scratch
    stride, used = resume.shape[1] * SIDE + 2 * BORDER[0], SIDE * slabs.channels * WIDTH
    clear = start_trace(broadcast(ZERO))
    traces, means = stack_array(MOST_SLABS_PER_SEGMENT, clear), stack_array(MOST_SLABS_PER_SEGMENT, clear)
    for slab in range(MOST_SLABS_PER_SEGMENT):
        traces[slab] = means[slab] = clear
    for number in range(len(region.windows)):
        (left, top, right, bottom), speck_rays = region.windows[number], region.speck_rays[number]
        segment = _segment(key, number)
        widen(visibility, stride, key.drift[number, 0], key.drift[number, 1])
        for row in range(top, bottom):
            for column in range(left, right):
                needs[row, column] = ZERO
                if resume[row, column] < segment.back or speck_rays[row, column]:
                    needs[row, column] = most_visible(visibility, packet_index(stride, row, column), stride)

        for row in range(top, bottom):
            for column in range(left, right):
                need, start, rays = needs[row, column], resume[row, column], key.rays
                if need <= (ZERO if medium.maximum else quadrature.cutoff):
                    continue
                # A speck's rays are not those that found where the packet may resume.
                if speck_rays[row, column] > rays and (need > _LEAST_SEEN_SPECK or medium.maximum):
                    start, rays = ZERO, speck_rays[row, column]
                x, y = square_at(region.origin[0] + single(column * SIDE), region.origin[1] + single(row * SIDE))
                averaged, index = rays > 1 or medium.maximum, packet_index(stride, row, column)
                reached, shown = HUGE, False
                for subpixel in range(rays):
                    offset_x, offset_y = subpixel_offset(subpixel, rays)
                    ray = unclipped_ray(geometry, key.eye, x + offset_x, y + offset_y)
                    ray = _clipped(medium, ray, ends[row, column], rays == 1, start >= ZERO)
                    plane, blended = _march_segment(
                        medium, geometry, quadrature, key, ray, segment, start, need, traces
                    )
                    reached, shown = min(reached, plane), shown or blended
                    for slab in range(segment.slabs if blended and averaged else 0):
                        if medium.maximum and rays == 1:
                            _darken(medium, visibility, index, stride, traces[slab])
                        means[slab] = _add_ray(medium, means[slab], traces[slab], ONE / single(rays))
                        traces[slab] = clear
                if rays == key.rays:
                    resume[row, column] = reached
                results = means if averaged else traces
                for slab in range(segment.slabs if shown else 0):
                    if any_ray((results[slab].transmittance < ONE) | (results[slab].colour[0] > ZERO)):
                        used = _store(
                            slabs, segment.first_slab + slab, row, column, results[slab], key.highlight_gain, used
                        )
                        if not medium.maximum:
                            _darken(medium, visibility, index, stride, results[slab])
                    results[slab] = clear
