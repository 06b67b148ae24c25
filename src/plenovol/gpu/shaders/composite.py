"""Views from slabs, as `kernels.cpu.composite` draws them, but in floats.

A workgroup draws part of one line of several neighbouring views. It filters each slab down once, into a line that its
threads share, and each thread then filters that across for its own pixel of every view.
"""

from typing import NamedTuple

from plenovol.gpu.bricks import COLUMN_SHIFT, Bricks, Channels, channels_at
from plenovol.gpu.device import shader
from plenovol.gpu.shaders.common import THREADS, check_loops
from plenovol.gpu.shaders.sweep import tile_bricks
from plenovol.gpu.wgsl.primitives import barrier, set_pixel, shared_array, thread
from plenovol.kernels.cpu.packet import SIDE, stack_array
from plenovol.kernels.lanes import ONE, ZERO, Array, Triple, select
from plenovol.kernels.maths import along, clamp, pack_colour, scaled

MOST_VIEWS = 8  # that a workgroup draws
LINE = 3 * THREADS
MOST_SPREAD = LINE - THREADS - 3  # pixels among the shifts of those views
_SUM_BITS = 10  # for each channel of up to four lines
_NOTHING = (ZERO,) * 6


class Axis(NamedTuple):
    """`Shifts` in the order of the views, and in floats. Pixels count from the slabs' first."""

    pixel: Array  # [slab, view]
    phase: Array
    filters: Array
    highlight: Array  # [view, 2]
    excess: Array  # [view, pixel]: see `kernels.cpu.composite.Canvas`


class Canvas(NamedTuple):
    views: Array
    numbers: Array  # [row, column] of the views that are drawn
    together: int  # columns that a workgroup draws
    spans: Array  # [slab, group of columns, 2]: their least and greatest `Axis.pixel`
    tiles: Array  # [tile, 4]: left, top, width and height, in the views' pixels
    workgroups: tuple[int, int]  # across a tile, and down
    magnification: int
    background: Triple
    maximum: bool


class Sum(NamedTuple):
    colour: Triple
    transmittance: float  # for a maximum, what the highest level so far lacks of the top


def _filtered(pixels: tuple[Channels, ...], taps: Array, channel: int, maximum: bool) -> float:
    a, b, c, d = pixels[0][channel], pixels[1][channel], pixels[2][channel], pixels[3][channel]
    value = a * taps[0] + b * taps[1] + c * taps[2] + d * taps[3]
    return select(maximum, clamp(value, min(b, c), max(b, c)), value)


def _cubic(pixels: tuple[Channels, ...], weights: Array, maximum: bool) -> Channels:
    taps = weights[0], weights[1], weights[2], weights[3]
    return (
        _filtered(pixels, taps, 0, maximum),
        _filtered(pixels, taps, 1, maximum),
        _filtered(pixels, taps, 2, maximum),
        _filtered(pixels, taps, 3, maximum),
        _filtered(pixels, taps, 4, False),
        _filtered(pixels, taps, 5, False),
    )


