"""Ray casting patches of views."""

from plenovol.kernels.blending import CUTOFF, over_background
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.history import HISTORY_TRIPLES, as_clipped, start_history
from plenovol.kernels.cpu.march import march
from plenovol.kernels.cpu.packet import (
    SIDE,
    broadcast,
    lane,
    lane_numbers,
    read_pixels,
    square_at,
    stack_array,
    store_square,
)
from plenovol.kernels.depth import millimetres
from plenovol.kernels.inputs import DepthRule, Medium, RayGeometry
from plenovol.kernels.lanes import ZERO, Array, Floats, Triple, minimum
from plenovol.kernels.maths import pack_colour, store_pixel
from plenovol.kernels.moments import CHANNELS, finish_moments, start_moments
from plenovol.kernels.rays import unclipped_ray


@device
def _read_square(pixels: Array, first: int, stride: int, width: int, height: int) -> Triple:
    x, y = minimum(lane_numbers() & 3, width - 1), minimum(lane_numbers() >> 2, height - 1)
    return read_pixels(pixels, first, x + y * stride)


@device
def _store_part(array: Array, first: int, stride: int, width: int, height: int, square: Floats) -> None:
    if width == height == SIDE:
        store_square(array, first, stride, square)
    else:
        for row in range(height):
            for column in range(width):
                array[first + row * stride + column] = lane(square, row * SIDE + column)


@kernel
def cast_patches(
    medium: Medium,
    geometry: RayGeometry,
    planes: tuple[float, float],
    faint: float,
    rule: DepthRule,
    eyes: Array,
    corners: Array,
    size: tuple[int, int],
    targets: Array,
    stride: int,
    pixels: Array,
    depths: Array,
    overlay: bool,
    work: Array,
    maps: Array,
) -> None:
    """Draw `size` pixels from each eye, starting at its corner, into flat `pixels` from its target on.

    Eye depths go to the same places in `depths`, unless it is empty; each patch adds its steps to `work`.
    With `overlay`, what `pixels` holds lies behind these planes, in place of the background.
    Depth moments go to `maps` [channel, pixel]. If that is None, their code is not compiled.
    """
    background = broadcast(medium.background[0]), broadcast(medium.background[1]), broadcast(medium.background[2])
    moments: Array = None if maps is None else stack_array(CHANNELS, broadcast(ZERO))
    history = stack_array(HISTORY_TRIPLES, background)
    for patch in range(len(eyes)):
        eye = eyes[patch, 0], eyes[patch, 1]
        for top in range(0, size[1], SIDE):
            for left in range(0, size[0], SIDE):
                width, height = min(size[0] - left, SIDE), min(size[1] - top, SIDE)
                first = targets[patch] + top * stride + left
                x, y = square_at(corners[patch, 0] + left, corners[patch, 1] + top)
                if maps is not None:
                    start_moments(moments, broadcast(ZERO))
                ray = unclipped_ray(geometry, eye, x, y)
                start_history(history, medium.space, ray)
                trace, _, steps = march(
                    medium, geometry, as_clipped(history, ray), history, planes, CUTOFF, faint, rule, moments
                )
                if maps is not None:
                    finish_moments(moments, geometry, trace)
                    for channel in range(CHANNELS):
                        _store_part(maps[channel], first, stride, width, height, moments[channel])
                work[patch] += steps
                behind = _read_square(pixels, first, stride, width, height) if overlay else background
                words = pack_colour(over_background(medium, trace.colour, trace.transmittance, behind))
                if len(depths):
                    _store_part(depths, first, stride, width, height, millimetres(geometry, trace.depth))
                for row in range(height):
                    for column in range(width):
                        store_pixel(pixels, first + row * stride + column, lane(words, row * SIDE + column))
