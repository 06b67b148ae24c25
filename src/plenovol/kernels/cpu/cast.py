"""Ray casting: patches of views, and single pixels with many rays each."""

from typing import NamedTuple

from plenovol.kernels.blending import Trace, over_background, start_trace
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.mixture import march_scene
from plenovol.kernels.cpu.packet import (
    SIDE,
    broadcast,
    lane,
    lane_numbers,
    load_row,
    read_pixels,
    square_at,
    stack_array,
    store_row,
    store_square,
    store_square_pixels,
)
from plenovol.kernels.depth import millimetres
from plenovol.kernels.inputs import DepthRule, Medium, Quadrature, RayGeometry, Supersampling
from plenovol.kernels.lanes import HUGE, ONE, ZERO, Array, Floats, Triple, any_ray, maximum, minimum, single
from plenovol.kernels.maths import along, pack_colour, total
from plenovol.kernels.moments import CHANNELS, finish_moments, start_moments
from plenovol.kernels.rays import make_ray, staggered_ray, subpixel_offset, unclipped_ray
from plenovol.kernels.simd import WIDTH


class Patches(NamedTuple):
    """Rectangles of one size, each from one view."""

    eyes: Array  # [patch, 2]: mm right of and below the camera
    corners: Array  # [patch, 2]: x and y of the first pixel
    size: tuple[int, int]
    targets: Array  # [patch]: the index of the first pixel in the outputs
    stride: int  # pixels between rows of the outputs


class Outputs(NamedTuple):
    """Flat arrays. One that is empty is not written."""

    pixels: Array  # RGB bytes
    colours: Array  # [rgb, pixel], neither clamped nor rounded
    depths: Array  # eye depths in mm
    overlay: bool  # what `pixels` holds lies behind the rays, in place of the background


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


@device
def _cast_square(
    medium: Medium,
    geometry: RayGeometry,
    planes: tuple[float, float],
    quadrature: Quadrature,
    rule: DepthRule,
    sampling: Supersampling,
    eye: tuple[float, float],
    corner: tuple[float, float],
    behind: Triple,
    moments: Array,
) -> tuple[Triple, Trace]:
    """The colours of 4 x 4 pixels, and the trace of the last ray through each."""
    x, y = square_at(corner[0], corner[1])
    traces, rays = stack_array(1, start_trace(x)), sampling.rays
    while True:
        nothing, share = broadcast(ZERO), ONE / single(rays)
        mean, darkest, brightest = (nothing, nothing, nothing), broadcast(HUGE), broadcast(-HUGE)
        for number in range(rays):
            offset_x, offset_y = subpixel_offset(number, rays)
            ray = make_ray(medium.space, geometry, eye, x + offset_x, y + offset_y)
            traces[0] = start_trace(x)
            march_scene(medium, geometry, ray, planes, quadrature, rule, traces, None, None, moments)
            colour = over_background(medium, traces[0].colour, traces[0].transmittance, behind)
            mean = along(mean, colour, share)
            darkest, brightest = minimum(darkest, total(colour)), maximum(brightest, total(colour))
        if rays >= sampling.edge_rays or not any_ray(brightest - darkest > sampling.contrast):
            return mean, traces[0]
        rays = sampling.edge_rays


@kernel
def cast_patches(
    medium: Medium,
    geometry: RayGeometry,
    planes: tuple[float, float],
    quadrature: Quadrature,
    rule: DepthRule,
    sampling: Supersampling,
    patches: Patches,
    outputs: Outputs,
    moment_maps: Array,
) -> None:
    """Draw what lies between two `planes`. Depth moments go to `moment_maps` [channel, pixel], unless it is None."""
    background = broadcast(medium.background[0]), broadcast(medium.background[1]), broadcast(medium.background[2])
    moments: Array = None if moment_maps is None else stack_array(CHANNELS, broadcast(ZERO))
    for patch in range(len(patches.eyes)):
        eye = patches.eyes[patch, 0], patches.eyes[patch, 1]
        for top in range(0, patches.size[1], SIDE):
            for left in range(0, patches.size[0], SIDE):
                first = patches.targets[patch] + top * patches.stride + left
                square = first, patches.stride, min(patches.size[0] - left, SIDE), min(patches.size[1] - top, SIDE)
                corner = single(patches.corners[patch, 0] + left), single(patches.corners[patch, 1] + top)
                behind = _read_square(outputs.pixels, *square) if outputs.overlay else background
                if moment_maps is not None:
                    start_moments(moments, broadcast(ZERO))
                colour, trace = _cast_square(
                    medium, geometry, planes, quadrature, rule, sampling, eye, corner, behind, moments
                )
                if moment_maps is not None:
                    finish_moments(moments, geometry, trace)
                    for channel in range(CHANNELS):
                        _store_part(moment_maps[channel], *square, moments[channel])
                if len(outputs.depths):
                    _store_part(outputs.depths, *square, millimetres(geometry, trace.depth))
                for channel in range(3 if outputs.colours.size else 0):
                    _store_part(outputs.colours[channel], *square, colour[channel])
                if len(outputs.pixels):
                    store_square_pixels(outputs.pixels, *square, pack_colour(colour))


@kernel
def cast_probes(
    medium: Medium,
    geometry: RayGeometry,
    planes: tuple[float, float],
    quadrature: Quadrature,
    rule: DepthRule,
    eyes: Array,
    pixels: Array,
    patterns: Array,
    colours: Array,
    work: Array,
) -> None:
    """Cast a whole pattern of rays through each of `pixels` [probe, 2], from its own eye. `patterns` take turns.

    A pattern's rows are the rays' offsets in x and y, and how far their samples are staggered, in planes.
    Each ray's colour goes to `colours` [probe, rgb, ray], and the samples and gradients read to `work` [probe, 2].
    """
    traces = stack_array(1, start_trace(broadcast(ZERO)))
    for probe in range(len(eyes)):
        pattern = patterns[probe % len(patterns)]
        for first in range(0, pattern.shape[1], WIDTH):
            x, y = load_row(pattern[0], first) + pixels[probe, 0], load_row(pattern[1], first) + pixels[probe, 1]
            ray = unclipped_ray(geometry, (eyes[probe, 0], eyes[probe, 1]), x, y)
            ray = staggered_ray(medium.space, ray, load_row(pattern[2], first))
            traces[0] = start_trace(x)
            progress = march_scene(medium, geometry, ray, planes, quadrature, rule, traces, None, None, None)
            colour = over_background(medium, traces[0].colour, traces[0].transmittance, medium.background)
            for channel in range(3):
                store_row(colours[probe, channel], first, colour[channel])
            work[probe, 0] += progress.samples
            work[probe, 1] += progress.gradients
