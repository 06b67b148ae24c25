"""Views from slabs: shift each slab, and blend them front to back."""

from numba.cpython.unsafe.numbers import trailing_zeros

from plenovol.kernels.blending import CUTOFF, over_background, shifted_peak
from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import SIDE, broadcast, lane_numbers, load_row, read_pixels, store_pixels, store_row
from plenovol.kernels.cpu.sweep import Slabs
from plenovol.kernels.inputs import Medium, Shifts
from plenovol.kernels.lanes import ONE, ZERO, Array, Floats, Triple, any_ray, maximum, minimum
from plenovol.kernels.maths import along, pack_colour
from plenovol.kernels.simd import WIDTH

GUARD = 2 * WIDTH  # zeros on each side of a filtered run, for taps that reach past it
LINE = 64 * WIDTH + 2 * GUARD + WIDTH  # floats in one channel of a filtered line
LINE_CHANNELS = 5
_SLOPE_X, _SLOPE_Y = 4, 5


@device
def _taps(array: Array, slab: int, view: int) -> tuple:
    return array[slab, view, 0], array[slab, view, 1], array[slab, view, 2], array[slab, view, 3]


@device
def _filter(array: Array, starts: tuple, weights: tuple, offset: int) -> Floats:
    outer = load_row(array, starts[0] + offset) * weights[0] + load_row(array, starts[3] + offset) * weights[3]
    return outer + (load_row(array, starts[1] + offset) * weights[1] + load_row(array, starts[2] + offset) * weights[2])


@device
def _filter_down(
    slabs: Slabs, slab: int, down: Shifts, row: int, y: int, phases: int, run: tuple[int, int], line: Array
) -> None:
    """Shift a run of bricks vertically into `line`, once for a whole row of views."""
    pixels, phase_rows, weights = (
        _taps(down.pixel, slab, row),
        _taps(down.phase, slab, row),
        _taps(down.weight, slab, row),
    )
    for phase in range(phases):
        first = phase * LINE_CHANNELS * LINE + GUARD
        for column in range(*run):
            starts = (
                _row_start(slabs, slab, phase_rows[0] * phases + phase, y + pixels[0], column),
                _row_start(slabs, slab, phase_rows[1] * phases + phase, y + pixels[1], column),
                _row_start(slabs, slab, phase_rows[2] * phases + phase, y + pixels[2], column),
                _row_start(slabs, slab, phase_rows[3] * phases + phase, y + pixels[3], column),
            )
            index, shine = first + column * WIDTH, broadcast(ZERO)
            if slabs.channels > _SLOPE_X:
                shine = _filter(slabs.pool, starts, weights, _SLOPE_Y * WIDTH) * down.tilt[slab, row]
                store_row(line, index + _SLOPE_X * LINE, _filter(slabs.pool, starts, weights, _SLOPE_X * WIDTH))
            for channel in range(3):
                store_row(
                    line,
                    index + channel * LINE,
                    _filter(slabs.pool, starts, weights, channel * WIDTH) + shine,
                )
            store_row(line, index + 3 * LINE, _filter(slabs.pool, starts, weights, 3 * WIDTH))
        for channel in range(LINE_CHANNELS):
            for column in (run[0] - 2, run[0] - 1, run[1], run[1] + 1):
                store_row(line, first + channel * LINE + column * WIDTH, broadcast(ZERO))


@device
def _row_start(slabs: Slabs, slab: int, phase: int, y: int, column: int) -> int:
    return slabs.bricks[slab, phase, y >> 2, column] + (y & SIDE - 1) * slabs.channels * WIDTH


