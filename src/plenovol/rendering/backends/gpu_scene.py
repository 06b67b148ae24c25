"""A scene as shaders take it: volumes in textures and tables in a buffer, both kept on the device between frames."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.arguments import NO_TEXTURE, Resident
from plenovol.gpu.memory import Memory
from plenovol.gpu.texels import Texels, Words
from plenovol.gpu.wgsl.module import Constant
from plenovol.kernels.inputs import LABELS, Grid, Medium, Part, Voxels
from plenovol.rendering.backends.ray_setup import RaySetup

MOST_INDEX = 2**31 - 1


def medium_on_device(memory: Memory, setup: RaySetup) -> Medium:
    """What no part of the scene uses becomes a constant, which leaves its code out of the shaders."""
    mediums = [part.medium for part in (*setup.prepared.parts, setup.prepared.mask) if part]
    rounded = all(_rounded_up(medium.grid).total <= MOST_INDEX for medium in mediums)
    detailed = any(len(medium.tables.nodes) for medium in mediums)
    occluded = any(medium.occlusion.strength for medium in mediums)

    def moved(medium: Medium, labels: bool = False) -> Medium:
        tables: Any = medium.tables
        occlusion: Any = medium.occlusion
        tables = tables._make(Resident(part) if isinstance(part, np.ndarray) else part for part in tables)
        return medium._replace(
            grid=_grid(memory, medium.grid, rounded, labels),
            tables=tables if detailed else tables._replace(nodes=(), nodes_around=()),
            space=medium.space._replace(clearance=Resident(medium.space.clearance)),
            occlusion=occlusion._replace(shadow=_grid(memory, occlusion.shadow, rounded, False))
            if occluded
            else occlusion._replace(strength=Constant(0.0), shadow=None),
        )

    def moved_part(part: Part) -> Part:
        return part._replace(medium=moved(part.medium, part.kind == LABELS))

    medium, mixture = moved(setup.medium), setup.medium.mixture
    if mixture is None:
        return medium
    parts = list(map(moved_part, setup.parts))
    if mixture.masked:
        return medium._replace(mixture=mixture._replace(parts=parts, mask=moved_part(mixture.mask)))
    return medium._replace(mixture=mixture._replace(parts=parts, mask=None, masked=Constant(False)))


def _shape(grid: Grid) -> tuple[int, int, int]:
    return grid.total // grid.sheet, grid.sheet // grid.row, grid.row


def _rounded_up(grid: Grid) -> Grid:
    """With rows and sheets that are powers of two, an index splits into a texture's coordinates without division."""
    depth, height, width = _shape(grid)
    row = 1 << (width - 1).bit_length()
    sheet = row << (height - 1).bit_length()
    return grid._replace(row=row, sheet=sheet, total=sheet * depth)


def _grid(memory: Memory, grid: Grid, rounded: bool, labels: bool) -> Grid:
    """One with no sheets is a placeholder, which is never read."""
    indexed = _rounded_up(grid) if rounded and grid.sheet else grid
    shifts = (indexed.row.bit_length() - 1, indexed.sheet.bit_length() - 1) if rounded else None
    nothing = Words(NO_TEXTURE, 0, indexed.row, indexed.sheet, shifts)

    def words(flat: NDArray[Any]) -> Words:
        return nothing._replace(texture=memory.volume(flat.reshape(_shape(grid))), length=indexed.total)

    flat, *colours = filter(len, grid.voxels) if isinstance(grid.voxels, Voxels) else [grid.voxels]
    own, unsigned = words(flat) if grid.sheet else nothing, flat.itemsize == 1 or (labels and flat.itemsize == 2)
    texels = Texels(
        nothing if labels else own,
        own if labels else nothing,
        words(colours[0]) if colours else nothing,
        flat.dtype.kind == "f",
        (1 << 8 * flat.itemsize) - 1 if unsigned else -1,
    )
    return indexed._replace(voxels=texels)
