"""Functions on the grid of a part, whose type of voxel is known only as the kernel runs.

The choice is made once for all the reads of a function, so that the compiler can still share and reorder those.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.extending import overload

from plenovol.kernels.compile import INLINED, Function, device
from plenovol.kernels.inputs import Grid
from plenovol.kernels.lanes import Array


@device
def _of(grid: Grid, voxels: Array) -> Grid:
    return Grid(voxels, grid.total, grid.row, grid.sheet, grid.last)


def _register(function: Function, by_type: Callable[..., Any]) -> Function:
    @overload(function, jit_options=INLINED, strict=False)
    def choose(grid: Any, *_: Any) -> Any:
        return function if isinstance(grid.types[0], types.Array) else by_type

    return function


def on_values(function: Function) -> Function:
    """As `device`, for a function whose first argument is a grid of values: an array of them, or `Voxels`."""

    def by_type(grid: Grid, *rest: Any) -> Any:
        if len(grid.voxels.shorts):
            return function(_of(grid, grid.voxels.shorts), *rest)
        if len(grid.voxels.octets):
            return function(_of(grid, grid.voxels.octets), *rest)
        return function(_of(grid, grid.voxels.singles), *rest)

    return _register(function, by_type)


def on_labels(function: Function) -> Function:
    """The same for a grid of labels."""

    def by_type(grid: Grid, *rest: Any) -> Any:
        if len(grid.voxels.shorts):
            return function(_of(grid, grid.voxels.shorts), *rest)
        return function(_of(grid, grid.voxels.words), *rest)

    return _register(function, by_type)
