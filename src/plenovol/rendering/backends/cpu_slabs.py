"""The buffers and launches that draw one tile from slabs on one core."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.kernels.cpu.bricks import COLOUR_ONE, GLOSSY_CHANNELS, Slabs
from plenovol.kernels.cpu.composite import CLEAR, LINE, SPAN, Backdrop, Canvas, composite
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.shrink import shrink
from plenovol.kernels.cpu.specks import mark_specks
from plenovol.kernels.cpu.sweep import Region, Scratch, sweep
from plenovol.kernels.cpu.visibility import BORDER
from plenovol.kernels.inputs import Shifts
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.prepare import floats
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

MOST_SLAB_BYTES = 192 << 20  # for each core, if no slab were empty anywhere; a tile that needs more is split


def aligned(count: int, dtype: type = np.int16) -> NDArray[Any]:
    """An empty array that starts on a cache line."""
    spare: NDArray[Any] = np.empty(count + 64, dtype)
    return spare[-spare.ctypes.data % 64 // spare.itemsize :][:count]


def backdrop_of(background: ArrayLike | None, maximum: bool = False) -> Backdrop:
    """With no `background`, what the views already hold."""
    red, green, blue = np.rint(COLOUR_ONE * np.array((0, 0, 0) if background is None else background)).astype(int)
    return Backdrop((red, green, blue), background is None, maximum)


def composite_tile(
    slabs: Slabs,
    shifts: tuple[Shifts, ...],
    backdrop: Backdrop,
    views: NDArray[np.uint8],
    numbers: NDArray[np.int64],
    tile: Tile,
    excess: tuple[NDArray[np.int16], NDArray[np.int16]] | None = None,
) -> None:
    """Draw a tile of the views whose flat `numbers` [row, column] are given.

    See `Canvas` for `excess`, which starts at the tile's corner.
    """
    (rows, columns), (height, width) = numbers.shape, views.shape[2:4]
    whole = WIDTH * math.ceil(tile.width / WIDTH)
    across, down = np.zeros((columns, whole), np.int16), np.zeros((rows, tile.height), np.int16)
    if excess is not None:
        across[:], down[:] = excess[0][:, :whole], excess[1][:, : tile.height]
    sums = aligned((4 * columns + 1) * SPAN)
    sums[SPAN:].reshape(columns, 4, SPAN)[..., WIDTH : WIDTH + whole] = [[0], [0], [0], [CLEAR]]
    targets = (numbers * height + tile.top) * width + tile.left
    canvas = Canvas(views.ravel(), targets, width, tile.width, tile.height, across, down)
    composite(slabs, shifts[0], shifts[1], backdrop, canvas, aligned(GLOSSY_CHANNELS * LINE), sums)


class SlabPainter:
    def __init__(self) -> None:
        self._pools: list[NDArray[np.int16]] = []

    @contextmanager
    def _pool(self, count: int) -> Iterator[NDArray[np.int16]]:
        """Room for bricks, kept between frames: fresh pages cost as much as filling them."""
        try:
            pool = self._pools.pop()
        except IndexError:
            pool = aligned(0)
        if len(pool) < count:
            pool = aligned(max(count, min(2 * count, MOST_SLAB_BYTES // 2)))
        yield pool
        self._pools.append(pool)

    def draw(self, views: NDArray[np.uint8], image: MultiplaneImage, tile: Tile) -> None:
        large = Tile(*(image.magnification * length for length in tile))
        start, windows, slab_counts = image.start, image.windows(tile), image.slab_counts
        brick, packets = SIDE * image.channels * WIDTH, windows[:, 2:] - windows[:, :2]
        most = brick * (1 + int(((packets[:, 0] // SIDE + 2) * packets[:, 1]) @ slab_counts))
        if 2 * most > MOST_SLAB_BYTES and (parts := image.halves(tile)) != [tile]:
            for half in parts:
                self.draw(views, image, half)
            return

        count, rows, columns = slab_counts.sum(), windows[:, 3].max(), math.ceil(windows[:, 2].max() * SIDE / WIDTH)
        with self._pool(most) as pool:
            pool[:brick] = 0
            slabs = Slabs(
                pool, np.zeros((count, rows, columns), np.int32), np.zeros((count, rows), np.int64), image.channels
            )
            _sweep(image, large[:2] + start, windows, slabs)
            _composite(views, image, tile, large, start, slabs)


def _composite(
    views: NDArray[np.uint8], image: MultiplaneImage, tile: Tile, large: Tile, start: NDArray[np.int64], slabs: Slabs
) -> None:
    """`large` is the tile in the slabs' pixels, and they begin `start` pixels from its corner."""
    prepared, (_, columns, height, width, _) = image.setup.prepared, views.shape
    shifts = tuple(
        axis._replace(pixel=axis.pixel - first) for axis, first in zip((image.across, image.down), start, strict=True)
    )
    numbers = np.add.outer(np.multiply(image.rows, columns), image.columns)
    backdrop = backdrop_of(prepared.scene.background, prepared.maximum)
    excess = image.excess[0][:, large.left :], image.excess[1][:, large.top :]
    if image.magnification == 1:
        composite_tile(slabs, shifts, backdrop, views, numbers, tile, excess)
        return
    drawn = np.empty((*numbers.shape, large.height, large.width, 3), np.uint8)
    whole, in_turn = Tile(0, 0, large.width, large.height), np.arange(numbers.size).reshape(numbers.shape)
    composite_tile(slabs, shifts, backdrop, drawn, in_turn, whole, excess)
    targets, sums = (numbers.ravel() * height + tile.top) * width + tile.left, np.empty(3 * large.width, np.uint16)
    shrink(drawn.reshape(numbers.size, large.height, -1), image.magnification, views.ravel(), targets, width, sums)


def _sweep(image: MultiplaneImage, origin: NDArray[np.int64], windows: NDArray[np.int64], slabs: Slabs) -> None:
    setup, (_, rows, brick_columns) = image.setup, slabs.bricks.shape
    packets = rows, brick_columns * WIDTH // SIDE
    marks = np.zeros((len(windows), *packets), np.int32)
    mark_specks(image.specks, image.speck_reach, (origin[0], origin[1]), image.segment_of, marks)
    visibility = np.zeros((rows * SIDE + 2 * BORDER[1], brick_columns * WIDTH + 2 * BORDER[0]), np.float32)
    visibility[BORDER[1] : -BORDER[1], BORDER[0] : -BORDER[0]] = 1
    ends = aligned(math.prod(packets) * 2 * WIDTH, np.float32).reshape(*packets, -1)
    scratch = Scratch(visibility.ravel(), np.empty(packets, np.float32), np.full(packets, -1, np.float32), ends)
    region = Region(floats(origin), windows, marks)
    sweep(setup.medium, setup.geometry, setup.quadrature, image.key, region, slabs, scratch)
