"""Views from slabs: shift each slab, and blend them front to back.

One line of a row of views is drawn at a time. They all share the vertical half of the filter, and those whose shifts
have the same fraction of a pixel share the horizontal half too.
"""

from typing import NamedTuple

from numba.cpython.unsafe.numbers import leading_zeros, trailing_zeros

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.bricks import (
    COLOUR_ONE,
    GLOSSY_CHANNELS,
    HIGHLIGHTS,
    MATTE_CHANNELS,
    MOST_BRICK_COLUMNS,
    OPACITY,
    Slabs,
    row_start,
)
from plenovol.kernels.cpu.fixed import (
    Fixed,
    fixed,
    greater,
    lesser,
    load_fixed,
    nonzero_bits,
    rounded,
    store_fixed,
    where_less,
    widened,
)
from plenovol.kernels.cpu.packet import lane_numbers, read_pixels, store_pixels
from plenovol.kernels.inputs import Shifts
from plenovol.kernels.lanes import Array, Integers, minimum
from plenovol.kernels.simd import WIDTH

LINE = (MOST_BRICK_COLUMNS + 4) * WIDTH  # one channel of a filtered line, with zeros on each side of it
# From one channel of a view's sums to the next. What is shifted out of the tile lands in the gaps.
SPAN = LINE + WIDTH
CLEAR = COLOUR_ONE  # a transmittance of 1; the colours that it weights then have half that for 1
_TO_BYTE = 255 * 4


class Backdrop(NamedTuple):
    """What lies behind the slabs."""

    colour: tuple[int, int, int]  # as stored in slabs
    overlay: bool  # it is what the pixels already hold
    maximum: bool  # the slab with the highest level is shown, instead of a blend of all


class Canvas(NamedTuple):
    """The same tile of several views."""

    pixels: Array  # flat RGB bytes
    targets: Array  # [row, column]: the index of the tile's first pixel in each view
    stride: int
    width: int
    height: int
    # How much longer each view's rays are within a slab than the key view's, over FULL: by column and x, and row and y.
    excess_across: Array
    excess_down: Array


@device
def _taps(shifts: Shifts, phase: int) -> tuple[Fixed, Fixed, Fixed, Fixed]:
    weights = shifts.filters[phase]
    return fixed(weights[0]), fixed(weights[1]), fixed(weights[2]), fixed(weights[3])


@device
def _cubic(array: Array, starts: tuple, taps: tuple, offset: int) -> Fixed:
    # The outer taps are negative. Adding them first keeps the sum from saturating on its way.
    outer = load_fixed(array, starts[0] + offset) * taps[0] + load_fixed(array, starts[3] + offset) * taps[3]
    return outer + load_fixed(array, starts[1] + offset) * taps[1] + load_fixed(array, starts[2] + offset) * taps[2]


@device
def _filter_within(array: Array, starts: tuple, taps: tuple, offset: int) -> Fixed:
    """Kept between the two nearest pixels: in a maximum, an overshoot at the edge of one slab would draw a line."""
    before, after = load_fixed(array, starts[1] + offset), load_fixed(array, starts[2] + offset)
    return greater(lesser(_cubic(array, starts, taps, offset), greater(before, after)), lesser(before, after))


@device
def _filter(array: Array, starts: tuple, taps: tuple, offset: int, maximum: bool) -> Fixed:
    return _filter_within(array, starts, taps, offset) if maximum else _cubic(array, starts, taps, offset)


