"""How a ray's light is spread in depth, as a few running sums.

Depth is counted as nearness: the ray's first visible depth over the sample's, less one. That is linear in disparity,
has no unit, and keeps float32 precise for a thin surface.
"""

from plenovol.kernels.blending import Trace
from plenovol.kernels.compile import device
from plenovol.kernels.depth import millimetres
from plenovol.kernels.inputs import RayGeometry
from plenovol.kernels.lanes import ONE, TINY, ZERO, Array, Floats, maximum, minimum, select, single
from plenovol.kernels.rays import NEVER

# The channels of a pixel. The moments are sums of nearness weighted by what each sample adds to red, green, blue and
# opacity, and then of its second to fifth powers weighted by brightness.
OPACITY, MEAN_DEPTH, FIRST_DEPTH, MOMENTS, POWERS, CHANNELS = 3, 4, 5, 6, 10, 14

_DARK = single(0.05)


@device
def brightness(red: Floats, green: Floats, blue: Floats, opacity: Floats) -> Floats:
    """Opacity counts a little, so that black matter has a depth too."""
    return red + green + blue + _DARK * opacity


@device
def start_moments(moments: Array, nothing: Floats) -> None:
    for channel in range(CHANNELS):
        moments[channel] = nothing
    moments[FIRST_DEPTH] = nothing + NEVER


@device
def add_to_moments(moments: Array, geometry: RayGeometry, before: Trace, after: Trace, place: Floats) -> None:
    """Count the sample at `place`, which turned one trace into the other."""
    added = (
        after.colour[0] - before.colour[0],
        after.colour[1] - before.colour[1],
        after.colour[2] - before.colour[2],
        before.transmittance - after.transmittance,
    )
    first = minimum(moments[FIRST_DEPTH], place)
    moments[FIRST_DEPTH] = select(added[OPACITY] > ZERO, first, moments[FIRST_DEPTH])
    nearness = (first - place) * geometry.step / maximum(geometry.near + place * geometry.step, TINY)
    for channel in range(4):
        moments[MOMENTS + channel] += added[channel] * nearness
    term = brightness(added[0], added[1], added[2], added[3]) * nearness
    for channel in range(POWERS, CHANNELS):
        term *= nearness
        moments[channel] += term


@device
def finish_moments(moments: Array, geometry: RayGeometry, trace: Trace) -> None:
    """Colour is premultiplied, and depths are in mm: infinite where there is none."""
    moments[0], moments[1], moments[2] = trace.colour
    moments[OPACITY] = ONE - trace.transmittance
    moments[MEAN_DEPTH] = millimetres(geometry, trace.depth)
    moments[FIRST_DEPTH] = millimetres(geometry, moments[FIRST_DEPTH])
