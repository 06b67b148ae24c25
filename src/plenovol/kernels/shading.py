"""Two-sided Phong shading, in the camera's axes."""

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import Light
from plenovol.kernels.lanes import ONE, TINY, TWO, ZERO, Floats, Triple, maximum
from plenovol.kernels.maths import along, dot, power


@device
def diffuse(light: Light, normal: Triple) -> Floats:
    """The factor on a sample's colour. A zero normal gets ambient light alone."""
    facing = dot(normal, light.direction)
    return light.ambient + light.diffuse * maximum(facing, ZERO - facing)


@device
def highlight(light: Light, normal: Triple, heading: Triple) -> Triple:
    """The white highlight that a ray sees, and its rates of change with the ray's slope in x and in y."""
    reflected = along(light.direction, normal, -TWO * dot(normal, light.direction))
    alignment = maximum(ZERO - dot(reflected, heading), TINY)
    shine = light.specular * power(alignment, light.shininess)
    rate = -light.shininess * shine * heading[2] * (ONE / maximum(alignment, ONE / light.shininess))
    return (
        shine,
        rate * (reflected[0] + alignment * heading[0]),
        rate * (reflected[1] + alignment * heading[1]),
    )
