"""Slabs from layers whose depth varies from pixel to pixel.

Layers are [layer, channel, y, x]: what each adds to the picture's red, green, blue and opacity, and its shift.
A layer's pixel is shared between the two slabs around it, and divided by the light that reaches them, so that the
unshifted slabs composite to the sum of the layers. The slabs have a border of one brick that repeats the edge.
"""

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.bricks import stored_colour, stored_opacity
from plenovol.kernels.cpu.fixed import store_fixed
from plenovol.kernels.cpu.packet import SIDE, broadcast, load_row
from plenovol.kernels.cpu.quadrature import SHIFT
from plenovol.kernels.lanes import ONE, ZERO, Array, Floats, maximum, single
from plenovol.kernels.maths import clamp
from plenovol.kernels.moments import OPACITY
from plenovol.kernels.simd import WIDTH

BRICK = SIDE * 4 * WIDTH
LEAST_LIGHT = single(1e-4)
FAINTEST = single(2e-4)  # a layer's pixel that adds less to every channel needs no slab


@device
def _place(shift: Floats, scale: tuple[float, float, float]) -> Floats:
    """`scale` is the first slab's shift, slabs per unit of shift, and the last slab's number."""
    return clamp((scale[0] - shift) * scale[1], ZERO, scale[2])


@device
def _source_row(layers: Array, row: int, line: int) -> int:
    return min(max((row - 1) * SIDE + line, 0), layers.shape[2] - 1)


@device
def _load(line: Array, column: int) -> Floats:
    x = (column - 1) * WIDTH
    return load_row(line, x) if 0 <= x < len(line) else broadcast(line[0 if x < 0 else -1])


@kernel
def mark_bricks(layers: Array, scale: tuple[float, float, float], rows: tuple[int, int], bricks: Array) -> None:
    """Set `bricks` [brick row, brick column, slab] to 1 wherever a layer shows, in a range of rows."""
    for row in range(*rows):
        for line in range(SIDE):
            y = _source_row(layers, row, line)
            for layer in layers:
                for x in range(-1, layers.shape[3] + 1):
                    pixel = layer[:, y, min(max(x, 0), layers.shape[3] - 1)]
                    if max(pixel[0], pixel[1], pixel[2], pixel[OPACITY]) > FAINTEST:
                        slab, marks = int(_place(pixel[SHIFT], scale)), bricks[row, x // WIDTH + 1]
                        marks[slab] = marks[min(slab + 1, len(marks) - 1)] = 1


@kernel
def fill_bricks(
    layers: Array, scale: tuple[float, float, float], rows: tuple[int, int], bricks: Array, pool: Array
) -> None:
    """Write each brick that has a place in `pool`."""
    for row in range(*rows):
        for column in range(bricks.shape[1]):
            for slab in range(bricks.shape[2]):
                for line in range(SIDE if bricks[row, column, slab] else 0):
                    y = _source_row(layers, row, line)
                    red = green = blue = opacity = broadcast(ZERO)
                    transmittance = broadcast(ONE)
                    for layer in range(len(layers)):
                        passed = single(slab) - _place(_load(layers[layer, SHIFT, y], column), scale)
                        share = maximum(ONE - maximum(passed, ZERO - passed), ZERO)
                        red += share * _load(layers[layer, 0, y], column)
                        green += share * _load(layers[layer, 1, y], column)
                        blue += share * _load(layers[layer, 2, y], column)
                        weight = _load(layers[layer, OPACITY, y], column)
                        opacity += share * weight
                        transmittance -= clamp(passed, ZERO, ONE) * weight
                    gain, start = (
                        ONE / maximum(transmittance, LEAST_LIGHT),
                        bricks[row, column, slab] + line * 4 * WIDTH,
                    )
                    for channel, colour in enumerate((red, green, blue)):
                        store_fixed(pool, start + channel * WIDTH, stored_colour(colour * gain))
                    store_fixed(pool, start + OPACITY * WIDTH, stored_opacity(opacity * gain))
