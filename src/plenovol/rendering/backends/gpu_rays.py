"""The buffers and launches that cast rays on a GPU."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.commands import Commands
from plenovol.gpu.shaders.common import workgroups_for
from plenovol.gpu.shaders.rays import MAPS, Outputs, Squares, gather_probes, resolve, trace
from plenovol.kernels.cpu.packet import SIDE
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.inputs import DepthRule, Supersampling
from plenovol.kernels.moments import CHANNELS
from plenovol.kernels.rays import subpixel_offset
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.gpu_scene import medium_on_device
from plenovol.rendering.backends.prepare import floats
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import Tile

MOST_RAY_BYTES = 64 << 20  # rays are traced in runs whose results fit this


def patches_of(tiles: Sequence[Tile], views: int) -> Iterator[tuple[NDArray[np.int64], tuple[int, int]]]:
    """The tiles of every view, as `Squares.patches` for each size."""
    by_size: dict[tuple[int, int], list[tuple[int, int, int]]] = defaultdict(list)
    for left, top, width, height in tiles:
        by_size[width, height] += [(view, left, top) for view in range(views)]
    return ((np.array(patches), size) for size, patches in by_size.items())


@cache
def _pattern(rays: int) -> NDArray[np.float32]:
    """Each turn is one of so many rays through every pixel of a square."""
    offsets, (y, x) = np.array([subpixel_offset(ray, rays) for ray in range(rays)]), np.divmod(np.arange(WIDTH), SIDE)
    return np.array([offsets[:, :1] + x, offsets[:, 1:] + y, np.zeros((rays, WIDTH))], np.float32).reshape(1, 3, -1)


class Caster:
    """Casts the rays of one `setup` up to a last plane."""

    def __init__(
        self, commands: Commands, setup: RaySetup, planes: int, rule: DepthRule = NO_DEPTH, moments: bool = False
    ) -> None:
        self._commands, self._setup, self._moments = commands, setup, moments
        self._inputs = (
            medium_on_device(commands.memory, setup),
            setup.geometry,
            floats([0, planes]),
            setup.quadrature,
            rule,
        )
        self._steps = planes * len(setup.prepared.parts)
        self._kept = MAPS + (CHANNELS if moments else 1)
        self._background = floats(setup.prepared.scene.background)

    def _runs(self, count: int, turns: int) -> Iterator[tuple[int, int]]:
        """The first of some squares, and how many."""
        most = max(
            min(MOST_RAY_BYTES, self._commands.memory.device.most_bytes) // (4 * (turns * self._kept * WIDTH + 1)), 1
        )
        return ((first, min(most, count - first)) for first in range(0, count, most))

    def _trace(
        self,
        patches: NDArray[Any],
        size: tuple[int, int],
        run: tuple[int, int],
        patterns: NDArray[Any],
        edges_only: bool = False,
    ) -> Squares:
        commands, (first, count), turns = self._commands, run, patterns.shape[2] // WIDTH
        (edges,) = commands.memory.scratch("edges", ([count], np.int32))
        (rays,) = commands.memory.scratch("rays", ([count, turns, self._kept, WIDTH], np.float32))
        squares = Squares(patches, size, first, rays, edges, edges_only)
        arguments = *self._inputs, self._setup.eyes, patterns, squares, self._moments or None, commands.faults
        commands.launch(trace, count * turns, *arguments, steps=self._steps)
        return squares

    def draw(self, patches: NDArray[Any], size: tuple[int, int], sampling: Supersampling, outputs: Outputs) -> None:
        adaptive = sampling.edge_rays > sampling.rays
        rounds = [(sampling.rays, sampling.contrast)] * adaptive + [(max(sampling[:2]), np.inf)]
        for run in self._runs(
            len(patches) * workgroups_for(size[0], SIDE) * workgroups_for(size[1], SIDE), max(sampling[:2])
        ):
            for number, (rays, contrast) in enumerate(rounds):
                squares = self._trace(patches, size, run, _pattern(rays), edges_only=number > 0)
                self._commands.launch(resolve, run[1], squares, self._background, float(contrast), outputs, steps=rays)

    def probe(
        self, views: NDArray[np.int64], pixels: NDArray[np.int64], patterns: NDArray[np.float32], kept_rays: int
    ) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
        """See `gather_probes`."""
        commands, patches = self._commands, np.column_stack([views, pixels])
        colours, work = np.empty((len(views), 3, kept_rays), np.float32), np.empty((len(views), 2), np.int32)
        results = commands.memory.scratch("results", (colours.shape, np.float32), (work.shape, np.int32))
        for first, count in self._runs(len(views), patterns.shape[2] // WIDTH):
            rays = self._trace(patches, (1, 1), (first, count), patterns).rays
            commands.launch(gather_probes, workgroups_for(count), rays, first, self._background, *results)
        commands.read(*zip(results, (colours, work), strict=True))
        return colours, work.astype(np.int64)
