"""A guess at what each pixel hides: the mean of what its neighbours see behind it."""

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import broadcast, lane_numbers, load_row, store_row
from plenovol.kernels.cpu.quadrature import HIDDEN, LAYER_CHANNELS, LAYERS, MEAN_SHIFT, SHIFT
from plenovol.kernels.lanes import ONE, ZERO, Array, Floats, Triple, any_ray, maximum, select, single
from plenovol.kernels.maths import along, clamp
from plenovol.kernels.moments import OPACITY
from plenovol.kernels.simd import WIDTH

# Pixels across and down, the neighbour's weight, and how far behind it must see: a surface's own slope hides nothing.
_NEIGHBOURS = tuple(
    (across * step, down * step, single(weight), single(0.5 + 0.3 * radius))
    for radius, diagonal, weight in ((2, 1, 1), (5, 3, 0.4), (9, 6, 0.15))
    for across, down in ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (1, -1), (-1, 1), (-1, -1))
    for step in [diagonal if across and down else radius]
)
_OWN = single(0.03)  # the weight of the pixel itself, one pixel deeper, which stands where no neighbour sees past it


@device
def _colour(guess: Array, first: int, pixel: int) -> Triple:
    return load_row(guess[first], pixel), load_row(guess[first + 1], pixel), load_row(guess[first + 2], pixel)


@device
def _store(guess: Array, pixel: int, values: tuple[Floats, ...]) -> None:
    for channel in range(LAYER_CHANNELS):
        store_row(guess[HIDDEN + channel], pixel, values[channel])


@kernel
def guess_hidden(guess: Array, width: int) -> None:
    """Fill the hidden layer of `guess` [channel, pixel] from the others. Its colour is not premultiplied.

    Rows are at least a packet wide, and a packet's worth of finite numbers must lie before the array.
    """
    count, nothing = guess.shape[1], broadcast(ZERO)
    for pixel in range(0, count, WIDTH):
        surface, x = load_row(guess[MEAN_SHIFT], pixel), lane_numbers() + pixel % width
        x = select(x >= width, x - width, x)
        colour, opacity = (nothing, nothing, nothing), nothing
        for first in range(0, LAYERS * LAYER_CHANNELS, LAYER_CHANNELS):
            colour = along(colour, _colour(guess, first, pixel), _OWN)
            opacity += _OWN * load_row(guess[first + OPACITY], pixel)
        shown, gaps, light = opacity > ZERO, opacity, nothing
        for across, down, weight, margin in _NEIGHBOURS:
            other = pixel + across + down * width
            if not (-WIDTH < other < count and any_ray(shown)):
                continue
            index = lane_numbers() + other
            inside = shown & (x + across >= 0) & (x + across < width) & (index >= 0) & (index < count)
            say, passed = select(inside, weight, ZERO), nothing + ONE
            for first in range(0, LAYERS * LAYER_CHANNELS, LAYER_CHANNELS):
                gap, part = surface - load_row(guess[first + SHIFT], other), load_row(guess[first + OPACITY], other)
                behind = say * clamp(gap - margin, ZERO, ONE)
                colour = along(colour, _colour(guess, first, other), behind)
                opacity += behind * part
                gaps += behind * part * gap
                passed -= part
            light += say * maximum(passed, ZERO)
        scale = ONE / maximum(opacity, single(1e-9))
        cover = opacity / maximum(opacity + light, single(1e-9))
        _store(guess, pixel, (colour[0] * scale, colour[1] * scale, colour[2] * scale, cover, surface - gaps * scale))