@device
def _blend_across(
    line: Array,
    across: Shifts,
    slab: int,
    view: int,
    run: tuple[int, int],
    sums: Array,
    glossy: bool,
    peaks: bool,
) -> None:
    """Shift a run of `line` horizontally and add it behind what one view has so far."""
    pixels, phases, weights = (
        _taps(across.pixel, slab, view),
        _taps(across.phase, slab, view),
        _taps(across.weight, slab, view),
    )
    phase_size, tilt = LINE_CHANNELS * LINE, across.tilt[slab, view]
    starts = (
        GUARD + pixels[0] + phases[0] * phase_size,
        GUARD + pixels[1] + phases[1] * phase_size,
        GUARD + pixels[2] + phases[2] * phase_size,
        GUARD + pixels[3] + phases[3] * phase_size,
    )
    first = max(run[0] * WIDTH - pixels[3], 0) // WIDTH * WIDTH
    for x in range(first, min(run[1] * WIDTH - pixels[0], len(sums) // 4), WIDTH):
        index = 4 * x
        transmittance = load_row(sums, index + 3 * WIDTH)
        if peaks:
            peak = shifted_peak(_filter(line, starts, weights, x), _filter(line, starts, weights, x + LINE))
            # A plain maximum would compile to a masked store, which is very slow without AVX-512.
            store_row(sums, index, load_row(sums, index) + maximum(peak - load_row(sums, index), ZERO))
        elif any_ray(transmittance > CUTOFF):
            shine = _filter(line, starts, weights, x + _SLOPE_X * LINE) * tilt if glossy else broadcast(ZERO)
            for channel in range(3):
                colour = _filter(line, starts, weights, x + channel * LINE) + shine
                store_row(
                    sums, index + channel * WIDTH, load_row(sums, index + channel * WIDTH) + colour * transmittance
                )
            store_row(
                sums, index + 3 * WIDTH, transmittance - transmittance * _filter(line, starts, weights, x + 3 * LINE)
            )


@device
def _blend_row(
    slabs: Slabs, across: Shifts, down: Shifts, row: int, y: int, line: Array, sums: Array, peaks: bool
) -> None:
    """Gather line `y` of every view in a `row` into `sums`."""
    glossy = slabs.channels > _SLOPE_X
    for slab in range(len(slabs.filled)):
        top, bottom = y + down.pixel[slab, row, 0], y + down.pixel[slab, row, 3]
        filled = slabs.filled[slab, top >> 2] | slabs.filled[slab, bottom >> 2]
        while filled:
            start = trailing_zeros(filled)
            run = start, start + trailing_zeros(~(filled >> start))
            filled &= -1 << run[1]
            _filter_down(slabs, slab, down, row, y, across.phases, run, line)
            for view in range(len(sums)):
                _blend_across(line, across, slab, view, run, sums[view], glossy, peaks)


@device
def _take(sums: Array, x: int) -> tuple[Triple, Floats]:
    """Colour and remaining light, leaving the sums ready for the next row."""
    index = 4 * x
    colour = load_row(sums, index), load_row(sums, index + WIDTH), load_row(sums, index + 2 * WIDTH)
    transmittance = maximum(load_row(sums, index + 3 * WIDTH), ZERO)
    for channel in range(4):
        store_row(sums, index + channel * WIDTH, broadcast(ONE if channel == 3 else ZERO))
    return colour, transmittance


@device
def _write_row(medium: Medium, sums: Array, width: int, pixels: Array, first: int) -> None:
    for x in range(0, width, WIDTH):
        colour, transmittance = _take(sums, x)
        store_pixels(
            pixels, first + x, pack_colour(over_background(medium, colour, transmittance, medium.background)), width - x
        )


@kernel
def composite(
    medium: Medium,
    slabs: Slabs,
    across: Shifts,
    down: Shifts,
    size: tuple[int, int],
    targets: Array,
    stride: int,
    pixels: Array,
    line: Array,
    sums: Array,
) -> None:
    """Draw a tile of `size` for each view [row, column], into flat `pixels` from its target on.

    `sums[column]` holds red, green, blue and remaining light, 16 pixels of each in turn.
    """
    for row in range(targets.shape[0]):
        for y in range(size[1]):
            _blend_row(slabs, across, down, row, y, line, sums, medium.maximum)
            for view in range(targets.shape[1]):
                _write_row(medium, sums[view], size[0], pixels, targets[row, view] + y * stride)


@kernel
def composite_over(
    background: Triple,
    overlay: bool,
    slabs: Slabs,
    across: Shifts,
    down: Shifts,
    size: tuple[int, int],
    targets: Array,
    stride: int,
    pixels: Array,
    line: Array,
    sums: Array,
) -> None:
    """`composite` for slabs of no volume: over `background` or, with `overlay`, over what `pixels` holds."""
    for row in range(targets.shape[0]):
        for y in range(size[1]):
            _blend_row(slabs, across, down, row, y, line, sums, False)
            for view in range(targets.shape[1]):
                for x in range(0, size[0], WIDTH):
                    first, count = targets[row, view] + y * stride + x, size[0] - x
                    colour, transmittance = _take(sums[view], x)
                    behind = broadcast(background[0]), broadcast(background[1]), broadcast(background[2])
                    if overlay:
                        behind = read_pixels(pixels, first, minimum(lane_numbers(), count - 1))
                    store_pixels(pixels, first, pack_colour(along(colour, behind, transmittance)), count)
