"""A packet's walk through the volume, a batch of steps at a time."""

from typing import NamedTuple

from plenovol.kernels.blending import (
    Step,
    add_iso,
    add_peak,
    blend,
    lit_matter,
    needs_gradient,
    step_opacity,
    unfinished,
)
from plenovol.kernels.classify import COLOUR_BITS, value_of_fine
from plenovol.kernels.compile import device
from plenovol.kernels.cpu.batch import (
    MOST_SAMPLES,
    Sample,
    Seen,
    Thresholds,
    classify,
    sample_at,
    sample_batch,
    sharpen,
)
from plenovol.kernels.cpu.packet import broadcast, stack_array
from plenovol.kernels.cpu.spans import Spans, add_to_span
from plenovol.kernels.inputs import FINE_LEVELS, DepthRule, Medium, Quadrature, RayGeometry
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ONE,
    TWO,
    ZERO,
    Array,
    Floats,
    Mask,
    Triple,
    any_ray,
    highest,
    maximum,
    select,
    single,
    truncate,
)
from plenovol.kernels.maths import along, dot, mix, unpack_colour
from plenovol.kernels.mixing import step_variance
from plenovol.kernels.moments import add_to_moments
from plenovol.kernels.occlusion import occluded
from plenovol.kernels.rays import Ray, cell_at, plane_range, skip_empty
from plenovol.kernels.sampling import colour_in, differences_in
from plenovol.kernels.shading import Shade, absorption_spread, shade_step

_LAST_FINE = single(FINE_LEVELS - 1)


class Binning(NamedTuple):
    """How a march shares its steps among slabs, each with a trace of its own."""

    slab_of: Array  # [stride]
    first_slab: int  # that of the first trace
    one_slab: bool  # otherwise no step hides another, since other eyes see between slabs
    # The most of its light that reaches a pixel; for maximum intensity, the top share of the fine levels that can show.
    need: float


class Progress(NamedTuple):
    resume: float  # the plane where a later march may go on without missing anything
    blended: bool  # whether anything was added
    samples: int
    gradients: int


class Gradients(NamedTuple):
    """For shading a batch."""

    at_sample: Array
    fronts: Array  # for each step that is seen, the two samples whose gradients shade it
    backs: Array


@device
def _share_shadings(seen: Seen, count: int, faint: float, gradients: Gradients) -> None:
    """A step is shaded from its own ends, unless it and its neighbours add up to `faint`: those share one sample."""
    first = 0
    while first < count:
        end, total = first + 1, seen.weights[first]
        while end < count and not any_ray(total + seen.weights[end] > faint):
            total += seen.weights[end]
            end += 1
        if end == first + 1:
            gradients.fronts[first], gradients.backs[first] = seen.numbers[first], seen.numbers[first] + 1
        else:
            for step in range(first, end):
                gradients.fronts[step] = gradients.backs[step] = seen.numbers[(first + end) >> 1]
        first = end


@device
def _read_gradients(
    medium: Medium, geometry: RayGeometry, samples: Array, count: int, known: int, gradients: Gradients
) -> tuple[int, int]:
    """Twice the gradient per mm, in the camera's axes, at those samples after `known` that shade a step.

    Returns the last such sample, and how many there were.
    """
    reads = 0
    for turn in range(2 * count):
        sample = gradients.backs[turn >> 1] if turn & 1 else gradients.fronts[turn >> 1]
        if sample > known:
            rise = differences_in(medium.grid, samples[sample].cell)
            gradients.at_sample[sample] = (
                dot(rise, geometry.right),
                dot(rise, geometry.down),
                dot(rise, geometry.forward),
            )
            known, reads = sample, reads + 1
    return known, reads


