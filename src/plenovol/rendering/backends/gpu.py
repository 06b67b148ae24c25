"""Runs the kernels on a GPU. Whatever it cannot do raises; `fallback` turns that into work for the CPU."""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import empty_views
from plenovol.core.settings import Warp
from plenovol.gpu.adapters import Adapter
from plenovol.gpu.arguments import Texture
from plenovol.gpu.commands import Commands
from plenovol.gpu.device import open_device
from plenovol.gpu.shaders import pictures
from plenovol.gpu.shaders.common import WORDS_PER_FILL, fill, workgroups_for
from plenovol.gpu.shaders.rays import Outputs
from plenovol.gpu.shaders.warp import NOTHING_LANDED, Warping, close_cracks, draw_warped, scatter
from plenovol.gpu.wgsl.values import LARGEST
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import ONE_RAY, DepthRule, Supersampling
from plenovol.kernels.moments import CHANNELS
from plenovol.rendering.backends.backend import Pixels
from plenovol.rendering.backends.gpu_rays import Caster, patches_of
from plenovol.rendering.backends.gpu_slabs import GpuSlabPainter
from plenovol.rendering.backends.prepare import picture_of
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile

MOST_PIECE_BYTES = 128 << 20  # of views that are warped, or read back, at a time


class GpuViews(NamedTuple):
    texture: Texture
    shape: tuple[int, int]  # rows and columns
    size: tuple[int, int, int]  # width, height and count


class GpuBackend:
    """See `Backend` for what each method does."""

    def __init__(self, adapter: Adapter) -> None:
        self.commands = Commands(open_device(adapter))
        self.slabs, self._memory = GpuSlabPainter(self.commands), self.commands.memory
        self._piece = min(MOST_PIECE_BYTES, self._memory.device.most_bytes - 256)

    def blank(self, rows: int, columns: int, width: int, height: int) -> GpuViews:
        return GpuViews(
            self._memory.views(rows * columns, width, height), (rows, columns), (width, height, rows * columns)
        )

    def download(self, views: GpuViews, *others: Any) -> Pixels:
        """`others` are further pairs for `Commands.read`."""
        pixels = empty_views(*views.shape, *views.size[:2])
        lines = pixels.reshape(-1, 3 * views.size[0])
        most = max((self._piece - sum(host.nbytes for _, host in others)) // lines.shape[1], 1)
        for first in range(0, len(lines), most):
            piece = lines[first : first + most]
            (words,) = self._memory.scratch("rays", ([workgroups_for(piece.size, 12), 3], np.int32))
            self.commands.launch(pictures.pack, workgroups_for(words.shape[0]), views.texture, views.size, first, words)
            self.commands.read((words, piece), *others)
            others = ()
        return pixels

    def look(self, setup: RaySetup, rule: DepthRule) -> tuple[Pixels, NDArray[np.float32]]:
        pixels, maps = self._with_maps(setup, rule, moments=False)
        return pixels, maps[0]

    def depth_moments(self, setup: RaySetup) -> tuple[Pixels, NDArray[np.float32]]:
        return self._with_maps(setup, NO_DEPTH._replace(mean=True), moments=True)

    def _with_maps(self, setup: RaySetup, rule: DepthRule, moments: bool) -> tuple[Pixels, NDArray[np.float32]]:
        width, height = size = setup.rig.camera.size
        views, maps = self.blank(1, 1, *size), np.empty((CHANNELS if moments else 1, height, width), np.float32)
        (results,) = self._memory.scratch("results", (maps.shape, np.float32))
        caster = Caster(self.commands, setup, setup.planes, rule, moments)
        caster.draw(np.zeros((1, 3), np.int32), size, ONE_RAY, Outputs(views.texture, False, None, results))
        pixels = self.download(views, (results, maps))
        maps[maps == LARGEST] = np.inf
        return pixels[0, 0], maps

    def cast(
        self,
        setup: RaySetup,
        views: GpuViews,
        tiles: Sequence[Tile],
        sampling: Supersampling = ONE_RAY,
        overlay_planes: int | None = None,
    ) -> None:
        caster = Caster(self.commands, setup, setup.planes if overlay_planes is None else overlay_planes)
        for patches, size in patches_of(tiles, len(setup.eyes)):
            caster.draw(patches, size, sampling, Outputs(views.texture, overlay_planes is not None, None, None))

    def cast_squares(
        self, setup: RaySetup, views: NDArray[np.int64], corners: NDArray[np.int64], sampling: Supersampling
    ) -> NDArray[np.float32]:
        colours = np.empty((len(views), SIDE**2, 3), np.float32)
        (results,) = self._memory.scratch("results", (colours.shape, np.float32))
        caster = Caster(self.commands, setup, setup.planes)
        caster.draw(np.column_stack([views, corners]), (SIDE, SIDE), sampling, Outputs(None, False, results, None))
        self.commands.read((results, colours))
        return colours.reshape(-1, SIDE, SIDE, 3)

    def probe(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        return Caster(self.commands, setup, setup.planes + 2).probe(views, pixels, patterns, patterns.shape[2])

    def probe_means(
        self, setup: RaySetup, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32]
    ) -> NDArray[np.float32]:
        return Caster(self.commands, setup, setup.planes + 2).probe(views, pixels, patterns, 2)[0]

    def layers(self, views: GpuViews, jobs: Sequence[tuple[MultiplaneImage, Tile]]) -> None:
        images, tiles = {id(image): image for image, _ in jobs}, defaultdict(list)
        for image, tile in jobs:
            tiles[id(image)].append(tile)
        for key, image in images.items():
            self.slabs.draw(views.texture, views.shape[1], image, tiles[key])

    def warp(
        self,
        image: Pixels,
        disparity: NDArray[Any],
        across: NDArray[Any],
        down: NDArray[Any],
        warp: Warp,
        views: GpuViews,
    ) -> None:
        picture = picture_of(image, warp.interpolation == "bilinear", warp.border == "stretch")
        baselines = np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2).astype(np.float32)
        forward, projected, launch = warp.mapping == "forward", warp.mapping == "projected", self.commands.launch
        shifts, most = disparity.astype(np.float32), max(self._piece // (4 * disparity.size), 1)
        for first in range(0, len(baselines), most):
            count = min(most, len(baselines) - first)
            (landed,) = self._memory.scratch("tables", ([count, shifts.size], np.int32), atomic=True)
            (seen,) = self._memory.scratch("rays", ([count, *shifts.shape], np.float32))
            warping, pixels = Warping(shifts, baselines, first, landed, seen), count * shifts.size
            if forward or projected:
                (flat,) = self._memory.scratch("tables", ([pixels], np.int32))
                launch(fill, workgroups_for(pixels, WORDS_PER_FILL), flat, NOTHING_LANDED)
                launch(scatter, workgroups_for(pixels), warping, forward)
            if projected:
                launch(close_cracks, workgroups_for(pixels), warping)
            launch(draw_warped, workgroups_for(pixels), warping, picture, forward, projected, views.texture, steps=8)

    def enlarge(self, small: GpuViews, views: GpuViews) -> None:
        arguments = small.texture, small.size[:2], views.texture, views.size
        self.commands.launch(pictures.enlarge, workgroups_for(math.prod(views.size)), *arguments)

    def interleave(self, views: Pixels, phases: tuple[Any, Any], points: tuple[Any, Any]) -> Pixels:
        panel = self.blank(1, 1, *map(len, points))
        self.commands.launch(
            pictures.interleave, workgroups_for(math.prod(panel.size)), views, *phases, *points, panel.texture
        )
        return self.download(panel)[0, 0]
