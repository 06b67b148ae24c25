"""Ray casting. One shader traces packets of rays, and small ones turn those into pixels or probes."""

from typing import NamedTuple

from plenovol.gpu.device import shader
from plenovol.gpu.shaders.common import THREADS, check_loops, item_of
from plenovol.gpu.wgsl.primitives import pixel, set_pixel, thread
from plenovol.kernels.blending import over_background, start_trace
from plenovol.kernels.cpu.mixture import march_scene
from plenovol.kernels.cpu.packet import SIDE, stack_array
from plenovol.kernels.depth import millimetres
from plenovol.kernels.inputs import DepthRule, Medium, Quadrature, RayGeometry
from plenovol.kernels.lanes import HUGE, ONE, ZERO, Array, Triple, any_ray
from plenovol.kernels.maths import along, pack_colour, total, unpack_colour
from plenovol.kernels.moments import CHANNELS, finish_moments, start_moments
from plenovol.kernels.rays import staggered_ray, unclipped_ray
from plenovol.kernels.simd import WIDTH

# What is kept of a ray after its colour over black: the share of the background that shows, the samples and gradients
# that its packet read, and then its depth or its depth moments.
CLEAR, WORK, MAPS = 3, 4, 6


class Squares(NamedTuple):
    """A run of the squares of 4 x 4 pixels that make up some patches of one size. A probe is a patch of one pixel."""

    patches: Array  # [patch, 3]: its view, and the x and y of its first pixel
    size: tuple[int, int]
    first: int
    rays: Array  # [square - first, turn, what is kept, lane]
    edges: Array  # [square - first]: whether it needs more rays
    edges_only: bool


def _square(squares: Squares, number: int) -> tuple[int, int, int]:
    """Its patch, and its corner within that."""
    across, down = (squares.size[0] + SIDE - 1) // SIDE, (squares.size[1] + SIDE - 1) // SIDE
    patch, within = divmod(squares.first + number, across * down)
    row, column = divmod(within, across)
    return patch, column * SIDE, row * SIDE


@shader(WIDTH)
def trace(
    workgroup: int,
    medium: Medium,
    geometry: RayGeometry,
    planes: tuple[float, float],
    quadrature: Quadrature,
    rule: DepthRule,
    eyes: Array,
    patterns: Array,
    squares: Squares,
    with_moments: bool | None,
    faults: Array,
) -> None:
    """One turn of one square. `patterns` are as `kernels.cpu.cast.cast_probes` takes them, and patches take turns."""
    number, turn = divmod(workgroup, squares.rays.shape[1])
    if squares.edges_only and not squares.edges[number]:
        return
    patch, left, top = _square(squares, number)
    pattern, own, view = patterns[patch % len(patterns)], turn * WIDTH + thread(), squares.patches[patch, 0]
    x, y = pattern[0, own] + (squares.patches[patch, 1] + left), pattern[1, own] + (squares.patches[patch, 2] + top)
    ray = staggered_ray(medium.space, unclipped_ray(geometry, (eyes[view, 0], eyes[view, 1]), x, y), pattern[2, own])
    traces, moments = stack_array(1, start_trace(x)), None if with_moments is None else stack_array(CHANNELS, x)
    traces[0] = start_trace(x)
    if moments is not None:
        start_moments(moments, ZERO)
    progress = march_scene(medium, geometry, ray, planes, quadrature, rule, traces, None, None, moments)
    check_loops(faults)

    result, kept = traces[0], squares.rays[number, turn]
    colour = over_background(medium, result.colour, result.transmittance, (ZERO, ZERO, ZERO))
    clear = over_background(medium, result.colour, result.transmittance, (ONE, ONE, ONE))[0] - colour[0]
    for field, value in enumerate((*colour, clear, progress.samples, progress.gradients)):
        kept[field, thread()] = value
    if moments is None:
        kept[MAPS, thread()] = millimetres(geometry, result.depth)
    else:
        finish_moments(moments, geometry, result)
        for channel in range(CHANNELS):
            kept[MAPS + channel, thread()] = moments[channel]


def _colour(kept: Array, lane: int, behind: Triple) -> Triple:
    return along((kept[0, lane], kept[1, lane], kept[2, lane]), behind, kept[CLEAR, lane])


class Outputs(NamedTuple):
    """One that is None is not written."""

    views: Array
    overlay: bool  # what they hold lies behind the rays, in place of the background
    colours: Array  # [square, lane, rgb], neither clamped nor rounded
    maps: Array  # [channel, y, x] of the only view


@shader(WIDTH)
def resolve(number: int, squares: Squares, background: Triple, contrast: float, outputs: Outputs) -> None:
    """Average a square's turns, unless they differ by over `contrast`: then mark it as an edge instead."""
    if squares.edges_only and not squares.edges[number]:
        return
    patch, left, top = _square(squares, number)
    across, down, rays = left + thread() % SIDE, top + thread() // SIDE, squares.rays[number]
    view, x, y = squares.patches[patch, 0], squares.patches[patch, 1] + across, squares.patches[patch, 2] + down
    inside, behind = across < squares.size[0] and down < squares.size[1], background
    if outputs.views is not None and outputs.overlay and inside:
        behind = unpack_colour(pixel(outputs.views, view, x, y), 8)
    mean, darkest, brightest = (ZERO, ZERO, ZERO), HUGE, -HUGE
    for turn in range(len(rays)):
        colour = _colour(rays[turn], thread(), behind)
        mean = along(mean, colour, ONE / len(rays))
        darkest, brightest = min(darkest, total(colour)), max(brightest, total(colour))
    edge = any_ray(brightest - darkest > contrast)
    if not squares.edges_only:
        squares.edges[number] = edge
    if outputs.colours is not None:
        for channel in range(3):
            outputs.colours[squares.first + number, thread(), channel] = mean[channel]
    if outputs.views is not None and inside and not edge:
        set_pixel(outputs.views, view, x, y, pack_colour(mean))
    if outputs.maps is not None and inside:
        for channel in range(len(outputs.maps)):
            outputs.maps[channel, y, x] = rays[0, MAPS + channel, thread()]


@shader(THREADS)
def gather_probes(workgroup: int, rays: Array, first: int, background: Triple, colours: Array, work: Array) -> None:
    """Fill `colours` [probe, rgb, ray] and `work` [probe, 2], from probe `first` on.

    If there is room for only two rays, the second is the mean of all but the first.
    """
    if (probe := item_of(workgroup)) >= len(rays):
        return
    count, own = rays.shape[1] * WIDTH, colours[first + probe]
    mean, samples, gradients = (ZERO, ZERO, ZERO), 0, 0
    for ray in range(count):
        kept, lane = rays[probe, ray // WIDTH], ray % WIDTH
        colour = _colour(kept, lane, background)
        if ray > 0:
            mean = along(mean, colour, ONE / (count - 1))
        if lane == 0:
            samples, gradients = samples + int(kept[WORK, 0]), gradients + int(kept[WORK + 1, 0])
        for channel in range(3):
            own[channel, min(ray, own.shape[1] - 1)] = (
                mean[channel] if ray and own.shape[1] < count else colour[channel]
            )
    work[first + probe, 0], work[first + probe, 1] = samples, gradients
