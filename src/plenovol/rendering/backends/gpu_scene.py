"""A scene as shaders take it: volumes in textures and tables in a buffer, both kept on the device between frames."""

from typing import Any, TypeGuard

import numpy as np
from numpy.typing import NDArray

from plenovol.gpu.arguments import Resident
from plenovol.gpu.memory import Memory
from plenovol.gpu.texels import Texels, Words
from plenovol.kernels.inputs import Grid, Medium, Mixture, Space, Tables, Voxels
from plenovol.rendering.backends.ray_setup import RaySetup

MOST_INDEX = 2**31 - 1


def medium_on_device(memory: Memory, setup: RaySetup) -> Medium:
    grids = [part.content.grid.kernel_input for part in (*setup.prepared.parts, setup.prepared.mask) if part]
    rounded = all(_rounded_up(grid).total <= MOST_INDEX for grid in grids)

    def moved(value: Any) -> Any:
        if isinstance(value, Grid):
            return _grid(memory, value, rounded) if value.sheet else None  # a mixture's own is never read
        if isinstance(value, Tables | Space):
            parts: Any = (Resident(part) if _is_table(part) else moved(part) for part in value)
            return type(value)(*parts)
        if isinstance(value, Mixture):
            return value._replace(parts=list(map(moved, setup.parts)), mask=moved(value.mask))
        return value._make(map(moved, value)) if hasattr(value, "_make") else value

    medium = moved(setup.medium)
    return medium if medium.grid else medium._replace(grid=setup.medium.grid._replace(voxels=None))


def _is_table(value: Any) -> TypeGuard[NDArray[Any]]:
    """Tables are flat, and depend on neither the cuts nor the camera."""
    return isinstance(value, np.ndarray) and value.ndim == 1


def _shape(grid: Grid) -> tuple[int, int, int]:
    return grid.total // grid.sheet, grid.sheet // grid.row, grid.row


def _rounded_up(grid: Grid) -> Grid:
    """With rows and sheets that are powers of two, an index splits into a texture's coordinates without division."""
    depth, height, width = _shape(grid)
    row = 1 << (width - 1).bit_length()
    sheet = row << (height - 1).bit_length()
    return grid._replace(row=row, sheet=sheet, total=sheet * depth)


def _grid(memory: Memory, grid: Grid, rounded: bool) -> Grid:
    indexed = _rounded_up(grid) if rounded else grid
    shifts = (indexed.row.bit_length() - 1, indexed.sheet.bit_length() - 1) if rounded else None

    def words(flat: NDArray[Any]) -> Words:
        return Words(memory.volume(flat.reshape(_shape(grid))), indexed.total, indexed.row, indexed.sheet, shifts)

    own, *colours = [flat for flat in grid.voxels if len(flat)] if isinstance(grid.voxels, Voxels) else [grid.voxels]
    masks = 0xFF if own.itemsize == 1 else -1, 0xFFFF if own.itemsize == 2 else -1
    texels = Texels(
        words(own), own.dtype.kind == "f", *masks, words(colours[0]) if colours else words(own)._replace(length=0)
    )
    return indexed._replace(voxels=texels)
