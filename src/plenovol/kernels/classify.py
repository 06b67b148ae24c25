"""Pre-integrated classification (Engel et al. 2001): what a step between two values absorbs and emits.

A value is rounded to one of 65,535 even fine levels, then to one of 512 levels that crowd where the transfer
function changes. Each pair of levels has an entry of two words. The first is a float32, the optical depth of a
nominal step in base 2; its lowest byte says how far along the step the light is absorbed. The second is the colour,
10 bits a channel.

For maximum intensity projection, entries are instead the opacity and colour of each fine level, and fine level 0 stands
for a ray that met nothing.
"""

import math

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.gather import fetch, fetch_mix, fetch_words
from plenovol.kernels.inputs import FINE_LEVELS, GRADIENT_LEVELS, LEVELS, SHOWN_LEVELS, Tables
from plenovol.kernels.lanes import (
    HALF,
    ONE,
    ZERO,
    Array,
    Floats,
    Integers,
    Triple,
    float_from_bits,
    minimum,
    single,
    to_float,
    truncate,
)
from plenovol.kernels.maths import WHITE, clamp, exp2_negative, mix, unpack_colour

COLOUR_BITS = 10
_LAST_FINE = single(FINE_LEVELS - 1)
_LAST_GRADIENT = single(GRADIENT_LEVELS - 2)
_PER_SHOWN_LEVEL = single(1 / (SHOWN_LEVELS - 1))
_PIECES = 8  # parts of a step that shadow each other


@device
def fine_level(tables: Tables, value: Floats) -> Floats:
    return clamp(value * tables.fine_scale + tables.fine_offset, ONE, _LAST_FINE)


@device
def value_of_fine(tables: Tables, fine: Floats) -> Floats:
    return (fine - tables.fine_offset) * (ONE / tables.fine_scale)


@device
def nearest_fine(tables: Tables, value: Floats) -> Integers:
    return truncate(fine_level(tables, value) + HALF)


@device
def level(tables: Tables, fine: Integers) -> Integers:
    return fetch(tables.level_of, fine)


@device
def entry_between(front: Integers, back: Integers) -> Integers:
    return (front * LEVELS + back) * 2


@device
def classify_step(tables: Tables, entry: Integers, steps: Floats) -> tuple[Floats, Floats, Integers]:
    """The opacity of `steps` nominal steps, the fraction of the way where it centres, and the packed colour."""
    absorption, colour = fetch_words(tables.entries, entry)
    opacity = ONE - exp2_negative(float_from_bits(absorption & -256) * steps)
    return opacity, to_float(absorption & 255) * (ONE / WHITE), colour


@device
def classify_peak(tables: Tables, peak: Floats) -> tuple[Floats, Triple]:
    """Opacity and colour of a ray's highest fine level."""
    opacity, colour = fetch_words(tables.entries, truncate(clamp(peak, ZERO, _LAST_FINE) + HALF) * 2)
    return float_from_bits(opacity), unpack_colour(colour, COLOUR_BITS)


@device
def shown_level(tables: Tables, peak: Floats) -> Floats:
    """A ray's highest fine level, on a scale from 0 to 1 along which its colour changes evenly.

    The mean of a pixel's rays there says better than their mean value which of two slabs shows more.
    """
    return to_float(level(tables, truncate(clamp(peak, ZERO, _LAST_FINE) + HALF))) * _PER_SHOWN_LEVEL


@device
def gradient_factor(tables: Tables, magnitude: Floats) -> Floats:
    position = minimum(magnitude * tables.gradient_scale, _LAST_GRADIENT)
    index = truncate(position)
    return fetch_mix(tables.gradient_opacity, index, 0, position - to_float(index))


@device
def absorption_centre(optical_depth: Floats) -> Floats:
    """The mean of a truncated exponential, nearly: the middle of a faint step, and the front of an opaque one."""
    return 1 / (2 + optical_depth * (2 + optical_depth) / (6 + optical_depth))


@kernel
def preintegrate(positions: Array, integrals: Array, steps: Array, fronts: tuple[int, int]) -> None:
    """Fill `steps[front, back]` with optical depth, centre, red, green and blue, for unequal levels.

    `integrals[level]` runs over fine levels up to `positions[level]`: optical depth, then that times colour.
    """
    for front in range(*fronts):
        for back in range(len(positions)):
            span = positions[back] - positions[front]
            if span == 0:
                continue
            pieces = min(abs(back - front), _PIECES)
            transmittance, centre, red, green, blue = 1.0, 0.0, 0.0, 0.0, 0.0
            start = front
            for piece in range(1, pieces + 1):
                end = front + (back - front) * piece // pieces
                mass = integrals[end, 0] - integrals[start, 0]
                if mass != 0:
                    depth = mass / span * math.log(2)
                    weight = transmittance * (depth if depth < 1e-4 else 1 - math.exp(-depth))
                    within = absorption_centre(depth)
                    centre += weight * (mix(positions[start], positions[end], within) - positions[front])
                    red += weight / mass * (integrals[end, 1] - integrals[start, 1])
                    green += weight / mass * (integrals[end, 2] - integrals[start, 2])
                    blue += weight / mass * (integrals[end, 3] - integrals[start, 3])
                    transmittance -= weight
                start = end
            scale = 1 / max(1 - transmittance, 1e-30)
            steps[front, back, 0] = (integrals[back, 0] - integrals[front, 0]) / span
            steps[front, back, 1] = centre * scale / span
            steps[front, back, 2] = red * scale
            steps[front, back, 3] = green * scale
            steps[front, back, 4] = blue * scale
