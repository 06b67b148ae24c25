"""What a ray has gathered so far, and how one more sample adds to it."""

from typing import NamedTuple

from plenovol.kernels.classify import COLOUR_BITS, classify_peak, fine_level, gradient_factor
from plenovol.kernels.compile import device
from plenovol.kernels.depth import iso_depth, mean_depth, opacity_depth
from plenovol.kernels.inputs import DepthRule, Medium, RayGeometry
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ONE,
    TINY,
    ZERO,
    Floats,
    Integers,
    Mask,
    Triple,
    maximum,
    select,
    single,
    sqrt,
)
from plenovol.kernels.maths import along, dot, mix, power, scaled, total, unpack_colour
from plenovol.kernels.rays import NEVER, Ray
from plenovol.kernels.shading import diffuse, highlight

CUTOFF = single(1 / 512)  # light that cannot change a pixel by half a grey level


Sample = tuple[Floats, Floats, Integers]  # opacity, place and packed colour


class Trace(NamedTuple):
    colour: Triple  # premultiplied; for maximum intensity, the highest fine level, 1 if there is one, and 0
    transmittance: Floats
    specular_slope: tuple[Floats, Floats]  # how the highlights change with the ray's slope
    depth: Floats  # in planes; NEVER where the rule found none
    depth_weight: Floats  # the total weight behind a mean depth


@device
def start_trace(ray: Ray) -> Trace:
    nothing = ray.enter * ZERO
    return Trace((nothing, nothing, nothing), nothing + ONE, (nothing, nothing), nothing + NEVER, nothing)


@device
def needs_gradient(medium: Medium) -> bool:
    return medium.light.lit or medium.tables.gradient_scale > ZERO


@device
def merge(front: Sample, back: Sample) -> Sample:
    opacity = front[0] + back[0] - front[0] * back[0]
    place = mix(front[1], back[1], back[0] / maximum(front[0] + back[0], TINY))
    return opacity, place, select(back[0] > front[0], back[2], front[2])


@device
def add_sample(
    medium: Medium,
    geometry: RayGeometry,
    ray: Ray,
    rule: DepthRule,
    trace: Trace,
    sample: Sample,
    slopes: Triple,
) -> Trace:
    """Shade a sample, given the gradient per voxel, and blend it behind."""
    opacity, place, packed = sample
    colour, weight, specular_slope, depth = (
        unpack_colour(packed, COLOUR_BITS),
        trace.transmittance * opacity,
        trace.specular_slope,
        trace.depth,
    )
    if needs_gradient(medium):
        gradient = dot(slopes, geometry.right), dot(slopes, geometry.down), dot(slopes, geometry.forward)
        magnitude = sqrt(dot(gradient, gradient))
        if medium.tables.gradient_scale > ZERO:
            weight = trace.transmittance * (ONE - power(ONE - opacity, gradient_factor(medium.tables, magnitude)))
        normal = scaled(gradient, ONE / maximum(magnitude, TINY))
        colour = scaled(colour, diffuse(medium.light, normal))
        if medium.light.specular > ZERO:
            shine, slope_x, slope_y = highlight(medium.light, normal, ray.heading)
            colour = colour[0] + shine, colour[1] + shine, colour[2] + shine
            specular_slope = specular_slope[0] + slope_x * weight, specular_slope[1] + slope_y * weight
    if rule.high < HUGE:
        depth = opacity_depth(rule, depth, place, ONE - trace.transmittance, ONE - trace.transmittance + weight)
    depth_weight = trace.depth_weight
    if rule.mean:
        depth, depth_weight = mean_depth(depth, depth_weight, place, total(colour) * weight * opacity)
    return Trace(along(trace.colour, colour, weight), trace.transmittance - weight, specular_slope, depth, depth_weight)


@device
def add_iso(rule: DepthRule, trace: Trace, places: tuple[Floats, Floats], values: tuple[Floats, Floats]) -> Trace:
    return Trace(
        trace.colour,
        trace.transmittance,
        trace.specular_slope,
        iso_depth(rule, trace.depth, places, values),
        trace.depth_weight,
    )


@device
def unfinished(rule: DepthRule, trace: Trace, cutoff: float) -> Mask:
    """An isosurface has a depth even behind something opaque."""
    return (trace.transmittance > cutoff) | (trace.depth >= NEVER) & (rule.iso < HUGE)


@device
def add_peak(medium: Medium, trace: Trace, counts: Mask, place: Floats, value: Floats) -> Trace:
    """Keep the higher value, and its depth, for maximum intensity projection."""
    fine = fine_level(medium.tables, value)
    higher = counts & (fine > trace.colour[0])
    peak = select(higher, fine, trace.colour[0])
    depth = select(higher & (fine > ONE), place, trace.depth)
    colour = peak, select(peak > ZERO, ONE, ZERO), trace.colour[2]
    return Trace(colour, trace.transmittance, trace.specular_slope, depth, trace.depth_weight)


@device
def shifted_peak(level: Floats, coverage: Floats) -> Floats:
    """A peak from those two channels of a slab, filtered. Rays that met nothing are left out of the average.

    Otherwise each slab's edge would pass through every lower level, and overshoot beside it.
    """
    return select(coverage > HALF, level / maximum(coverage, HALF), ZERO)


@device
def over_background(medium: Medium, colour: Triple, light: Floats, background: Triple) -> Triple:
    """The pixel that a whole trace makes."""
    if medium.maximum:
        opacity, shown = classify_peak(medium.tables, colour[0])
        colour, light = scaled(shown, opacity), ONE - opacity
    return along(colour, background, light)
