"""Mixing the parts of a scene, a stride at a time.

Each part is integrated with steps of its own. Light that two parts would both absorb within a stride goes to the one
that it meets first, and the chance of that follows from the mean and the variance of where each absorbs.
"""

from typing import NamedTuple

from plenovol.kernels.blending import Matter
from plenovol.kernels.compile import device
from plenovol.kernels.inputs import RayGeometry
from plenovol.kernels.lanes import HALF, ONE, TINY, ZERO, Floats, Triple, maximum, minimum, single, sqrt
from plenovol.kernels.maths import along, clamp, scaled
from plenovol.kernels.rays import Ray

_LEAST_VARIANCE = single(1e-4)  # in planes squared: surfaces that coincide but for rounding share the light evenly
# The chance is a half plus z (a + b z^2), for means z deviations apart. It has the right slope for faint matter, and
# reaches 1 where one uniform density is endlessly greater than the other.
_CHANCE = single(0.375), single(0.125)
_FOUR_THIRDS = single(4 / 3)


class Span(NamedTuple):
    """What rays meet within one stride. All are sums weighted by the light that is absorbed."""

    opacity: Floats
    colour: Triple
    side_highlights: tuple[Floats, Floats]
    moments: tuple[Floats, Floats]  # of the place and of its square, in planes from the stride's front


@device
def ray_in_part(ray: Ray, geometry: RayGeometry) -> Ray:
    """A ray that is given in mm along the camera's axes, in the voxels of the part that has this `geometry`."""
    origin = along(along(geometry.anchor, geometry.right, ray.origin[0]), geometry.down, ray.origin[1])
    origin = along(origin, geometry.forward, ray.origin[2])
    step = along(scaled(geometry.right, ray.step[0]), geometry.down, ray.step[1])
    step = along(step, geometry.forward, ray.step[2])
    return Ray(origin, step, ray.heading, ray.length * geometry.stretch, ray.enter, ray.leave)


@device
def step_variance(centre: Floats, length: Floats) -> Floats:
    """Of where a step absorbs: that of a uniform distribution if it is even, and of an exponential near an end."""
    nearer = minimum(centre, ONE - centre)
    return nearer * nearer * (ONE - _FOUR_THIRDS * nearer) * length * length


@device
def span_of(matter: Matter, place: Floats, variance: Floats) -> Span:
    opacity = matter.opacity
    return Span(
        opacity,
        scaled(matter.colour, opacity),
        (matter.side_highlights[0] * opacity, matter.side_highlights[1] * opacity),
        (place * opacity, (place * place + variance) * opacity),
    )


@device
def matter_of(span: Span) -> tuple[Matter, Floats]:
    """A span as one step, and its place."""
    scale = ONE / maximum(span.opacity, TINY)
    sides = span.side_highlights[0] * scale, span.side_highlights[1] * scale
    return Matter(span.opacity, scaled(span.colour, scale), sides), span.moments[0] * scale


@device
def _weighted_sum(a: Span, a_share: Floats, b: Span, b_share: Floats) -> Span:
    return Span(
        a.opacity * a_share + b.opacity * b_share,
        along(scaled(a.colour, a_share), b.colour, b_share),
        (
            a.side_highlights[0] * a_share + b.side_highlights[0] * b_share,
            a.side_highlights[1] * a_share + b.side_highlights[1] * b_share,
        ),
        (a.moments[0] * a_share + b.moments[0] * b_share, a.moments[1] * a_share + b.moments[1] * b_share),
    )


@device
def stacked(front: Span, back: Span) -> Span:
    return _weighted_sum(front, ONE, back, ONE - front.opacity)


@device
def _mean_and_variance(span: Span) -> tuple[Floats, Floats]:
    scale = ONE / maximum(span.opacity, TINY)
    mean = span.moments[0] * scale
    return mean, maximum(span.moments[1] * scale - mean * mean, _LEAST_VARIANCE)


@device
def mixed(a: Span, b: Span) -> Span:
    """Two parts that share a stride."""
    a_mean, a_variance = _mean_and_variance(a)
    b_mean, b_variance = _mean_and_variance(b)
    lead = (b_mean - a_mean) / sqrt(a_variance + b_variance)
    a_first = clamp(HALF + lead * (_CHANCE[0] + _CHANCE[1] * lead * lead), ZERO, ONE)
    return _weighted_sum(a, ONE - b.opacity * (ONE - a_first), b, ONE - a.opacity * a_first)
