"""Views from a few layers whose depth varies from pixel to pixel, by way of sparse slabs."""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError
from plenovol.kernels.cpu.bricks import Slabs
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.planes import BRICK, FAINTEST, fill_bricks, mark_bricks
from plenovol.kernels.cpu.quadrature import SHIFT
from plenovol.kernels.inputs import Shifts
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.cpu_slabs import aligned, backdrop_of, composite_tile
from plenovol.rendering.backends.prepare import floats
from plenovol.rendering.backends.slabs import Cubic, Tile, shift_filters, split
from plenovol.support.resources import in_parallel, require_memory

MOST_SLABS = 256
_TILE = 256, 32
_WIDEST = 61 * WIDTH - _TILE[0]  # pixels of shift among views drawn together: a tile must span under 64 bricks
_ROWS_PER_JOB = 8
CUBIC = Cubic(0, 0.55)


class LayerStack:
    """`layers` [layer, channel, y, x] are as `kernels.cpu.planes` describes them, in whole bricks.

    In view (row, column) a point moves left by its shift times `across[column]`, and up by that times `down[row]`.
    The work is shared among `threads` threads.
    """

    def __init__(self, layers: NDArray[np.float32], across: ArrayLike, down: ArrayLike, threads: int) -> None:
        self._across, self._down, self._threads = np.asarray(across), np.asarray(down), threads
        _, _, height, width = layers.shape
        largest_offset = max(np.abs(self._across).max(), np.abs(self._down).max(), 1)
        self._shifts = _slab_shifts(layers, largest_offset)
        count = len(self._shifts)
        scale = floats([self._shifts[0], 1 / (self._shifts[0] - self._shifts[1]), count - 1])

        shape = height // SIDE + 2, width // WIDTH + 2, count
        require_memory(16 * math.prod(shape), "drawing the layers")
        marks = np.zeros(shape, np.uint8)
        bands = [(top, min(top + _ROWS_PER_JOB, len(marks))) for top in range(0, len(marks), _ROWS_PER_JOB)]
        in_parallel(lambda rows: mark_bricks(layers, scale, rows, marks), bands, threads)
        used = int(np.count_nonzero(marks)) + 1
        require_memory(2 * BRICK * used, "drawing the layers")
        if BRICK * used >= 1 << 31:
            raise InputError("the views are too large for the method learned: its layers would pass 4 GB")
        bricks = marks.cumsum(dtype=np.int64).reshape(shape) * marks * BRICK
        self._pool = aligned(BRICK * used)
        self._pool[:BRICK] = 0
        in_parallel(lambda rows: fill_bricks(layers, scale, rows, bricks, self._pool), bands, threads)
        self._bricks = bricks

    def draw(self, views: NDArray[np.uint8], background: ArrayLike | None) -> None:
        """Composite the layers into `views`: over a `background` colour or, with none, over what is there."""
        rows, columns, height, width, _ = views.shape
        numbers, backdrop = np.arange(rows * columns).reshape(rows, columns), backdrop_of(background)
        blocks = [
            (
                numbers[np.ix_(down, across)],
                self._filters(self._across[across], WIDTH),
                self._filters(self._down[down], SIDE),
            )
            for down, across in product(self._groups(self._down), self._groups(self._across))
        ]

        def draw(job: tuple[Any, Tile]) -> None:
            (chosen, (across, left), (down, top)), tile = job
            slabs = self._window(
                tile.left // WIDTH + left, (tile.width + across.pixel.max() + 2) // WIDTH + 1,
                tile.top // SIDE + top, (tile.height + down.pixel.max() + 2) // SIDE + 1,
            )  # fmt: skip
            composite_tile(slabs, (across, down), backdrop, views, chosen, tile)

        in_parallel(draw, product(blocks, split(Tile(0, 0, width, height), *_TILE)), self._threads)

    def _groups(self, offsets: NDArray[Any]) -> list[NDArray[np.intp]]:
        """The views along one axis, in groups whose shifts are close enough to be drawn together."""
        group = (offsets - offsets.min()) * np.abs(self._shifts).max() // _WIDEST
        return [np.flatnonzero(group == number) for number in np.unique(group)]

    def _filters(self, offsets: NDArray[Any], side: int) -> tuple[Shifts, NDArray[np.int64]]:
        """Filters that count from the first brick that any view reads of each slab, and those bricks."""
        shifts = np.outer(self._shifts, offsets)
        filters = shift_filters(shifts, CUBIC, np.zeros((len(offsets), 2)), by_phase=side == WIDTH)
        first = (filters.pixel.min(axis=1) - 1) // side
        return filters._replace(pixel=filters.pixel - side * first[:, None]), first

    def _window(self, left: NDArray[np.int64], columns: int, top: NDArray[np.int64], rows: int) -> Slabs:
        """A block of each slab's bricks. Beyond the picture, its border repeats."""
        y = np.clip(top[:, None] + 1 + np.arange(rows), 0, self._bricks.shape[0] - 1)
        x = np.clip(left[:, None] + 1 + np.arange(columns), 0, self._bricks.shape[1] - 1)
        bricks = self._bricks[y[:, :, None], x[:, None], np.arange(len(x))[:, None, None]]
        return Slabs(self._pool, np.ascontiguousarray(bricks, np.int32), (bricks > 0) @ (1 << np.arange(columns)), 4)


def _slab_shifts(layers: NDArray[np.float32], largest_offset: float) -> NDArray[np.float64]:
    """Each slab's shift, nearest first: a pixel apart in the outermost view, unless that takes over MOST_SLABS."""
    shown = np.where(layers[:, SHIFT - 1] > FAINTEST, layers[:, SHIFT], 0)
    # What moves farther than the picture is wide shows in few views, and must not coarsen the rest.
    limit = max(layers.shape[2:])
    nearest, farthest = np.clip([shown.max() * largest_offset, shown.min() * largest_offset], -limit, limit)
    spacing = max(math.ceil((nearest - farthest) / MOST_SLABS), 1)
    return (
        np.arange(math.floor(nearest / spacing) + 1, math.floor(farthest / spacing) - 1, -1) * spacing / largest_offset
    )
