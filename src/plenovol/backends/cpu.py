"""Runs the kernels on all cores, a tile at a time."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.slabs import Stack, Tile
from plenovol.backends.staging import Shot, floats
from plenovol.kernels.cpu.cast import cast_patches
from plenovol.kernels.cpu.composite import LINE, LINE_CHANNELS, composite
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.sweep import BORDER, Slabs, sweep
from plenovol.kernels.inputs import DepthRule
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.simd import WIDTH
from plenovol.resources import Item, core_count, in_parallel

Views = NDArray[np.uint8]

_PATCH = 32  # a patch of every view is cast before the next, so that its voxels stay in the cache
_PATCHES_PER_JOB = 16
_NO_DEPTHS = np.zeros(0, np.float32)


def split(tile: Tile, width: int, height: int) -> list[Tile]:
    right, bottom = tile.left + tile.width, tile.top + tile.height
    return [
        Tile(left, top, min(width, right - left), min(height, bottom - top))
        for top, left in product(range(tile.top, bottom, height), range(tile.left, right, width))
    ]


def _aligned(count: int) -> NDArray[np.float32]:
    """Floats that start on a cache line."""
    spare = np.empty(count + WIDTH, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:count]


class CpuBackend:
    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or core_count()
        self._pools: list[NDArray[np.float32]] = []

    def each(self, work: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        return in_parallel(work, items, self.threads)

    def cast(
        self,
        shot: Shot,
        views: Views,
        tiles: Sequence[Tile],
        *,
        overlay_planes: int | None = None,
        rule: DepthRule = NO_DEPTH,
        depths: NDArray[np.float32] = _NO_DEPTHS,
    ) -> None:
        """Ray cast `tiles` of every view; or only the first `overlay_planes`, over what the views hold."""
        width, height = shot.rig.camera.size
        eyes = np.array([(right, down) for down, right in product(shot.rig.down, shot.rig.right)], np.float32)
        planes = floats([0, shot.planes if overlay_planes is None else overlay_planes])
        rows = _PATCH if len(eyes) > 1 else _PATCH // 2
        columns = _PATCH * max(_PATCHES_PER_JOB // len(eyes), 1)

        def draw(job: tuple[Tile, int]) -> None:
            patch, first = job
            chosen = np.arange(first, min(first + _PATCHES_PER_JOB, len(eyes)))
            cast_patches(
                shot.stage.medium, shot.frame, planes, rule, eyes[chosen], np.tile(patch[:2], (len(chosen), 1)),
                (patch.width, patch.height), (chosen * height + patch.top) * width + patch.left, width,
                views.ravel(), depths.ravel(), overlay_planes is not None,
            )  # fmt: skip

        patches = [patch for tile in tiles for patch in split(tile, columns, rows)]
        self.each(draw, product(patches, range(0, len(eyes), _PATCHES_PER_JOB)))

    def probe(self, shot: Shot, eyes: NDArray[np.float32], corners: NDArray[np.int64]) -> Views:
        """True pixels [probe, 4, 4, rgb] from each eye, starting at its corner."""
        pixels = np.empty((len(eyes), SIDE, SIDE, 3), np.uint8)
        targets = np.arange(len(eyes)) * SIDE * SIDE

        def draw(part: slice) -> None:
            cast_patches(
                shot.stage.medium, shot.frame, floats([0, shot.planes]), NO_DEPTH, eyes[part], corners[part],
                (SIDE, SIDE), targets[part], SIDE, pixels.ravel(), _NO_DEPTHS, False,
            )  # fmt: skip

        self.each(draw, [slice(start, start + 128) for start in range(0, len(eyes), 128)])
        return pixels

    def layers(self, shot: Shot, views: Views, jobs: Sequence[tuple[Stack, Tile]]) -> None:
        """Draw each tile of the views that its stack serves."""
        self.each(lambda job: self._draw_layers(shot, views, *job), jobs)

    @contextmanager
    def _pool(self, count: int) -> Iterator[NDArray[np.float32]]:
        """Room for bricks, kept between frames: fresh pages cost as much as filling them."""
        try:
            pool = self._pools.pop()
        except IndexError:
            pool = _aligned(0)
        if len(pool) < count:
            pool = _aligned(count)
        yield pool
        self._pools.append(pool)

    def _draw_layers(self, shot: Shot, views: Views, stack: Stack, tile: Tile) -> None:
        medium, reach = shot.stage.medium, stack.reach
        # The slabs' images cover all that any view of the tile reads; packets keep their places in the view.
        start = reach[:, :2].min(axis=0) // SIDE * SIDE
        windows = (reach - np.tile(start, 2) + [0, 0, tile.width + SIDE - 1, tile.height + SIDE - 1]) // SIDE
        brick_columns, packet_rows = math.ceil(windows[:, 2].max() * SIDE / WIDTH), windows[:, 3].max()
        phases = list(product(range(stack.down.phases), range(stack.across.phases)))
        bricks = np.zeros((len(windows), len(phases), packet_rows, brick_columns), np.int32)
        channels = 6 if medium.light.specular > 0 else 4
        brick_size = SIDE * channels * WIDTH

        with self._pool((bricks.size + 1) * brick_size) as pool:
            pool[:brick_size] = 0
            slabs = Slabs(pool, bricks, np.zeros((len(windows), packet_rows), np.int64), channels)
            used = brick_size
            for number, (y, x) in enumerate(phases):
                origin = tile[:2] + start + (x / stack.across.phases, y / stack.down.phases)
                visibility = np.zeros(
                    (packet_rows * SIDE + 2 * BORDER, brick_columns * WIDTH + 2 * BORDER), np.float32
                )
                visibility[BORDER:-BORDER, BORDER:-BORDER] = 1
                used = sweep(
                    medium, shot.frame, floats(stack.eye), floats(origin), stack.planes, windows, stack.drift,
                    slabs, number, used, visibility.ravel(),
                    *np.zeros((2, packet_rows, brick_columns * WIDTH // SIDE), np.float32),
                )  # fmt: skip

            _, columns, height, width, _ = views.shape
            numbers = np.add.outer(np.multiply(stack.rows, columns), stack.columns)
            sums = _aligned(len(stack.columns) * math.ceil(tile.width / WIDTH) * 4 * WIDTH).reshape(
                -1, 4, WIDTH
            )
            sums[:] = [[0], [0], [0], [1]]
            composite(
                medium, slabs, stack.across._replace(pixel=stack.across.pixel - start[0]),
                stack.down._replace(pixel=stack.down.pixel - start[1]), (tile.width, tile.height),
                (numbers * height + tile.top) * width + tile.left, width, views.ravel(),
                _aligned(stack.across.phases * LINE_CHANNELS * LINE), sums.reshape(len(stack.columns), -1),
            )  # fmt: skip
