"""Slabs as sparse images, in bricks of 4 rows by some channels by 16 pixels, in fixed point."""

from typing import NamedTuple

from plenovol.kernels.compile import device
from plenovol.kernels.cpu.fixed import Fixed, rounded
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.lanes import Array, Floats, single
from plenovol.kernels.maths import clamp
from plenovol.kernels.simd import WIDTH

# Premultiplied red, green and blue come first. For maximum intensity, they are instead the pixel's difference from the
# background, and its shown level stands in for opacity.
OPACITY, HIGHLIGHTS = 3, 4
MATTE_CHANNELS, GLOSSY_CHANNELS = 4, 6
MOST_BRICK_COLUMNS = 63
COLOUR_ONE = 1 << 14  # of opacity too: were only colour free to overshoot, lines would show where slabs meet
BRIGHTEST = single(1.6)  # leaves room for the overshoot of the filters


class Slabs(NamedTuple):
    pool: Array  # flat bricks; the first stays zero and stands for every empty one
    bricks: Array  # [slab, brick row, brick column]: where in the pool
    filled: Array  # [slab, brick row]: a bit for each brick column that is not empty
    channels: int


@device
def stored_colour(colour: Floats) -> Fixed:
    return rounded(clamp(colour, -BRIGHTEST, BRIGHTEST), COLOUR_ONE)


@device
def stored_opacity(opacity: Floats) -> Fixed:
    return rounded(opacity, COLOUR_ONE)


@device
def row_start(slabs: Slabs, slab: int, y: int, column: int) -> int:
    """Where in the pool row `y` of a brick column begins."""
    return slabs.bricks[slab, y >> 2, column] + (y & SIDE - 1) * slabs.channels * WIDTH
