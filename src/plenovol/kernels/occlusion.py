"""Ambient occlusion, as a sample reads it from the light volume."""

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import FULL_SHADOW, Occlusion, RayGeometry
from plenovol.kernels.lanes import ONE, TINY, Floats, Triple, maximum, single, sqrt
from plenovol.kernels.maths import along, clamp, dot, scaled, transformed
from plenovol.kernels.rays import Ray
from plenovol.kernels.sampling import locate, value_in
from plenovol.kernels.shading import Shade

_PER_LEVEL = single(1 / FULL_SHADOW)
_PER_GRAZING = single(1 / 0.2)  # below this cosine the lift fades out, so as not to jump sides at an outline


@device
def _lift(gradient: Triple, heading: Triple) -> Triple:
    """The unit normal on the side that faces the eye."""
    scale = ONE / maximum(sqrt(dot(gradient, gradient)), TINY)
    return scaled(gradient, scale * clamp(dot(gradient, heading) * scale * -_PER_GRAZING, -ONE, ONE))


@device
def occluded(
    shade: Shade, occlusion: Occlusion, geometry: RayGeometry, ray: Ray, place: Floats, gradient: Triple
) -> Shade:
    """The light is read just off the surface, so that a thin wall does not take the dark of the hollow behind it."""
    right, down, forward = scaled(_lift(gradient, ray.heading), occlusion.lift)
    point = along(along(ray.origin, ray.step, place), geometry.right, right)
    point = along(along(point, geometry.down, down), geometry.forward, forward)
    shadow = value_in(occlusion.shadow, locate(occlusion.shadow, transformed(occlusion.cell_from_voxel, point)))
    light, sides = ONE - shadow * (occlusion.strength * _PER_LEVEL), shade.side_highlights
    return Shade(shade.diffuse * light, shade.highlight * light, (sides[0] * light, sides[1] * light))
