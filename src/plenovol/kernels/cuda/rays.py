"""Ray casting: views, probes and slabs."""

from numba import cuda

from plenovol.kernels.blending import (
    CUTOFF,
    Trace,
    add_iso,
    add_peak,
    add_sample,
    needs_gradient,
    over_background,
    start_trace,
    unfinished,
)
from plenovol.kernels.classify import classify_step, entry_between, level, nearest_fine
from plenovol.kernels.compile import device
from plenovol.kernels.cuda import gpu_kernel
from plenovol.kernels.depth import NO_DEPTH, millimetres
from plenovol.kernels.inputs import DepthRule, Frame, Medium
from plenovol.kernels.lanes import HUGE, ONE, ZERO, Array, single
from plenovol.kernels.maths import WHITE, mix, pack_colour, store_pixel
from plenovol.kernels.moments import add_to_survey, finish_survey, start_survey
from plenovol.kernels.rays import Ray, cell_at, make_ray, place_on, plane_range, skip_empty
from plenovol.kernels.sampling import Reading, gradient_in, read, sharpened

PATCH = 16  # the side of a block of threads
FLAG_SHIFT = 3  # slabs have an "anything here" flag for each 8 x 8 pixels
_STRETCH = single(16)  # steps taken between looks for empty space


@device
def _read(medium: Medium, ray: Ray, plane: float) -> Reading:
    return read(medium.grid, cell_at(medium.grid, ray, place_on(ray, plane)))


@device
def _value(medium: Medium, ray: Ray, plane: float, behind: Reading, here: Reading, ahead: Reading) -> float:
    if medium.maximum:
        return here[0]
    return sharpened(behind[0], here, ahead[0], place_on(ray, plane + ONE) - place_on(ray, plane - ONE))


@device
def _march(
    medium: Medium, frame: Frame, ray: Ray, planes: tuple[float, float], rule: DepthRule, survey: Array = None
) -> tuple[Trace, int]:
    """What one ray gathers between two planes, and the steps that it took."""
    grid, tables = medium.grid, medium.tables
    trace, work = start_trace(ray), 0
    plane, last = plane_range(ray, planes[0], planes[1])
    while plane < last:
        plane = skip_empty(medium, ray, plane, last, unfinished(rule, trace, CUTOFF))
        if plane >= last:
            break
        # Sharpening looks one plane each way, so `ahead` is always read a turn early.
        here, ahead = _read(medium, ray, plane), _read(medium, ray, plane + ONE)
        place, value = (
            place_on(ray, plane),
            _value(medium, ray, plane, _read(medium, ray, plane - ONE), here, ahead),
        )
        back = level(tables, nearest_fine(tables, value))
        if medium.maximum:
            trace = add_peak(medium, trace, True, place, value)
        end = min(plane + _STRETCH, last)
        while plane < end:
            front_place, front_value, front = place, value, back
            plane, work = plane + ONE, work + 1
            behind, here, ahead = here, ahead, _read(medium, ray, plane + ONE)
            place, value = place_on(ray, plane), _value(medium, ray, plane, behind, here, ahead)
            if medium.maximum:
                trace = add_peak(medium, trace, True, place, value)
                continue
            back = level(tables, nearest_fine(tables, value))
            opacity, centre, colour = classify_step(
                tables, entry_between(front, back), (place - front_place) * ray.length
            )
            if opacity > ZERO and trace.light > CUTOFF:
                centre = mix(front_place, place, centre)
                slopes = gradient_in(grid, cell_at(grid, ray, centre)) if needs_gradient(medium) else (ZERO, ZERO, ZERO)
                before, trace = trace, add_sample(medium, frame, ray, rule, trace, (opacity, centre, colour), slopes)
                if survey is not None:
                    add_to_survey(survey, frame, before, trace, centre)
            if rule.iso < HUGE:
                trace = add_iso(rule, trace, (front_place, place), (front_value, value))
    return trace, work


