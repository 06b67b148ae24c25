"""The parts of a scene that do not depend on its cuts, lighting or camera: volumes, layers of labels, the cut face."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import Segmentation
from plenovol.core.transfer import TransferFunction
from plenovol.kernels.cpu.specks import COLUMNS
from plenovol.kernels.inputs import Grid, Medium, Quadrature, Tables, Voxels
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.grid import VoxelGrid
from plenovol.rendering.backends.label_grid import LabelGrid
from plenovol.rendering.backends.occupancy import Occupancy
from plenovol.rendering.backends.precision import Precision, quadrature_of
from plenovol.rendering.backends.specks import Specks, label_specks, volume_specks
from plenovol.rendering.backends.tables import NO_DETAIL, TransferTables, pack_entries
from plenovol.support.resources import in_parallel

Made = TypeVar("Made")

_NO_VOXELS = Voxels(*(np.zeros(0, kind) for kind in (np.uint8, np.int16, np.float32, np.int32)))
_LONGEST_LABEL_STEP = 0.55  # voxels: a sheet of single voxels is drawn this thick


class Reuse:
    """Things that are made once for as long as successive scenes ask for them. Keys hold what they are made from."""

    def __init__(self, previous: "Reuse | None") -> None:
        self._offered: dict[Hashable, Any] = previous._kept if previous else {}
        self._kept: dict[Hashable, Any] = {}

    def __call__(self, key: Hashable, make: Callable[[], Made]) -> Made:
        self.keep(key)
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def keep(self, key: Hashable) -> None:
        """For a later scene, if it was ever made."""
        if key in self._offered:
            self._kept[key] = self._offered[key]

    def finish(self) -> None:
        """Let go of what was not asked for."""
        self._offered = {}


class Content(Protocol):
    """Something to draw, on a grid of its own."""

    @property
    def grid(self) -> VoxelGrid | LabelGrid: ...

    @property
    def occupancy(self) -> Occupancy | None:
        """None if nothing of it can be seen."""

    @property
    def kernel_tables(self) -> Tables: ...

    @property
    def nominal_step(self) -> float:
        """In mm: the tables give the opacity of this length."""

    @property
    def specks(self) -> Specks: ...

    def quadrature(self, precision: Precision, stride: float) -> Quadrature:
        """For strides of `stride` mm."""


class VolumeContent:
    """A volume under a transfer function. Blocks that reach the stored value `iso` count as visible."""

    def __init__(self, grid: VoxelGrid, tables: TransferTables, transfer: TransferFunction, iso: float) -> None:
        self.grid, self.tables, self.transfer, self.nominal_step = grid, tables, transfer, tables.step
        # Strides are dropped where no voxel is above the floor, so an isosurface must be above it too.
        self._below_iso = np.inf if iso == np.inf else float(np.nextafter(single(iso), -np.inf))
        self.kernel_tables = tables.kernel_input._replace(floor=single(min(tables.kernel_input.floor, self._below_iso)))

        def visible_in(sheets: slice) -> NDArray[np.bool_]:
            low, high = grid.block_low[sheets], grid.block_high[sheets]
            return tables.visible(low, high) | (high >= iso)

        runs = [slice(start, start + 8) for start in range(0, len(grid.block_low), 8)]
        self.occupancy = _occupancy(np.concatenate(in_parallel(visible_in, runs)), grid.last)

    @cached_property
    def specks(self) -> Specks:
        return volume_specks(self.grid, self.tables)

    def quadrature(self, precision: Precision, stride: float) -> Quadrature:
        quadrature = quadrature_of(precision, self.tables, stride, self._below_iso)
        # Where finer voxels of another part have halved the strides, each needs only half its steps.
        if stride * precision.strides_per_voxel <= self.nominal_step and not self.tables.maximum:
            quadrature.cut_from[:, :2] = quadrature.cut_from[:, 1:].copy()
        return quadrature


class FaceContent(VolumeContent):
    """What cuts lay open in a volume. Its tables are laid out as a maximum projection's."""

    def __init__(self, grid: VoxelGrid, transfer: TransferFunction) -> None:
        super().__init__(grid, TransferTables(transfer, grid, maximum=True), transfer, np.inf)

    @cached_property
    def specks(self) -> Specks:
        return Specks(np.zeros((0, COLUMNS), np.float32), self.grid.world_from_voxel)

    def quadrature(self, precision: Precision, stride: float) -> Quadrature:
        return _surface_quadrature(precision, 1)


class LabelContent:
    """One layer of a segmentation. With none, the grid is a mask."""

    def __init__(self, grid: LabelGrid, labels: Segmentation | None) -> None:
        self.grid, self.nominal_step = grid, 1.0
        self.opacities = np.append(0, labels.opacities if labels is not None else 1)
        self.colours = np.vstack([np.zeros(3), labels.colors if labels is not None else np.ones(3)])
        entries, unused = pack_entries(self.opacities, 0, self.colours), single(0)
        self.kernel_tables = Tables(
            unused, unused, unused, np.zeros(1, np.uint16), entries, unused, np.ones(2, np.float32), *NO_DETAIL
        )
        self.occupancy = _occupancy(grid.blocks_with(self.opacities > 0), grid.last)

    @cached_property
    def specks(self) -> Specks:
        return label_specks(self.grid, self.opacities)

    def quadrature(self, precision: Precision, stride: float) -> Quadrature:
        voxel = np.linalg.norm(self.grid.world_from_voxel[:3, :3], axis=0).min()
        return _surface_quadrature(
            precision, 1 + int(stride * precision.strides_per_voxel > _LONGEST_LABEL_STEP * voxel)
        )


@dataclass(frozen=True, eq=False)
class PreparedPart:
    """Content that can be seen, with its lighting and its cuts."""

    kind: int  # see `kernels.inputs`
    content: Content
    medium: Medium
    half_spaces: NDArray[np.float64]  # what the clip planes and the crop box keep of it, in the world
    cutaway: NDArray[np.float32]  # the half-spaces of the box that it loses, in its voxels; none if it loses nothing
    corners: NDArray[np.float64]  # world points [8, 3] of a box around what is visible

    @property
    def spacing(self) -> NDArray[np.float64]:
        return np.linalg.norm(self.content.grid.world_from_voxel[:3, :3], axis=0)


def _occupancy(visible: NDArray[np.bool_], last: NDArray[np.int64]) -> Occupancy | None:
    return Occupancy(visible, last) if visible.any() else None


def _surface_quadrature(precision: Precision, steps: int) -> Quadrature:
    """A surface is a hard edge, so all its strides take the most steps."""
    unused = single(0)
    return Quadrature(single(precision.cutoff), unused, unused, unused, np.full((1, 3), -np.inf, np.float32), steps)


def grid_in_mixture(grid: VoxelGrid | LabelGrid) -> Grid:
    """The grid with its voxels as `Voxels`, so that all parts have one type."""
    flat = grid.kernel_input.voxels
    if isinstance(grid, LabelGrid):
        voxels = {"shorts": flat.view(np.int16)} if flat.itemsize == 2 else {"words": flat}
    else:
        voxels = {Voxels._fields[flat.itemsize // 2]: flat, "words": grid.colours}
    return grid.kernel_input._replace(voxels=_NO_VOXELS._replace(**voxels))