@device
def _shade(
    medium: Medium,
    geometry: RayGeometry,
    quadrature: Quadrature,
    ray: Ray,
    side_headings: tuple[Triple, Triple] | None,
    samples: Array,
    seen: Seen,
    gradients: Gradients,
    step: int,
    previous: Shade,
) -> Shade:
    front, back, weight = gradients.fronts[step], gradients.backs[step], seen.weights[step]
    if not medium.light.lit or (step > 0 and front == back == gradients.fronts[step - 1]):
        return previous
    points = 1
    if front != back and any_ray(weight > quadrature.two_points):
        points = 2 + any_ray(weight > quadrature.three_points)
    opacity, centre, _ = seen.steps[step]
    ends, spread = (gradients.at_sample[front], gradients.at_sample[back]), absorption_spread(opacity, centre)
    shade = shade_step(medium.light, ends[0], ends[1], centre, spread, points, ray.heading, side_headings)
    if medium.occlusion.strength > ZERO:
        place = mix(samples[front].place, samples[back].place, centre)
        gradient = along(ends[0], along(ends[1], ends[0], -ONE), centre)
        return occluded(shade, medium.occlusion, geometry, ray, place, gradient)
    return shade


@device
def _thresholds(medium: Medium, quadrature: Quadrature, importance: Floats, wanted: Mask) -> Thresholds:
    """The less light is left, the more a stride may absorb before it is cut."""
    octave, most, cut_from = 0, highest(importance), quadrature.cut_from
    while most < HALF and octave < len(cut_from) - 1:
        octave, most = octave + 1, most * TWO
    floor = select(wanted, medium.tables.floor, HUGE)
    return Thresholds(floor, cut_from[octave, 0], cut_from[octave, 1], cut_from[octave, 2])


@device
def _peak_thresholds(medium: Medium, quadrature: Quadrature, peak: Floats) -> Thresholds:
    """For maximum intensity, only a value above the highest fine level so far can show."""
    floor = maximum(select(peak > ZERO, value_of_fine(medium.tables, peak), -HUGE), medium.tables.floor)
    return Thresholds(floor, quadrature.cut_from[0, 0], quadrature.cut_from[0, 1], quadrature.cut_from[0, 2])


@device
def slab_and_need(binning: Binning | None) -> tuple[bool, float]:
    """`one_slab` and `need`, also for a march that has no slabs."""
    if binning is None:
        return True, ONE
    return binning.one_slab, binning.need


@device
def trace_number(binning: Binning | None, stride: int) -> int:
    if binning is None:
        return 0
    return binning.slab_of[stride] - binning.first_slab


