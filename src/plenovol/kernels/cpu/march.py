"""A packet's walk through the volume.

One sample is a long chain of dependent reads. So a stretch of steps goes through each stage in a short loop of
its own, whose turns are independent and overlap in the processor.
"""

from plenovol.kernels.blending import (
    Trace,
    add_iso,
    add_peak,
    add_sample,
    merge,
    needs_gradient,
    start_trace,
    unfinished,
)
from plenovol.kernels.classify import classify_step, entry_between, level, nearest_fine
from plenovol.kernels.compile import device
from plenovol.kernels.cpu.history import OVERLAP, recall, remember
from plenovol.kernels.cpu.packet import stack_array
from plenovol.kernels.inputs import DepthRule, Medium, RayGeometry
from plenovol.kernels.lanes import (
    HUGE,
    ZERO,
    Array,
    Floats,
    any_ray,
    maximum,
    single,
    to_float,
    truncate,
)
from plenovol.kernels.maths import mix
from plenovol.kernels.moments import add_to_moments
from plenovol.kernels.rays import Ray, cell_at, place_on, plane_range, skip_empty
from plenovol.kernels.sampling import gradient_in, read, sharpened

_STRETCH = 8  # steps taken between looks for empty space
_ENDS, _SLOTS = _STRETCH + 1, _STRETCH + OVERLAP


@device
def _sample(medium: Medium, ray: Ray, plane: float, steps: int, history: Array, places: Array, readings: Array) -> None:
    """Slot 1 is `plane`: sharpening needs one more sample at each end of a stretch."""
    cells = stack_array(_SLOTS, cell_at(medium.grid, ray, ray.enter))
    for slot in range(steps + OVERLAP):
        places[slot] = place_on(ray, plane + single(slot - 1))
    unknown = range(recall(history, plane, readings), steps + OVERLAP)
    for slot in unknown:
        cells[slot] = cell_at(medium.grid, ray, places[slot])
    for slot in unknown:
        readings[slot] = read(medium.grid, cells[slot])
    remember(history, plane + to_float(steps), readings, steps)


@device
def _classify(
    medium: Medium,
    ray: Ray,
    steps: int,
    places: Array,
    values: Array,
    transmittance: Array,
    cutoff: float,
    samples: Array,
) -> int:
    """List the steps that some ray can see, and return how many there are."""
    tables = medium.tables
    # Around sparse things such as vessels, most steps stay below every visible value.
    first, last = 0, steps
    while first < last and not any_ray(maximum(values[first], values[first + 1]) > tables.floor):
        first += 1
    if first == last:
        return 0
    while not any_ray(maximum(values[last - 1], values[last]) > tables.floor):
        last -= 1
    indices = stack_array(_ENDS, truncate(ray.enter))
    for end in range(first, last + 1):
        indices[end] = nearest_fine(tables, values[end])
    for end in range(first, last + 1):
        indices[end] = level(tables, indices[end])
    for step in range(first, last):
        indices[step] = entry_between(indices[step], indices[step + 1])
    count = 0
    for step in range(first, last):
        front, back = places[step + 1], places[step + 2]
        opacity, centre, colour = classify_step(tables, indices[step], (back - front) * ray.length)
        samples[count] = opacity, mix(front, back, centre), colour
        count += any_ray((opacity > ZERO) & (transmittance > cutoff))
        if tables.gradient_scale == ZERO:  # otherwise the opacity is not final yet
            transmittance -= transmittance * opacity
    return count


@device
def _merge_faint(samples: Array, count: int, transmittance: Floats, faint: float) -> int:
    """Join neighbouring samples that together change no pixel by more than `faint`, to shade them once."""
    kept = 0
    for sample in range(1, count):
        joined = merge(samples[kept], samples[sample])
        if any_ray(joined[0] * transmittance > faint):
            kept += 1
            samples[kept] = samples[sample]
        else:
            samples[kept] = joined
    return min(kept + 1, count)


@device
def _blend(
    medium: Medium,
    geometry: RayGeometry,
    ray: Ray,
    rule: DepthRule,
    trace: Trace,
    samples: Array,
    count: int,
    moments: Array,
) -> Trace:
    cells = stack_array(_STRETCH, cell_at(medium.grid, ray, ray.enter))
    gradients = stack_array(_STRETCH, ray.step)
    if needs_gradient(medium):
        for sample in range(count):
            cells[sample] = cell_at(medium.grid, ray, samples[sample][1])
        for sample in range(count):
            gradients[sample] = gradient_in(medium.grid, cells[sample])
    for sample in range(count):
        before, trace = trace, add_sample(medium, geometry, ray, rule, trace, samples[sample], gradients[sample])
        if moments is not None:
            add_to_moments(moments, geometry, before, trace, samples[sample][1])
    return trace


@device
def march(
    medium: Medium,
    geometry: RayGeometry,
    ray: Ray,
    history: Array,
    planes: tuple[float, float],
    cutoff: float,
    faint: float,
    rule: DepthRule,
    moments: Array = None,
) -> tuple[Trace, float, int]:
    """Follow rays between two planes, until no more than `cutoff` of the light gets through.

    Also returns the plane where a later march along these rays may resume without missing anything,
    and the work done, in unlit steps. Samples that together are `faint` may share one shading.
    Depth moments are added to `survey`; without one, that code is not compiled.
    """
    places, readings = stack_array(_SLOTS, ray.enter), stack_array(_SLOTS, ray.step)
    values = stack_array(_ENDS, ray.enter)
    samples = stack_array(_STRETCH, (ray.enter, ray.enter, truncate(ray.enter)))
    trace = start_trace(ray)
    crosses = (ray.enter < planes[1]) & (ray.leave > planes[0])
    plane, last = plane_range(ray, planes[0], planes[1])
    work = 0
    while plane < last:
        plane = skip_empty(medium, ray, plane, last, unfinished(rule, trace, cutoff))
        if plane >= last:
            break
        steps = min(truncate(last - plane), _STRETCH)
        _sample(medium, ray, plane, steps, history, places, readings)
        plane += to_float(steps)
        work += steps
        if medium.maximum:
            for slot in range(1, steps + 2):
                trace = add_peak(medium, trace, crosses, places[slot], readings[slot][0])
            continue
        for end in range(steps + 1):
            span = places[end + 2] - places[end]
            values[end] = sharpened(readings[end][0], readings[end + 1], readings[end + 2][0], span)
        count = _classify(medium, ray, steps, places, values, trace.transmittance, cutoff, samples)
        if faint > ZERO and medium.light.lit and medium.tables.gradient_scale == ZERO:
            count = _merge_faint(samples, count, trace.transmittance, faint)
        work += count if medium.light.lit else 0
        trace = _blend(medium, geometry, ray, rule, trace, samples, count, moments)
        for step in range(steps if rule.iso < HUGE else 0):
            trace = add_iso(rule, trace, (places[step + 1], places[step + 2]), (values[step], values[step + 1]))
    # A leap made after a ray went dark did not look ahead for that ray.
    return trace, planes[1] if any_ray(trace.transmittance <= cutoff) else plane, work
