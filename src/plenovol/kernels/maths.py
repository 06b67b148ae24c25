"""Small functions on per-ray numbers."""

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import Affine
from plenovol.kernels.lanes import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Array,
    Floats,
    Integers,
    Triple,
    bits_of,
    float_from_bits,
    maximum,
    minimum,
    single,
    to_float,
    truncate,
)

# 2^-f = 1 - f P(f) on [0, 1], to 1e-4 of the opacity 1 - 2^-f however faint.
_FALLOFF = tuple(map(single, (0.6931372, -0.2399168, 0.0539112, -0.0071405)))
# log2 m = t Q(t), with t = m - 1, for m within a factor of root 2 of 1.
_LOG = tuple(map(single, (1.4426591, -0.7207743, 0.4847871, -0.3868316, 0.2527451)))
_BITS_OF_ROOT_HALF = 0x3F3504F3
_DARKEST = single(30)
WHITE = single(255)


@device
def mix(a: Floats, b: Floats, fraction: Floats) -> Floats:
    return a + (b - a) * fraction


@device
def clamp(x: Floats, low: Floats, high: Floats) -> Floats:
    return minimum(maximum(x, low), high)


@device
def dot(a: Triple, b: Triple) -> Floats:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@device
def total(vector: Triple) -> Floats:
    return vector[0] + vector[1] + vector[2]


@device
def scaled(vector: Triple, factor: Floats) -> Triple:
    return vector[0] * factor, vector[1] * factor, vector[2] * factor


@device
def along(origin: Triple, step: Triple, count: Floats) -> Triple:
    return origin[0] + step[0] * count, origin[1] + step[1] * count, origin[2] + step[2] * count


@device
def transformed(matrix: Affine, point: Triple) -> Triple:
    return along(along(along(matrix[3], matrix[0], point[0]), matrix[1], point[1]), matrix[2], point[2])


@device
def exp2_negative(times: Floats) -> Floats:
    """2 to the power of minus `times`, for `times` >= 0."""
    times = minimum(times, _DARKEST)
    whole = truncate(times)
    f = times - to_float(whole)
    remainder = ONE - f * (_FALLOFF[0] + f * (_FALLOFF[1] + f * (_FALLOFF[2] + f * _FALLOFF[3])))
    return remainder * float_from_bits((127 - whole) << 23)


@device
def power(base: Floats, exponent: float) -> Floats:
    """For `base` in [0, 1]."""
    bits = bits_of(clamp(base, TINY, ONE))
    octaves = (_BITS_OF_ROOT_HALF - bits + (1 << 23) - 1) >> 23
    t = float_from_bits(bits + (octaves << 23)) - ONE
    logarithm = t * (_LOG[0] + t * (_LOG[1] + t * (_LOG[2] + t * (_LOG[3] + t * _LOG[4]))))
    return exp2_negative(exponent * (to_float(octaves) - logarithm))


@device
def _to_byte(channel: Floats) -> Integers:
    return truncate(clamp(channel, ZERO, ONE) * WHITE + HALF)


@device
def pack_colour(colour: Triple) -> Integers:
    """A byte for each channel, red lowest."""
    return _to_byte(colour[0]) | _to_byte(colour[1]) << 8 | _to_byte(colour[2]) << 16


@device
def unpack_colour(word: Integers, bits: int) -> Triple:
    most = (1 << bits) - 1
    scale = ONE / single(most)
    return (
        to_float(word & most) * scale,
        to_float(word >> bits & most) * scale,
        to_float(word >> 2 * bits) * scale,
    )


@device
def store_pixel(pixels: Array, pixel: int, word: int) -> None:
    for channel in range(3):
        pixels[3 * pixel + channel] = (word >> 8 * channel) & 255
