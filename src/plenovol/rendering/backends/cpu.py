"""Runs the kernels on all cores, a tile at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.settings import Warp
from plenovol.kernels.cpu.cast import cast_patches
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.warp import enlarge, project_disparity, warp_backward, warp_forward
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import DepthRule
from plenovol.kernels.interleave import interleave
from plenovol.kernels.lanes import single
from plenovol.kernels.moments import CHANNELS
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.cpu_slabs import SlabPainter
from plenovol.rendering.backends.prepare import RaySetup, floats, picture_of
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile, split
from plenovol.support.resources import Item, core_count, in_parallel

Views = NDArray[np.uint8]

_PATCH = 64  # a patch of every view is cast before the next, so that its voxels stay in the cache
_VIEWS_PER_JOB = 16
_NO_DEPTHS = np.zeros(0, np.float32)


def _casting_jobs(
    tiles: Sequence[Tile], views: int
) -> Iterator[tuple[tuple[int, int], NDArray[np.int64], NDArray[np.int64]]]:
    """Patches of one size, as their corners and their views. Small ones share a job, since each job has a cost."""
    by_size = defaultdict(list)
    for tile in tiles:
        for left, top, width, height in split(tile, _PATCH, _PATCH):
            by_size[width, height].append((left, top))
    for size, corners in by_size.items():
        count, batch = len(corners) * views, min(views, _VIEWS_PER_JOB) * _PATCH**2 // math.prod(size)
        places = np.array(corners)
        for first in range(0, count, batch):
            patch, view = np.divmod(np.arange(first, min(first + batch, count)), views)
            yield size, places[patch], view


class CpuBackend:
    """See `Backend` for what each method does."""

    name = "cpu"

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or core_count()
        self._slabs = SlabPainter()

    def _each(self, work: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        return in_parallel(work, items, self.threads)

    def blank(self, rows: int, columns: int, width: int, height: int) -> Views:
        return empty_views(rows, columns, width, height)

    def upload(self, views: Views) -> Views:
        return views

    def download(self, views: Views) -> Views:
        return views

    def read(self, views: Views, indices: NDArray[np.int64]) -> Views:
        return views.reshape(-1, 3).take(indices, axis=0)

    def look(self, setup: RaySetup, rule: DepthRule) -> tuple[Views, NDArray[np.float32]]:
        size = setup.rig.camera.size
        views, depths = self.blank(1, 1, *size), np.empty(size[::-1], np.float32)
        self.cast(setup, views, [Tile(0, 0, *size)], rule=rule, depths=depths)
        return views[0, 0], depths

    def depth_moments(self, setup: RaySetup) -> tuple[Views, NDArray[np.float32]]:
        width, height = setup.rig.camera.size
        views, maps = self.blank(1, 1, width, height), np.empty((CHANNELS, width * height), np.float32)
        self.cast(setup, views, [Tile(0, 0, width, height)], rule=NO_DEPTH._replace(mean=True), maps=maps)
        return views[0, 0], maps.reshape(CHANNELS, height, width)

    def cast(
        self,
        setup: RaySetup,
        views: Views,
        tiles: Sequence[Tile],
        overlay_planes: int | None = None,
        faint: float = 0.0,
        rule: DepthRule = NO_DEPTH,
        depths: NDArray[np.float32] = _NO_DEPTHS,
        maps: NDArray[np.float32] | None = None,
    ) -> None:
        width, height = setup.rig.camera.size
        eyes = setup.eyes
        planes = floats([0, setup.planes if overlay_planes is None else overlay_planes])

        def draw(job: tuple[tuple[int, int], NDArray[np.int64], NDArray[np.int64]]) -> None:
            size, corners, chosen = job
            cast_patches(
                setup.prepared.medium, setup.geometry, planes, single(faint), rule, eyes[chosen], corners, size,
                (chosen * height + corners[:, 1]) * width + corners[:, 0], width,
                views.ravel(), depths.ravel(), overlay_planes is not None, np.zeros_like(chosen), maps,
            )  # fmt: skip

        self._each(draw, _casting_jobs(tiles, len(eyes)))

    def probe(
        self, setup: RaySetup, eyes: NDArray[np.float32], corners: NDArray[np.int64]
    ) -> tuple[Views, NDArray[np.int64]]:
        pixels, work = np.empty((len(eyes), SIDE, SIDE, 3), np.uint8), np.zeros(len(eyes), np.int64)
        targets = np.arange(len(eyes)) * SIDE * SIDE

        def draw(part: slice) -> None:
            cast_patches(
                setup.prepared.medium, setup.geometry, floats([0, setup.planes]), single(0), NO_DEPTH, eyes[part],
                corners[part], (SIDE, SIDE), targets[part], SIDE, pixels.ravel(), _NO_DEPTHS, False, work[part], None,
            )  # fmt: skip

        self._each(draw, [slice(start, start + 128) for start in range(0, len(eyes), 128)])
        return pixels, work

    def layers(self, setup: RaySetup, views: Views, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        self._each(lambda job: self._slabs.draw(setup, views, *job), jobs)

    def warp(
        self,
        image: NDArray[np.uint8],
        disparity: NDArray[Any],
        across: NDArray[Any],
        down: NDArray[Any],
        warp: Warp,
        views: Views,
    ) -> None:
        picture = picture_of(image, warp.interpolation == "bilinear", warp.border == "stretch")
        flat, size = np.pad(disparity.astype(np.float32).ravel(), (0, WIDTH)), image.shape[1::-1]

        def draw(view: tuple[int, int]) -> None:
            lever, seen = floats([across[view[1]], down[view[0]]]), flat
            if warp.mapping == "projected":
                seen, scratch = np.empty_like(flat), np.empty(len(flat) + 2 * size[0], np.float32)
                project_disparity(flat, lever, size, scratch, seen)
            move = warp_forward if warp.mapping == "forward" else warp_backward
            move(picture, seen, lever, size, views[view].ravel())

        self._each(draw, np.ndindex(views.shape[:2]))

    def enlarge(self, small: Views, views: Views) -> None:
        size = views.shape[3:1:-1]
        scale = floats(np.divide(small.shape[3:1:-1], size))
        self._each(
            lambda view: enlarge(picture_of(small[view]), scale, size, views[view].ravel()),
            np.ndindex(views.shape[:2]),
        )

    def interleave(self, views: Views, phases: tuple[Any, Any], points: tuple[Any, Any]) -> Views:
        height = len(points[1])
        panel = np.empty((height, len(points[0]), 3), np.uint8)
        bands = range(0, height, _PATCH)
        self._each(lambda top: interleave(views, *phases, *points, top, min(top + _PATCH, height), panel), bands)
        return panel
