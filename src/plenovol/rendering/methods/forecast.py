"""What a plan is likely to cost, and how far from true pixels it is likely to be.

Both are sums of terms, each times a coefficient that benchmarks/fit_models.py fits.
"""

import math
from typing import NamedTuple

from plenovol.rendering.backends.costs import Work
from plenovol.rendering.methods.pilot import Pilot
from plenovol.rendering.methods.plans import Outline, Plan, Slabbing


class Causes(NamedTuple):
    """The terms of a mean square error, in grey levels, or their coefficients."""

    cast_aliasing: float = 0  # of rays that are not filtered
    slab_aliasing: float = 0  # what the filter leaves of it
    slab_blur: float = 0  # from shifting by fractions of a pixel, however many rays there are
    enlarging: float = 0
    misplacing: float = 0  # each sample moves as its slab does, not as its own depth asks
    quick_march: float = 0
    quick_shading: float = 0
    converged_march: float = 0
    row_highlights: float = 0  # between the eyes whose highlights are kept
    grid_highlights: float = 0
    obliquity: float = 0  # oblique rays meet more than the key view's
    rounding: float = 0


COEFFICIENTS = Causes(0.008, 0.005, 0.005, 0.02, 1.0, 0.002, 1.0, 0.0005, 1.0, 1.0, 0.01, 0.2)


def causes(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> Causes:
    aliasing = pilot.ripple / plan.rays**1.5
    march = Causes(rounding=pilot.cover)
    if plan.converged:
        march = march._replace(converged_march=pilot.bend)
    else:
        march = march._replace(quick_march=pilot.bend, quick_shading=pilot.cover * outline.lit)
    if plan.keys is None or slabbing is None:
        return march._replace(cast_aliasing=aliasing)
    fan = outline.fans[plan.keys]
    outermost = max(*fan.outermost, 1e-9)
    slope = sum(slope * square for slope, square in zip(pilot.slope, fan.mean_square, strict=True)) / outermost**2
    # A highlight fades within about one over the root of the shininess, in radians.
    widths, highlight = min(fan.angle * math.sqrt(outline.shininess), 2.5), pilot.cover * outline.specular**2
    return march._replace(
        slab_aliasing=aliasing,
        slab_blur=pilot.bend if fan.angle or plan.rays == 1 else 0,
        enlarging=pilot.bend * (plan.reduction - 1) ** 2.5,
        misplacing=slope * (slabbing.spacing * plan.reduction) ** 2 / 12,
        row_highlights=highlight * widths**6 * fan.is_row,
        grid_highlights=highlight * widths**4 * (not fan.is_row),
        obliquity=pilot.brightness * fan.angle**4 * (not outline.maximum),
    )


def likely_error(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> float:
    return sum(term * factor for term, factor in zip(causes(outline, pilot, plan, slabbing), COEFFICIENTS, strict=True))


def work_of(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> Work:
    pixels = outline.views * outline.packets
    if plan.keys is None or slabbing is None:
        return _marching(pilot, plan, pixels * plan.rays)._replace(cast_packets=pixels * plan.rays)
    (nearest, farthest), keys, packets = outline.depths, math.prod(plan.keys), outline.packets / plan.reduction**2
    swept = keys * plan.rays * packets * slabbing.margin
    # What is near the camera hides the rest, and so holds more than its share of the work.
    cast = outline.views * packets * math.sqrt((slabbing.near - nearest) / (farthest - nearest))
    strides = slabbing.refinement * (farthest - slabbing.near) / outline.stride
    # A packet is in the slabs of the strides that it samples, and in at least one if it shows anything.
    slabs = min(pilot.samples * slabbing.refinement / strides, 1) * slabbing.slabs + pilot.cover
    return _marching(pilot, plan, swept * slabbing.refinement + cast)._replace(
        cast_packets=keys * plan.rays * packets + cast,
        swept_packets=swept * min(slabs, slabs * strides / (4 * slabbing.slabs) + pilot.cover),
        blended_packets=outline.views * packets * slabs,
        written_packets=outline.views * packets,
        enlarged_packets=pixels * (plan.reduction > 1),
        jobs=keys * len(outline.tiles),
    )


def _marching(pilot: Pilot, plan: Plan, packets: float) -> Work:
    samples, gradients = packets * pilot.samples, packets * pilot.gradients
    return Work(fine_samples=samples, fine_gradients=gradients) if plan.converged else Work(0, samples, gradients)
