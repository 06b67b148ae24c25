"""The light volume: ambient occlusion on a coarse grid, which every view and method reads.

A line through a point is blocked only if matter lies both ways along it, and only as far as that matter is denser than
the point's own. So flat and convex things stay unshadowed, whichever way they face and however soft they are.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import iadd
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.volume import Volume
from plenovol.kernels.cpu.light_volume import RIM, Occluder, add_occluder, block_lines
from plenovol.kernels.inputs import FULL_SHADOW, LABELS, PADDING, Affine, Grid, Occlusion
from plenovol.kernels.lanes import single
from plenovol.kernels.simd import WIDTH
from plenovol.rendering.backends.grid import VoxelGrid, flat_grid
from plenovol.rendering.backends.label_grid import LabelGrid
from plenovol.rendering.backends.parts import PreparedPart, grid_in_mixture
from plenovol.support.resources import in_parallel

_REACH = 1 / 5  # of the scene's size: matter this far away counts 1/e as much
_CELLS = 40, 112  # across the scene's size: no more than it has voxels, if that is within these
_CELLS_WITH_LABELS = 40, 76  # their surfaces are smooth, and switching one must be quick
_THINNEST = 1 / 8  # of the longest side: a thinner one counts as this in the scene's size
_LIFT = 1.25  # cells off a surface, where its light is read
_FACE_DEPTH = 1.5  # cells behind the faces of a cutaway that take no shadow
_AIR = 2  # cells around all that is visible, whose light its outer surfaces take
# 36 lines, in steps of (2, 1, 0), (2, 1, 1) or (2, 2, 1) cells in any order, which are all about as long.
_STEPS = np.array([step for step in product(range(-2, 3), repeat=3) if step > (0, 0, 0) and 1 in np.abs(step)])
_STEPS = _STEPS[np.abs(_STEPS).max(axis=1) == 2]
_STEP_LENGTH = float(np.linalg.norm(_STEPS, axis=1).mean())
_GROUPS = 2  # of lines, which are followed side by side. Each takes two more copies of the grid.
_LEAST_LIGHT = 1e-3  # deep in opaque matter there is less, and no shadow
_SHEETS_PER_JOB = 4


class CoarseGrid(NamedTuple):
    world_from_cell: NDArray[np.float64]
    shape: tuple[int, int, int]  # z, y and x, with the rim
    cell: float  # mm
    reach: float


class LightVolume:
    """For the lit `parts` of a scene, within `mask`."""

    def __init__(self, scan: Volume, parts: Sequence[PreparedPart], mask: PreparedPart | None) -> None:
        self._coarse = coarse = _coarse_grid(scan, parts)
        light = 1 - _occlusion(_clear_shares(coarse, parts, mask), coarse)
        light *= light * light  # the open share itself leaves shallow creases too faint to read
        # Labels that a cutaway spares keep their shadows within it.
        cuts = {bool(len(part.cutaway)): part for part in parts}
        self._shadows = {
            is_cut: _shadow_grid((1 - light) * _outside_cutaway(coarse, part) if is_cut else 1 - light)
            for is_cut, part in cuts.items()
        }

    def shading(self, part: PreparedPart, strength: float) -> PreparedPart:
        """The part, reading this light volume."""
        cell_from_voxel = np.linalg.solve(self._coarse.world_from_cell, part.content.grid.world_from_voxel)
        lift, shadow = single(_LIFT * self._coarse.cell), self._shadows[bool(len(part.cutaway))]
        occlusion = Occlusion(single(strength), lift, shadow, _affine(cell_from_voxel))
        return replace(part, medium=part.medium._replace(occlusion=occlusion))


def _shadow_grid(shadow: NDArray[np.float32]) -> Grid:
    levels = np.pad((FULL_SHADOW * shadow + 0.5).astype(np.int16), PADDING)
    return flat_grid(levels, np.subtract(shadow.shape[::-1], 1))


def _outside_cutaway(coarse: CoarseGrid, part: PreparedPart) -> NDArray[np.float32]:
    """0 in the box and at its faces, which are what the cut is meant to show, and 1 a few cells behind them."""
    planes = part.cutaway @ part.content.grid.voxel_from_world @ coarse.world_from_cell
    planes = (planes / np.linalg.norm(planes[:, :3], axis=1, keepdims=True)).astype(np.float32)
    z, y, x = np.ix_(*(np.arange(count, dtype=np.float32) for count in coarse.shape))
    within = reduce(np.minimum, (a * x + (b * y + c * z + d) for a, b, c, d in planes))
    return np.clip((-within - _FACE_DEPTH) / _FACE_DEPTH, 0, 1)


def _affine(matrix: NDArray[Any]) -> Affine:
    x, y, z, origin = (tuple(column) for column in matrix[:3].T.astype(np.float32))
    return x, y, z, origin


NO_OCCLUSION = Occlusion(single(0), single(0), _shadow_grid(np.zeros((1, 1, 1), np.float32)), _affine(np.eye(4)))


def _coarse_grid(scan: Volume, parts: Sequence[PreparedPart]) -> CoarseGrid:
    """Cubes along the first part's axes. They stay in place as looks and cuts change, so that nothing flickers."""
    axes = np.linalg.qr(parts[0].content.grid.world_from_voxel[:3, :3]).Q
    extent = np.concatenate([scan.corners, *(_corners(part.content.grid) for part in parts)])
    low, high = (extreme(extent @ axes, axis=0) for extreme in (np.min, np.max))
    size = float(np.cbrt(np.maximum(high - low, _THINNEST * (high - low).max()).prod()))
    fewest, most = _CELLS_WITH_LABELS if any(part.kind == LABELS for part in parts) else _CELLS
    cell = float(np.clip(min(part.spacing.min() for part in parts), size / most, size / fewest))

    middle = (low + high) / 2
    visible = (np.concatenate([part.corners for part in parts]) @ axes - middle) / cell
    first = np.floor(visible.min(axis=0)) - _AIR
    counts = (np.ceil(visible.max(axis=0)) + _AIR + 1 - first).astype(int)
    width, height, depth = WIDTH * math.ceil(counts[0] / WIDTH), int(counts[1]), int(counts[2])
    world_from_cell = np.eye(4)
    world_from_cell[:3] = np.column_stack([axes * cell, axes @ (middle + (first - RIM) * cell)])
    return CoarseGrid(world_from_cell, (depth + 2 * RIM, height + 2 * RIM, width + 2 * RIM), cell, _REACH * size)


