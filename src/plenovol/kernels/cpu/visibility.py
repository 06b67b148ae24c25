"""A bound on the light that can reach each pixel of a key view from any of its eyes.

Each segment of the sweep darkens it, and it widens as the outer eyes drift against the key view.
"""

from plenovol.kernels.compile import device
from plenovol.kernels.cpu.packet import SIDE, load_row, load_square, store_row
from plenovol.kernels.lanes import Array, Floats, highest, maximum
from plenovol.kernels.simd import WIDTH

BORDER = WIDTH // 2, SIDE  # dark columns and rows around the image
_FILTER_REACH = 1  # the outer taps reach a pixel further, but weigh too little to matter


@device
def _brightest_around(image: Array, index: int, offset: int) -> Floats:
    sides = maximum(load_row(image, index - offset), load_row(image, index + offset))
    return maximum(sides, load_row(image, index))


@device
def _widen_rows(image: Array, rows: range, offset: int) -> None:
    """Give each pixel of some `rows` of 16 the greatest of itself and its neighbours `offset` before and after it."""
    # Each row is stored a turn late, once the next has read it.
    widened = _brightest_around(image, rows.start, offset)
    for index in rows:
        following = _brightest_around(image, min(index + rows.step, rows.stop - rows.step), offset)
        store_row(image, index, widened)
        widened = following


@device
def widen(image: Array, stride: int, across: int, down: int) -> None:
    """Let the light spread by so many pixels."""
    first, last = BORDER[1] * stride, len(image) - BORDER[1] * stride
    reach = 0
    while reach < across:
        # What has spread by `reach` has no gap that a leap of twice that and one could miss.
        leap = min(2 * reach + 1, across - reach, BORDER[0])
        _widen_rows(image, range(first, last, WIDTH), leap)
        reach += leap
    for _ in range(down):
        for x in range(0, stride, WIDTH):
            _widen_rows(image, range(first + x, last + x, stride), stride)


@device
def packet_index(stride: int, row: int, column: int) -> int:
    return (BORDER[1] + row * SIDE) * stride + BORDER[0] + column * SIDE


@device
def most_visible(image: Array, index: int, stride: int) -> float:
    """Over a packet's pixels and those whose filters reach them."""
    above, below = index - _FILTER_REACH * stride, index + _FILTER_REACH * stride
    left = maximum(load_square(image, above - _FILTER_REACH, stride), load_square(image, below - _FILTER_REACH, stride))
    right = maximum(
        load_square(image, above + _FILTER_REACH, stride), load_square(image, below + _FILTER_REACH, stride)
    )
    return highest(maximum(left, right))