@device
def _filter_down(
    slabs: Slabs, maximum: bool, slab: int, top: int, taps: tuple, run: tuple[int, int], line: Array
) -> tuple[int, int]:
    """Filter four rows of a run of bricks into `line`. Returns the first and last pixel there that is not zero."""
    first, last = LINE, -1
    for column in range(*run):
        starts = (
            row_start(slabs, slab, top, column),
            row_start(slabs, slab, top + 1, column),
            row_start(slabs, slab, top + 2, column),
            row_start(slabs, slab, top + 3, column),
        )
        x, anything = (column + 1) * WIDTH, fixed(0)
        for channel in range(slabs.channels):
            filtered = _filter(slabs.pool, starts, taps, channel * WIDTH, maximum)
            store_fixed(line, x + channel * LINE, filtered)
            anything = anything | filtered
        bits = nonzero_bits(anything)
        first = min(first, x + trailing_zeros(bits) if bits else LINE)
        last = x + 63 - leading_zeros(bits) if bits else last
    for channel in range(slabs.channels):
        for column in (run[0], run[1] + 1, run[1] + 2):
            store_fixed(line, channel * LINE + column * WIDTH, fixed(0))
    return first, last


@device
def _blend_across(
    line: Array, x: int, across: Shifts, slab: int, row_highlight: int, channels: int, maximum: bool, sums: Array
) -> None:
    """Filter 16 pixels of `line` from `x` on, and add them behind what each view has so far.

    A view's `sums` are red, green, blue and transmittance, each SPAN long. For a `maximum`, the last is what the
    highest level so far lacks of the top.
    """
    starts, phase = (x - 1, x, x + 1, x + 2), -1
    red = green = blue = opacity = first_highlight = second_highlight = fixed(0)
    for turn in range(across.order.shape[1]):
        view = across.order[slab, turn]
        if across.phase[slab, turn] != phase:
            phase = across.phase[slab, turn]
            taps = _taps(across, phase)
            red, green = _filter(line, starts, taps, 0, maximum), _filter(line, starts, taps, LINE, maximum)
            blue = _filter(line, starts, taps, 2 * LINE, maximum)
            opacity = _filter(line, starts, taps, OPACITY * LINE, maximum)
            if channels == GLOSSY_CHANNELS:
                first_highlight = _cubic(line, starts, taps, HIGHLIGHTS * LINE)
                second_highlight = _cubic(line, starts, taps, (HIGHLIGHTS + 1) * LINE)
        index = SPAN * (4 * view + 1) + x - across.pixel[slab, turn]
        transmittance, colour = load_fixed(sums, index + 3 * SPAN), (red, green, blue)
        if maximum:
            lowered = CLEAR - opacity
            for channel in range(3):
                kept = load_fixed(sums, index + channel * SPAN)
                store_fixed(
                    sums, index + channel * SPAN, where_less(lowered, transmittance, colour[channel] * CLEAR, kept)
                )
            store_fixed(sums, index + 3 * SPAN, lesser(lowered, transmittance))
            continue
        if channels == GLOSSY_CHANNELS:
            weights = across.highlight[slab, turn]
            highlight = first_highlight * weights[0] + second_highlight * (fixed(weights[1]) + row_highlight)
            colour = red + highlight, green + highlight, blue + highlight
        store_fixed(sums, index, load_fixed(sums, index) + colour[0] * transmittance)
        store_fixed(sums, index + SPAN, load_fixed(sums, index + SPAN) + colour[1] * transmittance)
        store_fixed(sums, index + 2 * SPAN, load_fixed(sums, index + 2 * SPAN) + colour[2] * transmittance)
        half_absorbed = transmittance * opacity
        store_fixed(sums, index + 3 * SPAN, transmittance - half_absorbed - half_absorbed)


@device
def _blend_line(
    slabs: Slabs, channels: int, maximum: bool, across: Shifts, down: Shifts, row: int, y: int, line: Array, sums: Array
) -> None:
    """Gather line `y` of every view in a `row` into `sums`."""
    slabs = Slabs(slabs.pool, slabs.bricks, slabs.filled, channels)
    for slab in range(len(slabs.filled)):
        top = y + down.pixel[slab, row] - 1
        filled = slabs.filled[slab, top >> 2] | slabs.filled[slab, (top + 3) >> 2]
        while filled:
            start = trailing_zeros(filled)
            run = start, start + trailing_zeros(~(filled >> start))
            filled &= -1 << run[1]
            first, last = _filter_down(slabs, maximum, slab, top, _taps(down, down.phase[slab, row]), run, line)
            for x in range(first - 2, last + 2, WIDTH):
                _blend_across(line, x, across, slab, down.highlight[slab, row, 1], channels, maximum, sums)