@device
def march(
    medium: Medium,
    geometry: RayGeometry,
    ray: Ray,
    planes: tuple[float, float],
    quadrature: Quadrature,
    rule: DepthRule,
    traces: Array,
    binning: Binning | None,
    side_headings: tuple[Triple, Triple] | None,
    moments: Array,
    spans: Spans | None,
) -> Progress:
    """Add what rays meet between two planes, which are whole strides from plane 0, to `traces`.

    Without `binning` there is one trace. With it, the caller has skipped the empty space before the first plane.
    Depth moments are added to `moments`. A part that shares its run with others adds its steps to `spans` instead, and
    only peaks and isosurfaces to `traces`. Arguments that are None cost nothing: their code is not compiled.
    """
    floats, nothing = ray.enter, ray.enter * ZERO
    samples = stack_array(MOST_SAMPLES, Sample(floats, cell_at(medium.grid, ray, floats), floats, floats))
    values, strides = stack_array(MOST_SAMPLES, floats), stack_array(MOST_SAMPLES, 0)
    step_room = stack_array(MOST_SAMPLES, Step(floats, floats, truncate(floats)))
    seen = Seen(step_room, stack_array(MOST_SAMPLES, floats), stack_array(MOST_SAMPLES, 0))
    gradients = Gradients(
        stack_array(MOST_SAMPLES, ray.step), stack_array(MOST_SAMPLES, 0), stack_array(MOST_SAMPLES, 0)
    )

    (one_slab, need), in_empty_space = slab_and_need(binning), binning is None
    # A gradient opacity is applied while blending, so until then no step is known to hide another.
    plain = medium.tables.gradient_scale == ZERO
    plane, last = plane_range(ray, planes[0], planes[1])
    sampled_plane, gradient_known, blended, sample_reads, gradient_reads = -ONE, False, False, 0, 0
    passed = nothing + ONE  # the light that gets through `spans`
    while plane < last:
        importance = traces[0].transmittance * passed * need if one_slab else broadcast(need)
        wanted = unfinished(rule, traces[0], importance, quadrature.cutoff) | medium.maximum
        if not any_ray(wanted):
            break
        if in_empty_space:
            plane = skip_empty(medium, ray, plane, last, wanted)
            if plane >= last:
                break
        if plane != sampled_plane:
            samples[0] = sample_at(medium, ray, plane)
        if medium.maximum:
            peak = maximum(traces[0].colour[0] if one_slab else nothing, (ONE - need) * _LAST_FINE)
            thresholds = _peak_thresholds(medium, quadrature, peak)
        else:
            thresholds = _thresholds(medium, quadrature, importance, wanted)
        start = plane
        steps, plane, in_empty_space = sample_batch(
            medium, ray, (plane, last), thresholds, quadrature.most_steps, samples, strides
        )
        sampled_plane, sample_reads = plane, sample_reads + max(steps, truncate(plane - start) >> 1)
        known = 0 if gradient_known and strides[0] == truncate(start) >> 1 else -1
        gradient_known = False
        if steps == 0:
            continue

        if medium.maximum:
            for step in range(steps):
                number, crosses = trace_number(binning, strides[step]), samples[step + 1].place > samples[step].place
                for end in range(step, step + 2):
                    traces[number] = add_peak(medium, traces[number], crosses, samples[end].place, samples[end].value)
            samples[0], blended = samples[steps + in_empty_space], True
            continue

        sharpen(samples, steps, values)
        occluding = one_slab and plain
        count = classify(medium, ray, samples, values, steps, importance, occluding, quadrature.cutoff, seen, spans)
        if needs_gradient(medium):
            _share_shadings(seen, count, quadrature.faint if plain else ZERO, gradients)
            known, reads = _read_gradients(medium, geometry, samples, count, known, gradients)
            gradient_known, gradient_reads = known == steps and not in_empty_space, gradient_reads + reads
        shade, gradient = Shade(nothing + ONE, nothing, (nothing, nothing)), ray.step
        for step in range(count):
            shade = _shade(medium, geometry, quadrature, ray, side_headings, samples, seen, gradients, step, shade)
            sample, centre = seen.numbers[step], seen.steps[step].centre
            if not plain:
                front, back = gradients.at_sample[gradients.fronts[step]], gradients.at_sample[gradients.backs[step]]
                gradient = along(front, along(back, front, -ONE), centre)
            ends = samples[sample].place, samples[sample + 1].place
            place, colour = mix(ends[0], ends[1], centre), unpack_colour(seen.steps[step].colour, COLOUR_BITS)
            opacity = step_opacity(medium, seen.steps[step], gradient)
            if spans is not None and len(medium.grid.voxels.words):
                colour = colour_in(medium.grid, medium.grid.voxels.words, cell_at(medium.grid, ray, place))
            if spans is not None and not spans.alone:
                variance = step_variance(centre, ends[1] - ends[0])
                add_to_span(spans, strides[sample], lit_matter(opacity, colour, shade), place, variance)
                passed *= ONE - opacity
                continue
            number = trace_number(binning, strides[sample])
            before = traces[number]
            traces[number] = blend(rule, before, lit_matter(opacity, colour, shade), place)
            if moments is not None:
                add_to_moments(moments, geometry, before, traces[number], place)
        for step in range(steps if rule.iso < HUGE else 0):
            places = samples[step].place, samples[step + 1].place
            traces[0] = add_iso(rule, traces[0], places, (values[step], values[step + 1]))
        samples[0], gradients.at_sample[0] = samples[steps + in_empty_space], gradients.at_sample[steps]
        # Values above the floor can be clear too, as those between the two sides of a signed map are.
        blended, in_empty_space = blended or count > 0, in_empty_space or count == 0
    # A leap made after a ray went dark did not look ahead for that ray.
    dark = one_slab and any_ray(traces[0].transmittance * passed * need <= quadrature.cutoff)
    return Progress(planes[1] if dark else plane, blended, sample_reads, gradient_reads)
