"""What a plan is likely to cost, and how far from true pixels it is likely to be.

Both are sums of terms, each times a coefficient that benchmarks/fit_models.py fits.
"""

import math
from operator import mul
from typing import NamedTuple

from plenovol.rendering.backends.costs import Work
from plenovol.rendering.backends.slabs import SEGMENT
from plenovol.rendering.methods.pilot import Pilot
from plenovol.rendering.methods.plans import March, Outline, Plan, Slabbing


class Causes(NamedTuple):
    """The terms of a mean square error, in grey levels, or their coefficients."""

    cast_aliasing: float = 0  # of rays that are not filtered
    slab_aliasing: float = 0  # what the filter leaves of it
    slab_blur: float = 0  # from shifting by fractions of a pixel, however many rays there are
    softening: float = 0  # by the filter for one ray a pixel
    peak_blur: float = 0  # a maximum of filtered slabs is not the filtered maximum
    magnified_blur: float = 0  # what remains of those when the views are drawn larger and averaged down
    enlarged_detail: float = 0
    enlarged_edges: float = 0
    misplacing: float = 0  # each sample moves as its slab does, not as its own depth asks
    quick_shading: float = 0
    quick_peaks: float = 0
    quick_edges: float = 0  # steps misplace a hard edge, by more pixels the larger the voxels are
    converged_shading: float = 0
    converged_edges: float = 0
    key_views: float = 0  # whatever else sets a view apart from its key view


_SAMPLES_PER_ABRUPT_STRIDE = 2  # the pilot counts samples, and a stride across a hard edge takes several
_CROWD = 3  # specks in one packet of one segment
ROUNDING = 1 / 12  # the mean square error of rounding to whole grey levels
COEFFICIENTS = Causes(
    cast_aliasing=0.0197,
    slab_aliasing=0.00379,
    slab_blur=0.00444,
    softening=0.00104,
    peak_blur=0.00465,
    magnified_blur=0.00306,
    enlarged_detail=0.0803,
    enlarged_edges=0.0332,
    misplacing=0.531,
    quick_shading=1.49,
    quick_peaks=0.00497,
    quick_edges=0.000521,
    converged_shading=0.304,
    converged_edges=0.000285,
    key_views=0.117,
)


def _march_causes(outline: Outline, pilot: Pilot, march: March) -> Causes:
    shading, edges = pilot.cover * outline.lit, pilot.aliasing * min(outline.pixels_per_voxel, 12) ** 2
    if march is March.QUICK:
        quick = Causes(quick_shading=shading, quick_peaks=pilot.bend * outline.maximum * outline.pixels_per_voxel)
        return quick._replace(converged_edges=edges) if outline.abrupt else quick._replace(quick_edges=edges)
    return Causes(converged_shading=shading * march.share_of_error, converged_edges=edges * march.share_of_error)


def likely_march_error(outline: Outline, pilot: Pilot, march: March) -> float:
    """The part of a plan's `likely_error` that its steps along the rays cause."""
    return sum(map(mul, _march_causes(outline, pilot, march), COEFFICIENTS))


def causes(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> Causes:
    reduction, magnification = max(1 / plan.scale, 1), max(plan.scale, 1)
    aliasing = pilot.aliasing / (plan.rays * magnification**2) ** 1.5
    march = _march_causes(outline, pilot, plan.march)
    if plan.keys is None or slabbing is None:
        return march._replace(cast_aliasing=aliasing)
    fan = outline.fans[plan.keys]
    outermost = max(*fan.outermost, 1e-9)
    slope = sum(slope * square for slope, square in zip(pilot.slope, fan.mean_square, strict=True)) / outermost**2
    shifted = fan.angle > 0
    blurred = pilot.bend * (magnification == 1)
    return march._replace(
        slab_aliasing=aliasing,
        slab_blur=blurred * shifted,
        softening=blurred * (plan.rays == 1),
        peak_blur=pilot.bend / magnification**2 * shifted * outline.maximum,
        magnified_blur=(pilot.bend - blurred) / magnification**3,
        enlarged_detail=pilot.bend * (reduction - 1) ** 2.5,
        enlarged_edges=pilot.aliasing * (reduction - 1),
        misplacing=slope * (slabbing.spacing / plan.scale) ** 2 / 12,
        key_views=pilot.cover * shifted,
    )


def likely_error(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> float:
    return ROUNDING * pilot.cover + sum(map(mul, causes(outline, pilot, plan, slabbing), COEFFICIENTS))


def work_of(outline: Outline, pilot: Pilot, plan: Plan, slabbing: Slabbing | None) -> Work:
    pixels = outline.views * outline.packets
    if plan.keys is None or slabbing is None:
        return _marching(pilot, plan, pixels * plan.rays)._replace(cast_packets=pixels * plan.rays)
    (nearest, farthest), keys, packets = outline.depths, math.prod(plan.keys), outline.packets * plan.scale**2
    swept = keys * plan.rays * packets * slabbing.margin
    # What is near the camera hides the rest, and so holds more than its share of the work.
    cast = outline.views * min(packets, outline.packets) * math.sqrt((slabbing.near - nearest) / (farthest - nearest))
    strides = slabbing.refinement * (farthest - slabbing.near) / outline.stride
    # A packet is in the slabs of the strides that it samples, and in at least one if it shows anything.
    sampled = pilot.samples / (_SAMPLES_PER_ABRUPT_STRIDE if outline.abrupt else 1)
    slabs = min(sampled * slabbing.refinement / strides, 1) * slabbing.slabs + pilot.cover
    # A speck costs a few marches of one segment, until specks are so many that every segment has all their rays.
    segments = min(slabs, slabs * strides / (SEGMENT * slabbing.slabs) + pilot.cover) + 1e-9
    density = plan.rays * plan.scale**2
    # A segment takes the rays of its narrowest speck, which are far more than the mean where specks crowd.
    crowding = max(1 - _CROWD * segments / max(pilot.specks / plan.scale**2, 1e-9), 0)
    speck_rays = pilot.mean_speck_rays + crowding * max(pilot.speck_rays - pilot.mean_speck_rays, 0)
    most = segments * max(speck_rays / density - 1, 0) + 1e-9
    speck_marches = most * -math.expm1(-2 * pilot.specks / (density * most))
    # Finer strides take fewer steps each across a hard edge, so there they add little.
    finer = slabbing.refinement ** (1 / 3 if outline.abrupt else 1)
    return _marching(pilot, plan, swept * finer + cast)._replace(
        cast_packets=keys * plan.rays * packets + cast,
        swept_packets=swept * segments,
        speck_packets=swept * speck_marches,
        blended_packets=outline.views * packets * slabs,
        written_packets=outline.views * packets,
        enlarged_packets=pixels * (plan.scale < 1),
        jobs=keys * len(outline.tiles),
    )


def _marching(pilot: Pilot, plan: Plan, packets: float) -> Work:
    packets *= plan.march.value.strides_per_voxel
    samples, gradients = packets * pilot.samples, packets * pilot.gradients
    if plan.march is March.QUICK:
        return Work(samples=samples, gradients=gradients)
    return Work(fine_samples=samples, fine_gradients=gradients)
