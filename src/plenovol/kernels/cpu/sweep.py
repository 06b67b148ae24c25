"""The pass over the volume that bins shaded samples into slabs."""

from typing import NamedTuple

from plenovol.kernels.blending import CUTOFF, Trace
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.history import as_clipped, start_history
from plenovol.kernels.cpu.march import march
from plenovol.kernels.cpu.packet import (
    SIDE,
    broadcast,
    load_row,
    load_square,
    packets_in,
    square_at,
    store_row,
    store_square,
)
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import Medium, RayGeometry
from plenovol.kernels.lanes import ONE, ZERO, Array, Floats, any_ray, highest, maximum, single
from plenovol.kernels.rays import unclipped_ray
from plenovol.kernels.simd import WIDTH

BORDER = WIDTH // 2, SIDE  # dark columns and rows around the visibility image
_PACKETS_PER_BRICK = WIDTH // SIDE
_FILTER_REACH = 2
_HAZE = 10  # times the opacity that counts as faint


class Slabs(NamedTuple):
    """Sparse images, in bricks of 4 rows by `channels` by 16 pixels.

    The channels are premultiplied red, green and blue, opacity and, if there are highlights, glint in x and y.
    A supersampled slab is kept as several images, its phases, each at the views' own resolution.
    """

    pool: Array  # flat bricks; the first stays zero and stands for every empty one
    bricks: Array  # [slab, phase, brick row, brick column]: where in the pool
    filled: Array  # [slab, brick row]: a bit for each brick column that is not empty in every phase
    channels: int


@device
def _brightest_around(visibility: Array, index: int, offset: int) -> Floats:
    sides = maximum(load_row(visibility, index - offset), load_row(visibility, index + offset))
    return maximum(sides, load_row(visibility, index))


@device
def _widen(visibility: Array, rows: range, offset: int) -> None:
    """Give each pixel of some `rows` of 16 the greatest of itself and its neighbours `offset` before and after it."""
    # Each row is stored a turn late, once the next has read it.
    widened = _brightest_around(visibility, rows.start, offset)
    for index in rows:
        following = _brightest_around(visibility, min(index + rows.step, rows.stop - rows.step), offset)
        store_row(visibility, index, widened)
        widened = following


@device
def _most_visible(visibility: Array, index: int, stride: int) -> float:
    """Over a packet's pixels and those whose filters reach them."""
    above, below = index - _FILTER_REACH * stride, index + _FILTER_REACH * stride
    left = maximum(
        load_square(visibility, above - _FILTER_REACH, stride),
        load_square(visibility, below - _FILTER_REACH, stride),
    )
    right = maximum(
        load_square(visibility, above + _FILTER_REACH, stride),
        load_square(visibility, below + _FILTER_REACH, stride),
    )
    return highest(maximum(left, right))


@device
def _store(slabs: Slabs, slab: int, phase: int, row: int, column: int, trace: Trace, used: int) -> int:
    brick_column, stride = column // _PACKETS_PER_BRICK, slabs.channels * WIDTH
    if slabs.bricks[slab, phase, row, brick_column] == 0:
        for start in range(used, used + SIDE * stride, WIDTH):
            store_row(slabs.pool, start, broadcast(ZERO))
        slabs.bricks[slab, phase, row, brick_column] = used
        slabs.filled[slab, row] |= 1 << brick_column
        used += SIDE * stride
    index = slabs.bricks[slab, phase, row, brick_column] + column % _PACKETS_PER_BRICK * SIDE
    values = (*trace.colour, ONE - trace.transmittance, *trace.specular_slope)
    for channel in range(slabs.channels):
        store_square(slabs.pool, index + channel * WIDTH, stride, values[channel])
    return used


@device
def _share_haze(slabs: Slabs, slab: int, phase: int, row: int, needed: Array, haze: float) -> None:
    """Where the first phase found only haze, let its brick stand for this phase too: haze has no fine detail."""
    for column in range(0, len(needed), _PACKETS_PER_BRICK):
        brick = slabs.bricks[slab, 0, row, column // _PACKETS_PER_BRICK]
        if brick == 0:
            continue
        opacity, packets, need = broadcast(ZERO), needed[column : column + _PACKETS_PER_BRICK], ZERO
        for line in range(SIDE):
            opacity = maximum(opacity, load_row(slabs.pool, brick + (line * slabs.channels + 3) * WIDTH))
        for packet in range(len(packets)):
            need = max(need, packets[packet])
        if not any_ray(opacity * need > haze):
            slabs.bricks[slab, phase, row, column // _PACKETS_PER_BRICK] = brick
            for packet in range(len(packets)):
                packets[packet] = ZERO


@kernel
def sweep(
    medium: Medium,
    geometry: RayGeometry,
    eye: tuple[float, float],
    origin: tuple[float, float],
    faint: float,
    planes: Array,
    windows: Array,
    drift: Array,
    slabs: Slabs,
    phase: int,
    used: int,
    visibility: Array,
    needed: Array,
    resume: Array,
    histories: Array,
) -> int:
    """Fill one phase of the slabs, front to back, and return how much of the pool is in use.

    The images start at pixel `origin` of the view from `eye`. Slab n lies between `planes[n]` and the next,
    and only its packets in `windows[n]` (left, top, right, bottom) are ever seen.

    `visibility` bounds the light that can reach each pixel from any eye: each slab darkens it, and it widens by
    the `drift[n]` pixels (x, y) that the outermost eye moves against the slabs. What it hides is not shaded.
    """
    stride = resume.shape[1] * SIDE + 2 * BORDER[0]
    corner = BORDER[1] * stride + BORDER[0]
    for slab in range(len(windows)):
        left, top, right, bottom = windows[slab, 0], windows[slab, 1], windows[slab, 2], windows[slab, 3]
        first, last = BORDER[1] * stride, len(visibility) - BORDER[1] * stride
        for _ in range(drift[slab, 0]):
            _widen(visibility, range(first, last, WIDTH), 1)
        for _ in range(drift[slab, 1]):
            for x in range(0, stride, WIDTH):
                _widen(visibility, range(first + x, last + x, stride), stride)
        for row in range(top, bottom):
            for column in range(left, right):
                needed[row, column] = ZERO
                if resume[row, column] < planes[slab + 1]:
                    needed[row, column] = _most_visible(visibility, corner + (row * stride + column) * SIDE, stride)
            if phase and not medium.maximum:
                _share_haze(slabs, slab, phase, row, needed[row, :right], _HAZE * faint)
        for row in range(top, bottom):
            for column in range(left, right):
                need = needed[row, column]
                if need <= CUTOFF:
                    continue
                x, y = square_at(origin[0] + single(column * SIDE), origin[1] + single(row * SIDE))
                ray = unclipped_ray(geometry, eye, x, y)
                history = packets_in(histories[row, column], ray.step)
                if resume[row, column] == ZERO:
                    start_history(history, medium.space, ray)
                span = max(planes[slab], resume[row, column]), planes[slab + 1]
                trace, resume[row, column], _ = march(
                    medium, geometry, as_clipped(history, ray), history, span, CUTOFF / need, faint / need, NO_DEPTH
                )
                if any_ray((trace.transmittance < ONE) | (trace.colour[0] > ZERO)):
                    used = _store(slabs, slab, phase, row, column, trace, used)
                    index = corner + (row * stride + column) * SIDE
                    store_square(
                        visibility, index, stride, load_square(visibility, index, stride) * trace.transmittance
                    )
    return used
