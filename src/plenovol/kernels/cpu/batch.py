"""A batch of steps along a packet of rays: sampling it, and classifying it.

Rays advance a stride, which is two planes, at a time. A stride that no ray can see is dropped, and one that may absorb
much light is cut into finer steps. One step is a long chain of dependent reads, so a batch of them goes through each
stage in a short loop of its own, whose turns are independent and overlap in the processor.
"""

from typing import NamedTuple

from plenovol.kernels.blending import Step
from plenovol.kernels.classify import classify_step, entry_between, level, nearest_fine
from plenovol.kernels.compile import device
from plenovol.kernels.cpu.packet import stack_array
from plenovol.kernels.cpu.spans import Spans
from plenovol.kernels.detail import classify_in_detail
from plenovol.kernels.inputs import MOST_STEPS_PER_STRIDE, Medium
from plenovol.kernels.lanes import (
    ZERO,
    Array,
    Floats,
    any_ray,
    maximum,
    select,
    single,
    truncate,
)
from plenovol.kernels.rays import STRIDE, Ray, cell_at, place_on
from plenovol.kernels.sampling import Cell, peak_between, sharpened, value_and_greatest

_BATCH = 8  # a batch ends with the stride that brings it to this many steps
_MOST_EMPTY = 4  # empty strides in a row, before the distance map is asked again
MOST_SAMPLES = _BATCH + MOST_STEPS_PER_STRIDE + 1
# Errors of shading add up over all the steps still to come. Where little light is left, those are few.
_LEAST_DISCOUNT = single(0.25)
_SPACING_TOLERANCE = single(1e-4)


class Sample(NamedTuple):
    place: Floats  # in planes
    cell: Cell
    value: Floats
    greatest: Floats  # of the cell's voxels


class Thresholds(NamedTuple):
    """The values above which a voxel is visible to each ray, and makes a stride take two steps, four, and the most."""

    floor: Floats
    dense_from: float
    hard_from: float
    hardest_from: float


class Seen(NamedTuple):
    """Lists of the steps that some ray can see."""

    steps: Array
    weights: Array  # how much each one's shading matters
    numbers: Array  # in the batch


@device
def sample_at(medium: Medium, ray: Ray, plane: float) -> Sample:
    place = place_on(ray, plane)
    cell = cell_at(medium.grid, ray, place)
    value, greatest = value_and_greatest(medium.grid, cell)
    return Sample(place, cell, value, greatest)


@device
def sample_batch(
    medium: Medium,
    ray: Ray,
    planes: tuple[float, float],
    thresholds: Thresholds,
    most_steps: int,
    samples: Array,
    strides: Array,
) -> tuple[int, float, bool]:
    """Fill `samples` with the ends of a run of steps, and `strides` with the number of each step's stride.

    `samples[0]` is given, for the first of `planes`.
    Returns the number of steps, the plane reached, and whether its last stride was empty. The sample there comes
    after the run's if so, and otherwise ends the run.
    """
    (plane, last), (floor, dense_from, hard_from, hardest_from) = planes, thresholds
    steps = empty = 0
    while plane < last and steps < _BATCH:
        front, back = samples[steps], sample_at(medium, ray, plane + STRIDE)
        peak = peak_between(front.value, back.value, maximum(front.greatest, back.greatest))
        visible = (peak > floor) & (back.place > front.place)
        if not any_ray(visible):
            plane, empty = plane + STRIDE, empty + 1
            samples[steps + (steps > 0)] = back
            if steps or empty == _MOST_EMPTY:
                return steps, plane, True
            continue
        parts = 1
        if any_ray(visible & (peak > dense_from)):
            parts = 2
            if any_ray(visible & (peak > hard_from)):
                parts = most_steps if any_ray(visible & (peak > hardest_from)) else 4
        samples[steps + parts] = back
        for part in range(1, parts):
            samples[steps + part] = sample_at(medium, ray, plane + STRIDE * single(part) / single(parts))
        for part in range(parts):
            strides[steps + part] = truncate(plane) >> 1
        plane, steps = plane + STRIDE, steps + parts
    return steps, plane, False


@device
def sharpen(samples: Array, steps: int, values: Array) -> None:
    values[0], values[steps] = samples[0].value, samples[steps].value
    for end in range(1, steps):
        before, here, after = samples[end - 1], samples[end], samples[end + 1]
        unevenness = (after.place - here.place) - (here.place - before.place)
        moved = sharpened(before.value, here.value, after.value, here.greatest)
        values[end] = select(unevenness * unevenness < _SPACING_TOLERANCE, moved, here.value)


@device
def classify(
    medium: Medium,
    ray: Ray,
    samples: Array,
    values: Array,
    steps: int,
    importance: Floats,
    occluding: bool,
    cutoff: float,
    seen: Seen,
    spans: Spans | None,
) -> int:
    """List the steps that some ray can see, and return how many there are. If `occluding`, each hides the next.

    Only a part of a mixture, which has `spans`, can have a transfer function with fine detail.
    """
    tables = medium.tables
    # Around sparse things such as vessels, most steps stay below every visible value.
    first, last = 0, steps
    while first < last and not any_ray(maximum(values[first], values[first + 1]) > tables.floor):
        first += 1
    if first == last:
        return 0
    while not any_ray(maximum(values[last - 1], values[last]) > tables.floor):
        last -= 1
    indices = stack_array(MOST_SAMPLES, truncate(ray.enter))
    for end in range(first, last + 1):
        indices[end] = nearest_fine(tables, values[end])
    for end in range(first, last + 1):
        indices[end] = level(tables, indices[end])
    for step in range(first, last):
        indices[step] = entry_between(indices[step], indices[step + 1])
    count = 0
    for step in range(first, last):
        length = (samples[step + 1].place - samples[step].place) * ray.length
        if spans is not None and len(tables.nodes):
            opacity, centre, colour = classify_in_detail(tables, values[step], values[step + 1], length)
        else:
            opacity, centre, colour = classify_step(tables, indices[step], length)
        weight = select(importance > cutoff, importance * opacity, ZERO)
        seen.steps[count], seen.weights[count], seen.numbers[count] = (
            Step(opacity, centre, colour),
            weight * maximum(importance, _LEAST_DISCOUNT),
            step,
        )
        count += any_ray(weight > ZERO)
        if occluding:
            importance -= weight
    return count
