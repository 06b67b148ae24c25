"""A packet's walk through the parts of a scene that are surfaces: labels, and the faces of cuts.

Slabs shift against each other, so a surface would crack where it passes from one to the next. An opaque one therefore
gets a backing at the front of the slab behind it, which no single ray can see.
"""

from plenovol.kernels.blending import Matter
from plenovol.kernels.compile import device
from plenovol.kernels.cpu.march import Binning, Progress, slab_and_need
from plenovol.kernels.cpu.packet import broadcast
from plenovol.kernels.cpu.spans import Spans, add_to_span
from plenovol.kernels.cuts import cut_face, enters_between
from plenovol.kernels.inputs import Part
from plenovol.kernels.labels import (
    Corners,
    corners_of,
    crossing,
    flat_surface,
    label_in,
    lit_surface,
    majority,
    near_surface,
)
from plenovol.kernels.lanes import ONE, ZERO, Array, Floats, Integers, Mask, Triple, any_ray, select, single, truncate
from plenovol.kernels.maths import mix
from plenovol.kernels.rays import STRIDE, Ray, cell_at, place_on, plane_range

BACKING = single(14)  # planes behind a cut that are backed with its face
# Planes by which they are taken to be nearer. At a cut, labels lie over its face, and the face over the volumes.
_CAP_LEAD, _FACE_LEAD = single(0.12), single(0.06)
_OPAQUE = single(0.995)


@device
def _starts_slab(binning: Binning | None, stride: int) -> bool:
    if binning is None:
        return False
    return stride > 0 and binning.slab_of[stride] != binning.slab_of[stride - 1]


@device
def _unless(hidden: Mask, matter: Matter) -> Matter:
    return Matter(select(hidden, ZERO, matter.opacity), matter.colour, matter.side_highlights)


@device
def _add_cap(part: Part, ray: Ray, plane: float, label: Integers, backing: bool, spans: Spans) -> Floats:
    """Where rays start inside a label. Returns the opacity."""
    cut = enters_between(ray, plane - BACKING if backing else plane, plane + STRIDE) & (label > 0)
    if not any_ray(cut):
        return broadcast(ZERO)
    at_entry = majority(corners_of(part.medium.grid, cell_at(part.medium.grid, ray, ray.enter)), label) > ZERO
    cap = flat_surface(part.medium, select(cut & (at_entry | (ray.enter >= plane)), label, 0))
    cap = _unless((ray.enter < plane) & (cap.opacity < _OPAQUE), cap)
    add_to_span(spans, truncate(plane) >> 1, cap, place_on(ray, plane) - _CAP_LEAD, ZERO)
    return cap.opacity


@device
def _backed(part: Part, ray: Ray, plane: float, corners: Corners, label: Integers) -> Integers:
    """The label that each ray is in, where that is opaque and its surface is near; elsewhere the background."""
    inside = (label > 0) & (ray.enter < plane) & (ray.leave > plane) & near_surface(corners, label)
    if not any_ray(inside):
        return label * 0
    return select(inside & (flat_surface(part.medium, label).opacity >= _OPAQUE), label, 0)


@device
def march_labels(
    part: Part,
    ray: Ray,
    planes: tuple[float, float],
    traces: Array,
    binning: Binning | None,
    side_headings: tuple[Triple, Triple] | None,
    spans: Spans,
) -> Progress:
    """Add a surface to `spans` wherever a ray enters a label."""
    medium, grid, cutoff, steps = part.medium, part.medium.grid, part.quadrature.cutoff, part.quadrature.most_steps
    (plane, last), (one_slab, need) = plane_range(ray, planes[0], planes[1]), slab_and_need(binning)
    importance = traces[0].transmittance * need if one_slab else broadcast(need)
    front_place = place_on(ray, plane)
    front = corners_of(grid, cell_at(grid, ray, front_place))
    label, samples, gradients = front.near.labels[0], 0, 0
    if any_ray(majority(front, label) <= ZERO):
        label = label_in(front)
    while plane < last and any_ray(importance > cutoff):
        stride = truncate(plane) >> 1
        backing = _starts_slab(binning, stride)
        opacity = _add_cap(part, ray, plane, label, backing, spans)
        if one_slab:
            importance *= ONE - opacity
        # Step 0 is the backing.
        for step in range(0 if backing else 1, steps + 1):
            place = front_place
            if step == 0:
                met = _backed(part, ray, plane, front, label)
            else:
                back_place, met = place_on(ray, plane + STRIDE * single(step) / single(steps)), label * 0
                back = corners_of(grid, cell_at(grid, ray, back_place))
                if any_ray((majority(back, label) <= ZERO) & (importance > cutoff)):
                    entered = label_in(back)
                    place = mix(front_place, back_place, crossing(front, label, back, entered))
                    met, label = select(entered != label, entered, 0), entered
                front, front_place = back, back_place
            met = select(importance > cutoff, met, 0)
            if not any_ray(met > 0):
                continue
            surface = flat_surface(medium, met)
            if any_ray(surface.opacity > ZERO):
                if medium.light.lit:
                    surface = lit_surface(medium, part.geometry, surface, ray, place, met, side_headings)
                    gradients += 1
                add_to_span(spans, stride, surface, place, ZERO)
                if one_slab:
                    importance *= ONE - surface.opacity
        plane, samples = plane + STRIDE, samples + steps
    return Progress(planes[1], False, samples, gradients)


@device
def march_face(
    part: Part, ray: Ray, entry: Floats, planes: tuple[float, float], binning: Binning | None, spans: Spans
) -> Progress:
    """Add the face at `entry`, where the cuts alone would let each ray in."""
    plane = planes[0]
    while plane < planes[1]:
        stride = truncate(plane) >> 1
        first = plane - BACKING if _starts_slab(binning, stride) else plane
        shown = enters_between(ray, first, plane + STRIDE) & (ray.enter <= entry)
        if any_ray(shown):
            face = cut_face(part.medium, ray, shown)
            face = _unless((ray.enter < plane) & (face.opacity < _OPAQUE), face)
            add_to_span(spans, stride, face, place_on(ray, plane) - _FACE_LEAD, ZERO)
        plane += STRIDE
    return Progress(planes[1], False, 0, 0)
