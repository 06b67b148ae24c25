"""Two-sided Phong shading in the camera's axes, averaged over a step.

The gradient changes along a step, and on a ridge it turns right round within a fraction of a voxel. Shading one point
of each step would leave rings, so the gradient is taken to vary linearly and the shading allows for its spread.
"""

from typing import NamedTuple

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import Light
from plenovol.kernels.lanes import ONE, TINY, TWO, ZERO, Floats, Triple, maximum, minimum, single, sqrt
from plenovol.kernels.maths import along, dot, power, scaled

_SIXTH = single(1 / 6)
# The share of a gradient's variance that a point allows for. All of it would flatten the shading too much.
_VARIANCE_SHARE = single(0.4)
# By the number of points: each one's share, and the gap between them that gives a standard deviation of 1.
_SHARES = tuple(single(1 / max(points, 1)) for points in range(4))
_GAPS = tuple(single((12 / max(points**2 - 1, 1)) ** 0.5) for points in range(4))


class Shade(NamedTuple):
    diffuse: Floats  # the factor on a sample's colour, ambient light included
    highlight: Floats
    side_highlights: tuple[Floats, Floats]  # what two other eyes would see of it


@device
def absorption_spread(opacity: Floats, centre: Floats) -> Floats:
    """The standard deviation, as a share of a step, of where in it the light is absorbed.

    It is that of a uniform distribution for a faint, even step, and shrinks as the step gets lopsided or opaque.
    """
    opaque = opacity * opacity
    for _ in range(3):
        opaque *= opaque
    return sqrt(minimum(centre, ONE - centre) * _SIXTH * (ONE - opaque))


@device
def _highlight(light: Light, reflected: Triple, heading: Triple) -> Floats:
    return light.specular * power(ZERO - dot(reflected, heading), light.shininess)


@device
def shade_point(
    light: Light, gradient: Triple, deviation: Triple, heading: Triple, side_headings: tuple[Triple, Triple] | None
) -> Shade:
    """For a gradient that varies by `deviation` about its mean. A zero gradient gets ambient light alone."""
    facing, turning = dot(gradient, light.direction), dot(deviation, light.direction) * _VARIANCE_SHARE
    scale = ONE / maximum(dot(gradient, gradient) + dot(deviation, deviation) * _VARIANCE_SHARE, TINY)
    cosine = sqrt((facing * facing + turning * dot(deviation, light.direction)) * scale)
    highlight = ZERO * cosine
    sides = highlight, highlight
    if light.specular > ZERO:
        reflected = along(light.direction, along(scaled(gradient, facing), deviation, turning), -TWO * scale)
        highlight = _highlight(light, reflected, heading)
        if side_headings is not None:
            sides = _highlight(light, reflected, side_headings[0]), _highlight(light, reflected, side_headings[1])
    return Shade(light.ambient + light.diffuse * cosine, highlight, sides)


@device
def shade_step(
    light: Light,
    front: Triple,
    back: Triple,
    centre: Floats,
    spread: Floats,
    points: int,
    heading: Triple,
    side_headings: tuple[Triple, Triple] | None,
) -> Shade:
    """The mean of some `points` that have the `centre` and `spread` of the light that the step absorbs.

    `front` and `back` are the gradients at its ends.
    """
    change = along(back, front, -ONE)
    if points == 1:
        return shade_point(light, along(front, change, centre), scaled(change, spread), heading, side_headings)
    share, gap = _SHARES[points], spread * _GAPS[points]
    place, deviation = centre - gap * (single(points - 1) / TWO), scaled(change, spread * share)
    diffuse = highlight = left = right = ZERO * centre
    for _ in range(points):
        point = shade_point(light, along(front, change, place), deviation, heading, side_headings)
        diffuse += point.diffuse * share
        highlight += point.highlight * share
        left += point.side_highlights[0] * share
        right += point.side_highlights[1] * share
        place += gap
    return Shade(diffuse, highlight, (left, right))
