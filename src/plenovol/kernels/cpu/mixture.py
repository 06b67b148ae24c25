"""A packet's walk through a scene of several parts.

Each part skips its own empty space and takes its own steps, over a run of strides at a time. The spans of the parts
are then mixed, and blended in order. Where there is only one volume, it goes on by itself until another part begins.
"""

from typing import Any

from numba import types

from plenovol.kernels.blending import blend, unfinished
from plenovol.kernels.compile import by_type, device, kernel
from plenovol.kernels.cpu.march import Binning, Progress, march, slab_and_need, trace_number
from plenovol.kernels.cpu.packet import load_record, stack_array, store_record
from plenovol.kernels.cpu.spans import MOST_SPANS, Spans
from plenovol.kernels.cpu.surfaces import BACKING, march_face, march_labels
from plenovol.kernels.cuts import kept_ray, run_in_mask
from plenovol.kernels.inputs import FACE, LABELS, MOST_PARTS, SCAN, DepthRule, Medium, Part, Quadrature, RayGeometry
from plenovol.kernels.lanes import HUGE, ZERO, Array, Floats, Triple, any_ray, select, single, truncate
from plenovol.kernels.mixing import Span, matter_of, mixed
from plenovol.kernels.moments import add_to_moments
from plenovol.kernels.rays import NEVER, STRIDE, Ray, between, narrowed, next_visible

_RUN = single(MOST_SPANS * STRIDE)


@kernel
def store_part(room: Array, example: Part, number: int, part: Part) -> None:
    """Kernels cannot index a list, so parts lie side by side in `room`. The caller keeps their arrays alive."""
    store_record(room, number, example if number < 0 else part)  # the choice makes Numba check that the types agree


@device
def _next_plane(part: Part, ray: Ray, plane: float, last: float) -> float:
    if part.kind == FACE:  # it lies where the rays enter
        ray = between(ray, ray.enter, select(ray.enter < NEVER, ray.enter + BACKING, ZERO))
    return next_visible(part.medium, ray, plane, last)


@device
def _march_part(
    part: Part,
    ray: Ray,
    entry: Floats,
    planes: tuple[float, float],
    rule: DepthRule,
    traces: Array,
    binning: Binning | None,
    side_headings: tuple[Triple, Triple] | None,
    moments: Array,
    spans: Spans,
) -> Progress:
    if part.kind == FACE:
        return march_face(part, ray, entry, planes, binning, spans)
    if part.kind == LABELS:
        return march_labels(part, ray, planes, traces, binning, side_headings, spans)
    rule = DepthRule(rule.low, rule.high, rule.iso if part.kind == SCAN else HUGE, rule.mean)
    return march(
        part.medium, part.geometry, ray, planes, part.quadrature, rule, traces, binning, side_headings, moments, spans
    )


@device
def _mix_into(all_parts: Array, filled: int, spans: Spans) -> int:
    """Returns the bits of the spans that are then filled."""
    own, slot = spans.filled[0], 0
    while own >> slot:
        if own >> slot & 1:
            all_parts[slot] = mixed(all_parts[slot], spans.at[slot]) if filled >> slot & 1 else spans.at[slot]
        slot += 1
    return filled | own


@device
def _blend_spans(
    geometry: RayGeometry,
    rule: DepthRule,
    spans: Array,
    filled: int,
    stride: int,
    traces: Array,
    binning: Binning | None,
    moments: Array,
) -> None:
    """The first span is that of `stride`."""
    slot = 0
    while filled >> slot:
        if filled >> slot & 1:
            (matter, place), number = matter_of(spans[slot]), trace_number(binning, stride + slot)
            before, place = traces[number], place + STRIDE * single(stride + slot)
            traces[number] = blend(rule, before, matter, place)
            if moments is not None:
                add_to_moments(moments, geometry, before, traces[number], place)
        slot += 1


def _march_mixture(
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
) -> Progress:
    parts, count, mask, masked = medium.mixture
    (plane, last), (one_slab, need) = planes, slab_and_need(binning)
    rays, next_planes = stack_array(MOST_PARTS, ray), stack_array(MOST_PARTS, ZERO)
    for number in range(count):
        rays[number], next_planes[number] = kept_ray(load_record(parts, number, mask), ray), plane
    mask_ray = kept_ray(mask, ray) if masked else ray
    x = ray.enter
    example = Span(x, (x, x, x), (x, x), (x, x))
    all_parts, one_part, bits = stack_array(MOST_SPANS, example), stack_array(MOST_SPANS, example), stack_array(1, 0)

    blended, samples, gradients = False, 0, 0
    while plane < last:
        wanted = unfinished(rule, traces[0], traces[0].transmittance * need, quadrature.cutoff)
        if one_slab and not medium.maximum and not any_ray(wanted):
            plane = last
            break
        if masked:
            plane = next_visible(mask.medium, mask_ray, plane, last)
        # Spans are needed from where a second part begins, or a surface does.
        start = shared_from = HUGE
        for number in range(count):
            part, own = load_record(parts, number, mask), max(next_planes[number], plane)
            if own < last:
                own = _next_plane(part, rays[number], own, last)
            is_surface = part.kind == LABELS or part.kind == FACE
            shared_from = min(shared_from, own if is_surface else max(start, own))
            next_planes[number], start = own, min(start, own)
        if start >= last:
            plane = start
            break

        alone = shared_from >= min(start + _RUN, last)
        # A mask is read over the whole of a run, even if the rays end early in it.
        plane, run = min(shared_from if alone and not masked else start + _RUN, last), ray
        if masked:
            run, plane = run_in_mask(mask.medium.grid, mask_ray, start, plane)
        spans, filled = Spans(truncate(start) >> 1, one_part, bits, alone), 0
        for number in range(count):
            if next_planes[number] < plane:
                part, own_planes, bits[0] = load_record(parts, number, mask), (next_planes[number], plane), 0
                own_ray, entry = narrowed(rays[number], run.enter, run.leave), rays[number].enter
                progress = _march_part(
                    part, own_ray, entry, own_planes, rule, traces, binning, side_headings, moments, spans
                )
                next_planes[number], filled = plane if masked else progress.resume, _mix_into(all_parts, filled, spans)
                blended = blended or progress.blended or filled > 0
                samples, gradients = samples + progress.samples, gradients + progress.gradients
        _blend_spans(geometry, rule, all_parts, filled, spans.first, traces, binning, moments)
    return Progress(plane, blended, samples, gradients)


def _march_volume(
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
) -> Progress:
    return march(medium, geometry, ray, planes, quadrature, rule, traces, binning, side_headings, moments, None)


@by_type
def march_scene(medium: Any, *_: Any) -> Any:
    """As `march`, for any scene. One volume alone does not compile the code for mixtures."""
    return _march_volume if medium.types[Medium._fields.index("mixture")] == types.none else _march_mixture