@gpu_kernel
def cast_views(
    medium: Medium,
    frame: Frame,
    planes: tuple[float, float],
    rule: DepthRule,
    eyes: Array,
    patches: Array,
    size: tuple[int, int],
    pixels: Array,
    depths: Array,
    overlay: bool,
) -> None:
    """A block draws one patch (left, top, width, height) of one view. See the CPU's `cast_patches`."""
    view, patch = divmod(int(cuda.blockIdx.x), len(patches))
    if cuda.threadIdx.x >= patches[patch, 2] or cuda.threadIdx.y >= patches[patch, 3]:
        return
    x, y = patches[patch, 0] + cuda.threadIdx.x, patches[patch, 1] + cuda.threadIdx.y
    pixel = (view * size[1] + y) * size[0] + x
    ray = make_ray(medium.space, frame, (eyes[view, 0], eyes[view, 1]), single(x), single(y))
    trace, _ = _march(medium, frame, ray, planes, rule)
    behind = medium.background
    if overlay:
        red, green, blue = pixels[3 * pixel], pixels[3 * pixel + 1], pixels[3 * pixel + 2]
        behind = single(red) / WHITE, single(green) / WHITE, single(blue) / WHITE
    store_pixel(pixels, pixel, pack_colour(over_background(medium, trace.colour, trace.light, behind)))
    if len(depths) > pixel:
        depths[pixel] = millimetres(frame, trace.depth)


@gpu_kernel
def survey_view(
    medium: Medium, frame: Frame, planes: tuple[float, float], rule: DepthRule, width: int, pixels: Array, maps: Array
) -> None:
    """A thread for each pixel of `maps` [channel, pixel]."""
    pixel = cuda.grid(1)
    if pixel >= maps.shape[1]:
        return
    survey = maps[:, pixel]
    start_survey(survey, ZERO)
    ray = make_ray(medium.space, frame, (ZERO, ZERO), single(pixel % width), single(pixel // width))
    trace, _ = _march(medium, frame, ray, planes, rule, survey)
    finish_survey(survey, frame, trace)
    store_pixel(pixels, pixel, pack_colour(over_background(medium, trace.colour, trace.light, medium.background)))


@gpu_kernel
def cast_probes(
    medium: Medium,
    frame: Frame,
    planes: tuple[float, float],
    eyes: Array,
    corners: Array,
    pixels: Array,
    work: Array,
) -> None:
    """A thread for each of a probe's 4 x 4 pixels."""
    pixel = cuda.grid(1)
    if pixel >= len(work):
        return
    probe = pixel >> 4
    x, y = corners[probe, 0] + (pixel & 3), corners[probe, 1] + (pixel >> 2 & 3)
    ray = make_ray(medium.space, frame, (eyes[probe, 0], eyes[probe, 1]), single(x), single(y))
    trace, work[pixel] = _march(medium, frame, ray, planes, NO_DEPTH)
    store_pixel(pixels, pixel, pack_colour(over_background(medium, trace.colour, trace.light, medium.background)))


@gpu_kernel
def sweep(
    medium: Medium,
    frame: Frame,
    eye: tuple[float, float],
    origins: Array,
    planes: Array,
    slabs: Array,
    flags: Array,
) -> None:
    """A thread for each pixel of `slabs` [slab, phase, channel, y, x], whose phases start at `origins`."""
    x, y, image = cuda.grid(3)
    _, phases, channels, height, width = slabs.shape
    if x >= width or y >= height:
        return
    slab, phase = divmod(image, phases)
    ray = make_ray(medium.space, frame, eye, origins[phase, 0] + single(x), origins[phase, 1] + single(y))
    trace, _ = _march(medium, frame, ray, (planes[slab], planes[slab + 1]), NO_DEPTH)
    values = (
        trace.colour[0],
        trace.colour[1],
        trace.colour[2],
        ONE - trace.light,
        trace.glint[0],
        trace.glint[1],
    )
    for channel in range(channels):
        slabs[slab, phase, channel, y, x] = values[channel]
    if trace.light < ONE or trace.colour[0] > ZERO:
        flags[slab, y >> FLAG_SHIFT, x >> FLAG_SHIFT] = 1
