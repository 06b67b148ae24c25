"""Slabs as sparse images on a GPU: bricks of 4 x 4 pixels, two 16-bit channels to a word.

The channels, and their fixed point, are those of `kernels.cpu.bricks`.
"""

from typing import NamedTuple

from plenovol.gpu.wgsl.primitives import atomic_add, atomic_or, thread
from plenovol.kernels.blending import Trace
from plenovol.kernels.cpu.bricks import COLOUR_ONE, GLOSSY_CHANNELS, stored_colour, stored_opacity
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.lanes import Array, highest
from plenovol.kernels.simd import WIDTH

FIRST_BRICK = GLOSSY_CHANNELS // 2 * WIDTH  # the words before it stay zero, and stand for every empty brick
COLUMN_SHIFT = 5  # a bit of `filled` stands for 32 pixels

Channels = tuple[float, float, float, float, float, float]


class Bricks(NamedTuple):
    """The slabs of one tile."""

    pool: Array  # shared by all the tiles that are swept together
    taken: Array  # [1]: how many bricks those have asked for
    starts: Array  # [slab, row, column]: where in the pool each brick is
    filled: Array  # [slab, row]: a bit for each run of columns that is not empty
    words: int  # of a pixel
    overflowed: Array  # [1]


def _pair(low: int, high: int) -> int:
    return low & 0xFFFF | high << 16


def store_brick(bricks: Bricks, slab: int, row: int, column: int, trace: Trace, highlight_gain: float, _: int) -> int:
    """The twin of `kernels.cpu.sweep.store_packet`."""
    number = atomic_add(bricks.taken, 0, 1) if thread() == 0 else 0
    start = FIRST_BRICK + int(highest(number)) * bricks.words * WIDTH
    if start + bricks.words * WIDTH > len(bricks.pool):
        bricks.overflowed[0] = 1
    else:
        if thread() == 0:
            bricks.starts[slab, row, column] = start
            atomic_or(bricks.filled[slab], row, 1 << (column * SIDE >> COLUMN_SHIFT))
        (red, green, blue), (first, second), own = trace.colour, trace.side_highlights, start + thread()
        bricks.pool[own] = _pair(stored_colour(red), stored_colour(green))
        bricks.pool[own + WIDTH] = _pair(stored_colour(blue), stored_opacity(1 - trace.transmittance))
        if bricks.words > 2:
            highlights = _pair(stored_colour(first * highlight_gain), stored_colour(second * highlight_gain))
            bricks.pool[own + 2 * WIDTH] = highlights
    return 0


def channels_at(bricks: Bricks, start: int, x: int, y: int) -> Channels:
    """Of a pixel in the brick at `start`, with white and opaque as 1."""
    own, unit = start + (y & SIDE - 1) * SIDE + (x & SIDE - 1), 1 / COLOUR_ONE
    first, second = bricks.pool[own], bricks.pool[own + WIDTH]
    third = bricks.pool[own + 2 * WIDTH] if bricks.words > 2 else 0
    return (
        (first << 16 >> 16) * unit,
        (first >> 16) * unit,
        (second << 16 >> 16) * unit,
        (second >> 16) * unit,
        (third << 16 >> 16) * unit,
        (third >> 16) * unit,
    )
