"""The volume rendering integral along rays, with the depth heuristics of Martin et al. 2019."""

import math
from typing import NamedTuple

import numpy as np

from plenovol.kernels.classify import classify_peak, classify_step, fine_level, gradient_factor, level
from plenovol.kernels.compile import device
from plenovol.kernels.inputs import DepthRule, Frame, Medium
from plenovol.kernels.lanes import HUGE, ONE, TINY, ZERO, Floats, Triple, any_ray, maximum, select, sqrt
from plenovol.kernels.maths import along, dot, halved, mix
from plenovol.kernels.rays import NEVER, Ray, place_on, plane_range, skip_empty
from plenovol.kernels.sampling import gradient_at, value_at
from plenovol.kernels.shading import diffuse, highlight

CUTOFF = np.float32(1 / 512)  # light that cannot change a pixel by half a grey level
NO_DEPTH = DepthRule(HUGE, HUGE, HUGE)
_STRETCH, _PEAK_STRETCH = np.float32(4), np.float32(16)  # steps taken between looks for empty space


class Trace(NamedTuple):
    colour: Triple  # premultiplied; for maximum intensity, the highest fine level in every channel
    light: Floats  # the fraction that gets through
    glint: tuple[Floats, Floats]  # how the highlights change with the ray's slope
    depth: Floats  # in planes; NEVER where the rule found none
    resume: float  # nothing is visible between the last plane and this one


@device
def _shade(
    medium: Medium, frame: Frame, ray: Ray, place: Floats, colour: Triple
) -> tuple[Triple, Floats, tuple[Floats, Floats]]:
    """A sample's lit colour, the factor on its opacity, and its glint."""
    slopes = gradient_at(medium.grid, along(ray.origin, ray.step, place))
    gradient = dot(slopes, frame.right), dot(slopes, frame.down), dot(slopes, frame.forward)
    magnitude = sqrt(dot(gradient, gradient))
    nothing = magnitude * ZERO
    factor, shine, glint_x, glint_y = nothing + ONE, nothing, nothing, nothing
    if medium.tables.gradient_scale > ZERO:
        factor = gradient_factor(medium.tables, magnitude)
    if medium.light.lit:
        normal = along((ZERO, ZERO, ZERO), gradient, ONE / maximum(magnitude, TINY))
        if medium.light.specular > ZERO:
            shine, glint_x, glint_y = highlight(medium.light, normal, ray.heading)
        colour = along((shine, shine, shine), colour, diffuse(medium.light, normal))
    return colour, factor, (glint_x, glint_y)


@device
def _opacity_depth(rule: DepthRule, depth: Floats, place: Floats, before: Floats, after: Floats) -> Floats:
    """`before` and `after` are the accumulated opacities on each side of the sample at `place`."""
    passed = (before <= rule.low) & (after > rule.low) | (before <= rule.high) & (after > rule.high)
    return select(passed, place, depth)


@device
def _iso_depth(
    rule: DepthRule, depth: Floats, places: tuple[Floats, Floats], values: tuple[Floats, Floats]
) -> Floats:
    reached = (depth >= NEVER) & (places[1] > places[0]) & (maximum(values[0], values[1]) >= rule.iso)
    fraction = maximum(rule.iso - values[0], ZERO) / maximum(values[1] - values[0], TINY)
    return select(reached, mix(places[0], places[1], fraction), depth)


@device
def _integrate(
    medium: Medium, frame: Frame, ray: Ray, planes: tuple[float, float], cutoff: float, rule: DepthRule
) -> Trace:
    grid, tables = medium.grid, medium.tables
    nothing = ray.enter * ZERO
    colour, light, glint, depth = (
        (nothing, nothing, nothing),
        nothing + ONE,
        (nothing, nothing),
        nothing + NEVER,
    )
    plane, last = plane_range(ray, planes[0], planes[1])
    front_plane, front_place, front_value, front = -ONE, nothing, nothing, level(tables, nothing)
    while plane < last:
        plane = skip_empty(medium, ray, plane, last, (light > cutoff) | (depth >= NEVER) & (rule.iso < HUGE))
        if plane != front_plane and plane < last:
            front_place = place_on(ray, plane)
            front_value = value_at(grid, along(ray.origin, ray.step, front_place))
            front = level(tables, front_value)
        end = min(plane + _STRETCH, last)
        while plane < end:
            plane += ONE
            place = place_on(ray, plane)
            value = value_at(grid, along(ray.origin, ray.step, place))
            back = level(tables, value)
            halvings, centre, emitted = classify_step(tables, front, back)
            halvings *= (place - front_place) * ray.length
            if rule.iso < HUGE:
                depth = _iso_depth(rule, depth, (front_place, place), (front_value, value))
            if any_ray((halvings > ZERO) & (light > cutoff)):
                centre = mix(front_place, place, centre)
                weight = light - light * halved(halvings)
                if medium.light.lit or tables.gradient_scale > ZERO:
                    emitted, factor, change = _shade(medium, frame, ray, centre, emitted)
                    weight *= factor
                    glint = glint[0] + change[0] * weight, glint[1] + change[1] * weight
                if rule.high < HUGE:
                    depth = _opacity_depth(rule, depth, centre, ONE - light, ONE - light + weight)
                colour = along(colour, emitted, weight)
                light -= weight
            front_plane, front_place, front_value, front = plane, place, value, back
    # A leap made after a ray went dark did not look ahead for that ray.
    return Trace(colour, light, glint, depth, planes[1] if any_ray(light <= cutoff) else plane)


@device
def _find_peak(medium: Medium, ray: Ray, planes: tuple[float, float]) -> Trace:
    nothing = ray.enter * ZERO
    peak, depth = nothing, nothing + NEVER
    plane, last = plane_range(ray, planes[0], planes[1])
    crosses = (ray.enter < planes[1]) & (ray.leave > planes[0])
    while plane < last:
        plane = skip_empty(medium, ray, plane, last, crosses)
        if plane >= last:
            break
        steps = np.float32(math.ceil(min(_PEAK_STRETCH, last - plane)))
        for step in range(int(steps) + 1):
            place = place_on(ray, plane + np.float32(step))
            fine = fine_level(medium.tables, value_at(medium.grid, along(ray.origin, ray.step, place)))
            higher = crosses & (fine > peak)
            peak, depth = select(higher, fine, peak), select(higher, place, depth)
        plane += steps
    depth = select(classify_peak(medium.tables, peak)[0] > ZERO, depth, NEVER)
    return Trace((peak, peak, peak), nothing + ONE, (nothing, nothing), depth, plane)


@device
def march(
    medium: Medium, frame: Frame, ray: Ray, planes: tuple[float, float], cutoff: float, rule: DepthRule
) -> Trace:
    """Follow rays between two planes, until no more than `cutoff` of the light gets through."""
    if medium.maximum:
        return _find_peak(medium, ray, planes)
    return _integrate(medium, frame, ray, planes, cutoff, rule)


@device
def over_background(medium: Medium, colour: Triple, light: Floats, background: Triple) -> Triple:
    """The pixel that a whole trace makes."""
    if medium.maximum:
        opacity, shown = classify_peak(medium.tables, colour[0])
        colour, light = along((ZERO, ZERO, ZERO), shown, opacity), ONE - opacity
    return along(colour, background, light)
