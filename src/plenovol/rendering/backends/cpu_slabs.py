"""The buffers and launches that draw one tile from slabs on one core."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product

import numpy as np
from numpy.typing import NDArray

from plenovol.kernels.cpu.composite import LINE, LINE_CHANNELS, composite
from plenovol.kernels.cpu.history import HISTORY_TRIPLES
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.sweep import BORDER, Slabs, sweep
from plenovol.kernels.lanes import single
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.prepare import RaySetup, floats
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile, halves, slab_channels

MOST_SLAB_BYTES = 256 << 20  # for each core, if no slab were empty anywhere; a tile that needs more is split


def aligned(count: int) -> NDArray[np.float32]:
    """Floats that start on a cache line."""
    spare = np.empty(count + WIDTH, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


def composite_room(columns: int, width: int, phases: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The `line` and the `sums` that compositing works in."""
    sums = aligned(columns * math.ceil(width / WIDTH) * 4 * WIDTH).reshape(-1, 4, WIDTH)
    sums[:] = [[0], [0], [0], [1]]
    return aligned(phases * LINE_CHANNELS * LINE), sums.reshape(columns, -1)


class SlabPainter:
    def __init__(self) -> None:
        self._pools: list[NDArray[np.float32]] = []

    @contextmanager
    def _pool(self, count: int) -> Iterator[NDArray[np.float32]]:
        """Room for bricks, kept between frames: fresh pages cost as much as filling them."""
        try:
            pool = self._pools.pop()
        except IndexError:
            pool = aligned(0)
        if len(pool) < count:
            pool = aligned(max(count, min(2 * count, MOST_SLAB_BYTES // 4)))
        yield pool
        self._pools.append(pool)

    def draw(self, setup: RaySetup, views: NDArray[np.uint8], stack: MultiplaneImage, tile: Tile) -> None:
        # The slabs' images cover all that any view of the tile reads; packets keep their places in the view.
        start = stack.reach[:, :2].min(axis=0) // SIDE * SIDE
        windows = (stack.reach - np.tile(start, 2) + [0, 0, tile.width + SIDE - 1, tile.height + SIDE - 1]) // SIDE
        phases = stack.down.phases * stack.across.phases
        channels = slab_channels(setup)
        brick = SIDE * channels * WIDTH
        packets = windows[:, 2:] - windows[:, :2]
        most = brick * (1 + phases * int((packets[:, 0] // SIDE + 2) @ packets[:, 1]))
        if 4 * most > MOST_SLAB_BYTES and (parts := halves(stack, tile)) != [tile]:
            for half in parts:
                self.draw(setup, views, stack, half)
            return

        rows, columns = windows[:, 3].max(), math.ceil(windows[:, 2].max() * SIDE / WIDTH)
        with self._pool(most) as pool:
            pool[:brick] = 0
            bricks = np.zeros((len(windows), phases, rows, columns), np.int32)
            slabs = Slabs(pool, bricks, np.zeros((len(windows), rows), np.int64), channels)
            _sweep_phases(setup, stack, tile[:2] + start, windows, slabs, brick)
            _composite(setup, views, stack, tile, start, slabs)


def _sweep_phases(
    setup: RaySetup,
    stack: MultiplaneImage,
    origin: NDArray[np.int64],
    windows: NDArray[np.int64],
    slabs: Slabs,
    used: int,
) -> None:
    _, _, rows, columns = slabs.bricks.shape
    packets, history = (rows, columns * WIDTH // SIDE), HISTORY_TRIPLES * 3 * WIDTH
    histories = aligned(math.prod(packets) * history).reshape(*packets, history)
    for phase, (y, x) in enumerate(product(range(stack.down.phases), range(stack.across.phases))):
        visibility = np.zeros((rows * SIDE + 2 * BORDER[1], columns * WIDTH + 2 * BORDER[0]), np.float32)
        visibility[BORDER[1] : -BORDER[1], BORDER[0] : -BORDER[0]] = 1
        needed, resume = np.zeros((2, *packets), np.float32)
        shifted = floats(np.add(origin, (x / stack.across.phases, y / stack.down.phases)))
        used = sweep(
            setup.prepared.medium, setup.geometry, floats(stack.eye), shifted, single(stack.faint), stack.planes,
            windows, stack.drift, slabs, phase, used, visibility.ravel(), needed, resume, histories,
        )  # fmt: skip


def _composite(
    setup: RaySetup,
    views: NDArray[np.uint8],
    stack: MultiplaneImage,
    tile: Tile,
    start: NDArray[np.int64],
    slabs: Slabs,
) -> None:
    across, down = stack.shifts_from(start)
    composite(
        setup.prepared.medium, slabs, across, down, (tile.width, tile.height),
        stack.targets(views.shape, tile), views.shape[3], views.ravel(),
        *composite_room(len(stack.columns), tile.width, across.phases),
    )  # fmt: skip
