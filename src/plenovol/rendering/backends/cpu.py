"""Runs the kernels on all cores, a tile at a time."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.settings import Warp
from plenovol.kernels.cpu.cast import Outputs, Patches, cast_patches, cast_probes
from plenovol.kernels.cpu.contrast import local_contrast
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.cpu.warp import enlarge, project_disparity, warp_backward, warp_forward
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import ONE_RAY, DepthRule, Medium, Quadrature, RayGeometry, Supersampling
from plenovol.kernels.interleave import interleave
from plenovol.kernels.moments import CHANNELS
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.costs import CPU_COSTS
from plenovol.rendering.backends.cpu_slabs import SlabPainter
from plenovol.rendering.backends.prepare import floats, picture_of
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile, split
from plenovol.support.resources import Item, core_count, in_parallel

Views = NDArray[np.uint8]

_PATCH = 64  # a patch of every view is cast before the next, so that its voxels stay in the cache
_VIEWS_PER_JOB = 16
_PACKETS_PER_JOB = 128  # of scattered ones
_CONTRASTS_PER_JOB = 10_000  # fewer take less time than starting a thread
_NO_OUTPUTS = Outputs(np.zeros(0, np.uint8), np.zeros((3, 0), np.float32), np.zeros(0, np.float32), False)


def _ray_inputs(setup: RaySetup, planes: int) -> tuple[Medium, RayGeometry, tuple[float, float], Quadrature]:
    return setup.medium, setup.geometry, floats([0, planes]), setup.quadrature


def _parts(count: int, size: int) -> list[slice]:
    return [slice(start, start + max(size, 1)) for start in range(0, count, max(size, 1))]


def _casting_jobs(
    tiles: Sequence[Tile], views: int, rays: int
) -> Iterator[tuple[tuple[int, int], NDArray[np.int64], NDArray[np.int64]]]:
    """Patches of one size, as their corners and their views. Small ones share a job, since each job has a cost."""
    by_size, side = defaultdict(list), _PATCH if rays < WIDTH else _PATCH // 4
    for tile in tiles:
        for left, top, width, height in split(tile, side, side):
            by_size[width, height].append((left, top))
    for size, corners in by_size.items():
        count, batch = len(corners) * views, min(views, max(_VIEWS_PER_JOB // rays, 1)) * side**2 // math.prod(size)
        places = np.array(corners)
        for first in range(0, count, batch):
            patch, view = np.divmod(np.arange(first, min(first + batch, count)), views)
            yield size, places[patch], view


class CpuBackend:
    """See `Backend` for what each method does."""

    name = "cpu"
    remote = False
    costs = CPU_COSTS

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads or core_count()
        self._slabs = SlabPainter()

    def _each(self, work: Callable[[Item], Any], items: Iterable[Item]) -> list[Any]:
        return in_parallel(work, items, self.threads)

    def _even_parts(self, count: int, most: int) -> list[slice]:
        """As many for each thread, of at most `most` items."""
        parts = self.threads * math.ceil(max(count, 1) / (self.threads * max(most, 1)))
        return _parts(count, math.ceil(count / parts))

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
        self._cast(
            setup, [Tile(0, 0, *size)], _NO_OUTPUTS._replace(pixels=views.ravel(), depths=depths.ravel()), rule=rule
        )
        return views[0, 0], depths

    def depth_moments(self, setup: RaySetup) -> tuple[Views, NDArray[np.float32]]:
        width, height = setup.rig.camera.size
        views, maps = self.blank(1, 1, width, height), np.empty((CHANNELS, width * height), np.float32)
        outputs, rule = _NO_OUTPUTS._replace(pixels=views.ravel()), NO_DEPTH._replace(mean=True)
        self._cast(setup, [Tile(0, 0, width, height)], outputs, rule=rule, moment_maps=maps)
        return views[0, 0], maps.reshape(CHANNELS, height, width)

    def cast(
        self,
        setup: RaySetup,
        views: Views,
        tiles: Sequence[Tile],
        sampling: Supersampling = ONE_RAY,
        overlay_planes: int | None = None,
    ) -> None:
        outputs = _NO_OUTPUTS._replace(pixels=views.ravel(), overlay=overlay_planes is not None)
        self._cast(setup, tiles, outputs, sampling, overlay_planes)

    def _cast(
        self,
        setup: RaySetup,
        tiles: Sequence[Tile],
        outputs: Outputs,
        sampling: Supersampling = ONE_RAY,
        planes: int | None = None,
        rule: DepthRule = NO_DEPTH,
        moment_maps: NDArray[np.float32] | None = None,
    ) -> None:
        width, height = setup.rig.camera.size
        inputs = _ray_inputs(setup, setup.planes if planes is None else planes)

        def draw(job: tuple[tuple[int, int], NDArray[np.int64], NDArray[np.int64]]) -> None:
            size, corners, chosen = job
            targets = (chosen * height + corners[:, 1]) * width + corners[:, 0]
            cast_patches(
                *inputs,
                rule,
                sampling,
                Patches(setup.eyes[chosen], corners, size, targets, width),
                outputs,
                moment_maps,
            )

        self._each(draw, _casting_jobs(tiles, len(setup.eyes), sampling.rays))

    def cast_squares(
        self, setup: RaySetup, views: NDArray[np.int64], corners: NDArray[np.int64], sampling: Supersampling
    ) -> NDArray[np.float32]:
        colours, targets = np.empty((3, len(views) * SIDE**2), np.float32), np.arange(len(views)) * SIDE**2
        inputs, outputs = _ray_inputs(setup, setup.planes), _NO_OUTPUTS._replace(colours=colours)

        def draw(part: slice) -> None:
            patches = Patches(setup.eyes[views[part]], corners[part], (SIDE, SIDE), targets[part], SIDE)
            cast_patches(*inputs, NO_DEPTH, sampling, patches, outputs, None)

        self._each(draw, _parts(len(views), _PACKETS_PER_JOB // sampling.rays))
        return colours.T.reshape(-1, SIDE, SIDE, 3)

    def probe(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        colours, work = np.empty((len(views), 3, patterns.shape[2]), np.float32), np.zeros((len(views), 2), np.int64)
        # Staggered rays reach the far side of the volume up to a stride later.
        inputs, eyes, places = _ray_inputs(setup, setup.planes + 2), setup.eyes[views], pixels.astype(np.float32)

        def draw(part: slice) -> None:
            turns = np.roll(patterns, -part.start, axis=0)  # a probe keeps its pattern, however the work is shared
            cast_probes(*inputs, NO_DEPTH, eyes[part], places[part], turns, colours[part], work[part])

        self._each(draw, self._even_parts(len(views), _PACKETS_PER_JOB * WIDTH // patterns.shape[2]))
        return colours, work

    def probe_means(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        colours, _ = self.probe(setup, views, pixels, patterns)
        return np.stack([colours[..., 0], colours[..., 1:].mean(axis=-1)], axis=-1)

    def contrast(self, views: Views, numbers: NDArray[np.int64], pixels: NDArray[np.int64]) -> NDArray[np.float32]:
        contrast, pictures = np.empty(len(numbers), np.float32), views.reshape(-1, *views.shape[2:])
        self._each(
            lambda part: local_contrast(pictures, numbers[part], pixels[part], contrast[part]),
            _parts(len(numbers), _CONTRASTS_PER_JOB),
        )
        return contrast

    def layers(self, views: Views, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        self._each(lambda job: self._slabs.draw(views, *job), jobs)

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
            baseline, seen = floats([across[view[1]], down[view[0]]]), flat
            if warp.mapping == "projected":
                seen, scratch = np.empty_like(flat), np.empty(len(flat) + 2 * size[0], np.float32)
                project_disparity(flat, baseline, size, scratch, seen)
            move = warp_forward if warp.mapping == "forward" else warp_backward
            move(picture, seen, baseline, size, views[view].ravel())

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
