"""Reading a picture between its pixels."""

from typing import NamedTuple

from plenovol.kernels.compile import device
from plenovol.kernels.lanes import (
    HALF,
    ZERO,
    Array,
    Floats,
    Integers,
    fetch,
    fetch_words,
    select,
    to_float,
    truncate,
)
from plenovol.kernels.maths import clamp, mix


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
def colour_at(picture: Picture, x: Floats, y: Floats) -> Integers:
    inner_x, inner_y = clamp(x, ZERO, picture.last[0]), clamp(y, ZERO, picture.last[1])
    if picture.bilinear:
        column, row = truncate(inner_x), truncate(inner_y)
        index = column + row * picture.stride
        corners = fetch_words(picture.words, index) + fetch_words(picture.words[picture.stride :], index)
        u, v = inner_x - to_float(column), inner_y - to_float(row)
        word = _channel(corners, 0, u, v) | _channel(corners, 8, u, v) | _channel(corners, 16, u, v)
    else:
        word = fetch(picture.words, truncate(inner_x + HALF) + truncate(inner_y + HALF) * picture.stride)
    if not picture.stretch:
        word = select((x >= inner_x) & (x <= inner_x) & (y >= inner_y) & (y <= inner_y), word, 0)
    return word