@device
def _byte(colour: Fixed) -> Integers:
    return widened(lesser(greater(colour * _TO_BYTE, 0), 255))


@device
def _finished(colour: tuple, transmittance: Fixed, excess: Fixed, behind: tuple) -> Integers:
    """Packed pixels. Rays that are longer by `excess` gather more of whatever they do not already end in."""
    transmittance = greater(transmittance, 0)
    absorbed, doubled = CLEAR - transmittance, transmittance + transmittance
    gain = excess * (doubled + (absorbed + absorbed) * doubled)  # T (2 - T) stands in for -T ln T / (1 - T)
    transmittance = transmittance - absorbed * gain
    red = colour[0] + colour[0] * gain + behind[0] * transmittance
    green = colour[1] + colour[1] * gain + behind[1] * transmittance
    blue = colour[2] + colour[2] * gain + behind[2] * transmittance
    return _byte(red) | _byte(green) << 8 | _byte(blue) << 16


@device
def _write_line(backdrop: Backdrop, canvas: Canvas, view: tuple[int, int], y: int, sums: Array) -> None:
    """Turn one view's sums into pixels, and clear them for the next line."""
    (row, column), nothing = view, fixed(0)
    background = fixed(backdrop.colour[0]), fixed(backdrop.colour[1]), fixed(backdrop.colour[2])
    empty = _finished((nothing, nothing, nothing), fixed(CLEAR), nothing, background)
    start, excess = canvas.targets[row, column] + y * canvas.stride, canvas.excess_across[column]
    for x in range(0, canvas.width, WIDTH):
        index, count = SPAN * (4 * column + 1) + WIDTH + x, canvas.width - x
        colour = load_fixed(sums, index), load_fixed(sums, index + SPAN), load_fixed(sums, index + 2 * SPAN)
        transmittance, words = load_fixed(sums, index + 3 * SPAN), empty
        if backdrop.overlay or nonzero_bits(colour[0] | colour[1] | colour[2] | (CLEAR - transmittance)):
            behind = background
            if backdrop.overlay:
                red, green, blue = read_pixels(canvas.pixels, start + x, minimum(lane_numbers(), count - 1))
                behind = rounded(red, COLOUR_ONE), rounded(green, COLOUR_ONE), rounded(blue, COLOUR_ONE)
            if backdrop.maximum:
                words = _finished(colour, fixed(CLEAR), nothing, behind)
            else:
                words = _finished(colour, transmittance, load_fixed(excess, x) + canvas.excess_down[row, y], behind)
            for channel in range(3):
                store_fixed(sums, index + channel * SPAN, nothing)
            store_fixed(sums, index + 3 * SPAN, fixed(CLEAR))
        store_pixels(canvas.pixels, start + x, words, count)


@kernel
def composite(
    slabs: Slabs, across: Shifts, down: Shifts, backdrop: Backdrop, canvas: Canvas, line: Array, sums: Array
) -> None:
    """Draw a tile of each view.

    `line` and `sums` are room to work in, and start a brick before the slabs and the tile. The sums are one spare
    SPAN, then [column, channel, SPAN], and start clear.
    """
    rows, columns = canvas.targets.shape
    for y in range(canvas.height):
        for row in range(rows):
            # Constant arguments let the compiler drop the branches on them.
            if backdrop.maximum:
                _blend_line(slabs, MATTE_CHANNELS, True, across, down, row, y, line, sums)
            elif slabs.channels == GLOSSY_CHANNELS:
                _blend_line(slabs, GLOSSY_CHANNELS, False, across, down, row, y, line, sums)
            else:
                _blend_line(slabs, MATTE_CHANNELS, False, across, down, row, y, line, sums)
            for column in range(columns):
                _write_line(backdrop, canvas, (row, column), y, sums)
