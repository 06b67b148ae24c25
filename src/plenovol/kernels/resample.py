"""The per-pixel maths of warping: where a pixel lands, and reading a picture between its pixels."""

from typing import NamedTuple

from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch, fetch_words
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ZERO,
    Array,
    Floats,
    Integers,
    maximum,
    minimum,
    select,
    single,
    to_float,
    truncate,
)
from plenovol.kernels.maths import clamp, mix

_WIDEST_GAP = 4  # a gap over this part of the width runs along an edge, not across one


class Picture(NamedTuple):
    words: Array  # packed colours, flat, with one spare row and column
    stride: int
    last: tuple[float, float]  # x and y of the last pixel
    bilinear: bool
    stretch: bool  # beyond the border is the nearest pixel, rather than black


@device
def _channel(corners: tuple, shift: int, x: Floats, y: Floats) -> Integers:
    top = mix(to_float(corners[0] >> shift & 255), to_float(corners[1] >> shift & 255), x)
    bottom = mix(to_float(corners[2] >> shift & 255), to_float(corners[3] >> shift & 255), x)
    return truncate(mix(top, bottom, y) + HALF) << shift


@device
def corner_of(picture: Picture, x: Floats, y: Floats) -> tuple[Integers, Floats, Floats]:
    """The index of the top left of the four pixels around a point, and the point's place among them."""
    x, y = clamp(x, ZERO, picture.last[0]), clamp(y, ZERO, picture.last[1])
    column, row = truncate(x), truncate(y)
    return column + row * picture.stride, x - to_float(column), y - to_float(row)


@device
def bilinear(corners: tuple, u: Floats, v: Floats) -> Integers:
    return _channel(corners, 0, u, v) | _channel(corners, 8, u, v) | _channel(corners, 16, u, v)


@device
def colour_at(picture: Picture, x: Floats, y: Floats) -> Integers:
    index, u, v = corner_of(picture, x, y)
    if picture.bilinear:
        word = bilinear(fetch_words(picture.words, index) + fetch_words(picture.words[picture.stride :], index), u, v)
    else:
        word = fetch(picture.words, index + truncate(u + HALF) + truncate(v + HALF) * picture.stride)
    if not picture.stretch:
        word = select((x >= ZERO) & (x <= picture.last[0]) & (y >= ZERO) & (y <= picture.last[1]), word, 0)
    return word


@device
def landing(x: Floats, y: Floats, size: tuple[int, int]) -> Integers:
    """The flat index of the pixel nearest (x, y), or one past the last if that is outside."""
    x, y = x + HALF, y + HALF
    inside = (x >= ZERO) & (x < single(size[0])) & (y >= ZERO) & (y < single(size[1]))
    return select(inside, truncate(x) + truncate(y) * size[0], size[0] * size[1])


@device
def without_cracks(here: Floats, left: Floats, right: Floats, above: Floats, below: Floats) -> Floats:
    """A stretched surface lands with one-pixel cracks, through which what lies behind must not show."""
    return maximum(here, maximum(minimum(left, right), minimum(above, below)))


@device
def gap_around(row: Array, x: int) -> tuple[int, int]:
    """The nearest pixels on each side of `x` where something landed, or the row's ends."""
    left = right = x
    while left > 0 and row[left] <= -HUGE:
        left -= 1
    while right < len(row) - 1 and row[right] <= -HUGE:
        right += 1
    return left, right


@device
def across_gap(ends: tuple[float, float], gap: tuple[int, int], x: int, width: int, otherwise: float) -> float:
    """A ramp between the disparities at a gap's ends, which stretches the edge over what was hidden."""
    if gap[1] - gap[0] > width // _WIDEST_GAP or max(ends[0], ends[1]) <= -HUGE:
        return otherwise
    if min(ends[0], ends[1]) <= -HUGE:
        return max(ends[0], ends[1])
    return mix(ends[0], ends[1], single(x - gap[0]) / single(max(gap[1] - gap[0], 1)))