def _corners(grid: VoxelGrid | LabelGrid) -> NDArray[np.float64]:
    return (np.array(list(product(*zip((0, 0, 0), grid.last, strict=True), [1]))) @ grid.world_from_voxel.T)[:, :3]


def _occluder(part: PreparedPart, coarse: CoarseGrid) -> Occluder:
    """For samples at the centres of the eighths of each cell within the rim."""
    cell_from_sample = np.diag([0.5, 0.5, 0.5, 1])
    cell_from_sample[:3, 3] = RIM - 0.25
    grid, is_labels = part.content.grid, part.kind == LABELS
    gradient_from_voxel = np.column_stack([grid.voxel_from_world[:3, :3].T, np.zeros(3)])
    # A label is a surface, but here it stands in for a solid that has the same opacity across the reach.
    unit = coarse.reach if is_labels else part.content.nominal_step
    return Occluder(
        part.medium._replace(grid=grid_in_mixture(grid)),
        _affine(grid.voxel_from_world @ coarse.world_from_cell @ cell_from_sample),
        _affine(gradient_from_voxel),
        is_labels,
        single(_STEP_LENGTH * coarse.cell / unit),
        part.cutaway,
    )


def _clear_shares(coarse: CoarseGrid, parts: Sequence[PreparedPart], mask: PreparedPart | None) -> NDArray[np.float32]:
    """The light that one step of a line lets through at each cell: the mean of eight samples."""
    clear, occluders = np.ones(coarse.shape, np.float32), [_occluder(part, coarse) for part in parts]
    inner, within = clear[RIM:-RIM, RIM:-RIM, RIM:-RIM], _occluder(mask or parts[0], coarse)

    def fill(first: int) -> None:
        cells = inner[first : first + _SHEETS_PER_JOB]
        samples = np.ones(np.multiply(cells.shape, 2), np.float32)
        for occluder, (z, sheet) in product(occluders, enumerate(samples, 2 * first)):
            add_occluder(occluder, within, mask is not None, z, sheet)
        samples = samples[::2] + samples[1::2]
        samples = samples[:, ::2] + samples[:, 1::2]
        cells[:] = (samples[..., ::2] + samples[..., 1::2]) / 8

    in_parallel(fill, range(0, len(inner), _SHEETS_PER_JOB))
    return clear


def _occlusion(clear: NDArray[np.float32], coarse: CoarseGrid) -> NDArray[np.float32]:
    """The share of the lines that are blocked. A cell in opaque matter takes that of the clear cells beside it."""
    fade, (_, height, width) = single(math.exp(-_STEP_LENGTH * coarse.cell / coarse.reach)), coarse.shape
    usual = clear * (1 - fade) / (1 - clear * fade)  # the light that a cell would get if all were like it

    def follow(offsets: NDArray[np.int64]) -> NDArray[np.float32]:
        light, blocked = np.ones(clear.size, np.float32), np.zeros(clear.size, np.float32)
        block_lines(coarse.shape, offsets, fade, clear.ravel(), usual.ravel(), light, blocked)
        return blocked.reshape(clear.shape)

    blocked = reduce(iadd, in_parallel(follow, np.array_split(_STEPS @ [height * width, width, 1], _GROUPS)))
    blocked, usual = in_parallel(_blurred, [blocked, usual])
    return np.divide(blocked, len(_STEPS) * (usual + _LEAST_LIGHT))


def _blurred(cells: NDArray[np.float32]) -> NDArray[np.float32]:
    """In place, by weights of 1, 4, 6, 4 and 1 along each axis. Rows run into each other, but only in the rim."""
    flat, pairs = cells.ravel(), np.empty(cells.size, np.float32)
    for step in 2 * [stride // cells.itemsize for stride in cells.strides]:
        np.add(flat[:-step], flat[step:], out=pairs[:-step])
        np.add(pairs[: -2 * step], pairs[step:-step], out=flat[step:-step])
        flat[step:-step] *= 0.25
    return cells
