"""What a ray has gathered so far, and how one more step adds to it."""

from typing import NamedTuple

from plenovol.kernels.classify import classify_peak, fine_level, gradient_factor
from plenovol.kernels.compile import device
from plenovol.kernels.depth import iso_depth, mean_depth, opacity_depth
from plenovol.kernels.inputs import DepthRule, Medium
from plenovol.kernels.lanes import HALF, HUGE, ONE, ZERO, Floats, Integers, Mask, Triple, select, sqrt
from plenovol.kernels.maths import along, dot, power, scaled, total
from plenovol.kernels.rays import NEVER
from plenovol.kernels.shading import Shade


class Step(NamedTuple):
    """What a ray meets between two samples."""

    opacity: Floats
    centre: Floats  # how far along it the light is absorbed, from 0 to 1
    colour: Integers  # packed


class Matter(NamedTuple):
    """A step, or a surface, once it is shaded."""

    opacity: Floats
    colour: Triple
    side_highlights: tuple[Floats, Floats]  # as a trace's


class Trace(NamedTuple):
    colour: Triple  # premultiplied; for maximum intensity, the first channel is the highest fine level
    transmittance: Floats
    side_highlights: tuple[Floats, Floats]  # how much more highlight two other eyes would see
    depth: Floats  # in planes; NEVER where the rule found none
    depth_weight: Floats  # the total weight behind a mean depth


@device
def start_trace(example: Floats) -> Trace:
    """For as many rays as the example has."""
    nothing = example * ZERO
    return Trace((nothing, nothing, nothing), nothing + ONE, (nothing, nothing), nothing + NEVER, nothing)


@device
def needs_gradient(medium: Medium) -> bool:
    return medium.light.lit or medium.tables.gradient_scale > ZERO


@device
def lit_matter(opacity: Floats, colour: Triple, shade: Shade) -> Matter:
    red, green, blue = scaled(colour, shade.diffuse)
    return Matter(
        opacity,
        (red + shade.highlight, green + shade.highlight, blue + shade.highlight),
        (shade.side_highlights[0] - shade.highlight, shade.side_highlights[1] - shade.highlight),
    )


@device
def step_opacity(medium: Medium, step: Step, gradient: Triple) -> Floats:
    """`gradient` is twice the true one, and only a gradient opacity reads it."""
    if medium.tables.gradient_scale > ZERO:
        return ONE - power(ONE - step.opacity, gradient_factor(medium.tables, HALF * sqrt(dot(gradient, gradient))))
    return step.opacity


@device
def blend(rule: DepthRule, trace: Trace, matter: Matter, place: Floats) -> Trace:
    """Put some matter behind a trace."""
    weight, depth, depth_weight = trace.transmittance * matter.opacity, trace.depth, trace.depth_weight
    sides = (
        trace.side_highlights[0] + matter.side_highlights[0] * weight,
        trace.side_highlights[1] + matter.side_highlights[1] * weight,
    )
    if rule.high < HUGE:
        depth = opacity_depth(rule, depth, place, ONE - trace.transmittance, ONE - trace.transmittance + weight)
    if rule.mean:
        depth, depth_weight = mean_depth(depth, depth_weight, place, total(matter.colour) * weight * matter.opacity)
    return Trace(along(trace.colour, matter.colour, weight), trace.transmittance - weight, sides, depth, depth_weight)


@device
def add_iso(rule: DepthRule, trace: Trace, places: tuple[Floats, Floats], values: tuple[Floats, Floats]) -> Trace:
    return Trace(
        trace.colour,
        trace.transmittance,
        trace.side_highlights,
        iso_depth(rule, trace.depth, places, values),
        trace.depth_weight,
    )


@device
def unfinished(rule: DepthRule, trace: Trace, importance: Floats, cutoff: float) -> Mask:
    """An isosurface has a depth even behind something opaque."""
    return (importance > cutoff) | (trace.depth >= NEVER) & (rule.iso < HUGE)


@device
def add_peak(medium: Medium, trace: Trace, counts: Mask, place: Floats, value: Floats) -> Trace:
    """Keep the higher value, and its depth, for maximum intensity projection."""
    fine = fine_level(medium.tables, value)
    higher = counts & (fine > trace.colour[0])
    peak = select(higher, fine, trace.colour[0])
    depth = select(higher & (fine > ONE), place, trace.depth)
    colour = peak, trace.colour[1], trace.colour[2]
    return Trace(colour, trace.transmittance, trace.side_highlights, depth, trace.depth_weight)


@device
def over_background(medium: Medium, colour: Triple, transmittance: Floats, background: Triple) -> Triple:
    """The pixel that a whole trace makes."""
    if medium.maximum:
        opacity, shown = classify_peak(medium.tables, colour[0])
        colour, transmittance = scaled(shown, opacity), ONE - opacity
    return along(colour, background, transmittance)