def _filtered_down(bricks: Bricks, slab: int, x: int, top: int, weights: Array, maximum: bool) -> Channels:
    column = min(x // SIDE, bricks.starts.shape[2] - 1)
    upper, lower = bricks.starts[slab, top // SIDE, column], bricks.starts[slab, (top + 3) // SIDE, column]
    if upper | lower == 0:
        return _NOTHING
    pixels: tuple[Channels, ...] = ()
    for line in range(4):
        pixels += (channels_at(bricks, select(top % SIDE + line < SIDE, upper, lower), x, top + line),)
    return _cubic(pixels, weights, maximum)


def _blended(before: Sum, pixel: Channels, highlights: tuple[float, float], maximum: bool) -> Sum:
    red, green, blue, opacity, first, second = pixel
    if maximum:
        return Sum((red, green, blue), ONE - opacity) if ONE - opacity < before.transmittance else before
    highlight = first * highlights[0] + second * highlights[1]
    colour = along(before.colour, (red + highlight, green + highlight, blue + highlight), before.transmittance)
    return Sum(colour, before.transmittance * (ONE - opacity))


def _finished(canvas: Canvas, gathered: Sum, excess: float) -> int:
    """A pixel whose bytes lie _SUM_BITS apart. See `kernels.cpu.composite._finished`."""
    colour, transmittance = gathered.colour, ONE
    if not canvas.maximum:
        transmittance = max(gathered.transmittance, ZERO)
        gain = excess * transmittance * (2 - transmittance)
        colour, transmittance = scaled(colour, ONE + gain), transmittance - (ONE - transmittance) * gain
    word = pack_colour(along(colour, canvas.background, transmittance))
    return int(word & 255 | (word >> 8 & 255) << _SUM_BITS | word >> 16 << 2 * _SUM_BITS)


def _reads(down: Axis, canvas: Canvas, views: tuple[int, int], x: int, y: int, slab: int) -> tuple[int, int, int]:
    """The first row and column of a slab that a workgroup reads, and how many columns."""
    (row, group), spans = views, canvas.spans[slab]
    return y + down.pixel[slab, row] - 1, x + spans[group, 0] - 1, THREADS + 3 + spans[group, 1] - spans[group, 0]


def _is_empty(filled: Array, top: int, left: int, length: int) -> bool:
    wanted = -1 << (left >> COLUMN_SHIFT) & ~(-2 << min(left + length - 1 >> COLUMN_SHIFT, 31))
    return not wanted & (filled[top // SIDE] | filled[(top + 3) // SIDE])


def _blend_line(
    bricks: Bricks, across: Axis, down: Axis, canvas: Canvas, views: tuple[int, int], x: int, y: int, sums: Array
) -> None:
    """Gather the pixels from (x, y) on, of the `views` in one row and one group of columns."""
    (row, group), line, slab, count = views, shared_array(LINE, _NOTHING), 0, len(bricks.filled)
    while True:
        while slab < count and _is_empty(bricks.filled[slab], *_reads(down, canvas, views, x, y, slab)):
            slab += 1
        if slab == count:
            return
        top, left, length = _reads(down, canvas, views, x, y, slab)
        barrier()
        for place in range(thread(), length, THREADS):
            weights = down.filters[down.phase[slab, row]]
            line[place] = _filtered_down(bricks, slab, left + place, top, weights, canvas.maximum)
        barrier()
        for turn in range(MOST_VIEWS):
            column = group * canvas.together + turn
            if turn < canvas.together and column < canvas.numbers.shape[1]:
                first = x + thread() + across.pixel[slab, column] - 1 - left
                pixels = line[first], line[first + 1], line[first + 2], line[first + 3]
                pixel = _cubic(pixels, across.filters[across.phase[slab, column]], canvas.maximum)
                highlights = across.highlight[column, 0], across.highlight[column, 1] + down.highlight[row, 1]
                sums[turn] = _blended(sums[turn], pixel, highlights, canvas.maximum)
        slab += 1


def _mean_pixel(sums: Array, first: int, factor: int) -> int:
    """Of `factor` neighbouring sums of as many lines."""
    red = green = blue = factor * factor // 2
    for place in range(first, first + factor):
        word, most = sums[place], (1 << _SUM_BITS) - 1
        red, green, blue = red + (word & most), green + (word >> _SUM_BITS & most), blue + (word >> 2 * _SUM_BITS)
    share = 1.0001 / (factor * factor)
    return int(red * share) | int(green * share) << 8 | int(blue * share) << 16


@shader(THREADS)
def composite(workgroup: int, bricks: Bricks, across: Axis, down: Axis, canvas: Canvas, faults: Array) -> None:
    """Workgroups that read the same bricks have neighbouring numbers."""
    (rows, columns), factor = canvas.numbers.shape, canvas.magnification
    rest, group = divmod(workgroup, canvas.spans.shape[1])
    rest, row = divmod(rest, rows)
    rest, part = divmod(rest, canvas.workgroups[0])
    number, y = divmod(rest, canvas.workgroups[1])
    tile, x = canvas.tiles[number], part * (THREADS // factor)
    if x >= tile[2] or y >= tile[3]:
        return
    bricks, clear = tile_bricks(bricks, number), Sum((ZERO, ZERO, ZERO), ONE)
    sums, totals = stack_array(MOST_VIEWS, clear), stack_array(MOST_VIEWS, 0)
    large_x = min((tile[0] + x) * factor + thread(), across.excess.shape[1] - 1)
    for large_y in range(y * factor, (y + 1) * factor):
        for turn in range(MOST_VIEWS):
            sums[turn] = clear
        _blend_line(bricks, across, down, canvas, (row, group), x * factor, large_y, sums)
        for turn in range(MOST_VIEWS):
            excess = across.excess[min(group * canvas.together + turn, columns - 1), large_x]
            totals[turn] += _finished(canvas, sums[turn], excess + down.excess[row, tile[1] * factor + large_y])

    exchange = shared_array(MOST_VIEWS * THREADS, 0)
    for turn in range(MOST_VIEWS):
        exchange[turn * THREADS + thread()] = totals[turn]
    barrier()
    if thread() < min(THREADS // factor, tile[2] - x):
        for turn in range(min(canvas.together, columns - group * canvas.together)):
            word = _mean_pixel(exchange, turn * THREADS + thread() * factor, factor)
            view = canvas.numbers[row, group * canvas.together + turn]
            set_pixel(canvas.views, view, tile[0] + x + thread(), tile[1] + y, word)
    check_loops(faults)
