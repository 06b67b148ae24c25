"""A scene and a rig, turned into the kernels' inputs."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig
from plenovol.core.scene import Lighting, Scene, box_half_spaces
from plenovol.errors import InputError, NothingVisible
from plenovol.kernels.cpu.blocks import chessboard_distance
from plenovol.kernels.inputs import BLOCK, Light, Medium, Quadrature, RayGeometry, Space
from plenovol.kernels.lanes import single
from plenovol.kernels.rays import NEVER
from plenovol.kernels.resample import Picture
from plenovol.rendering.backends.grid import VoxelGrid
from plenovol.rendering.backends.precision import CONVERGED, Precision, quadrature_of
from plenovol.rendering.backends.specks import Specks
from plenovol.rendering.backends.tables import TransferTables
from plenovol.support import checks
from plenovol.support.resources import in_parallel


def floats(values: ArrayLike) -> Any:
    """A tuple of float32, the form in which kernels take short vectors."""
    return tuple(np.asarray(values, np.float32))


def picture_of(image: NDArray[np.uint8], bilinear: bool = True, stretch: bool = True) -> Picture:
    height, width, _ = image.shape
    # Overlapping words three bytes apart are the packed colours, with a top byte that nothing reads.
    octets = np.concatenate([image.ravel(), np.zeros(1, np.uint8)])
    words = np.zeros((height + 1, width + 1), np.int32)
    words[:-1, :-1] = np.ndarray((height, width), "<i4", octets, strides=(3 * width, 3))
    return Picture(words.ravel(), width + 1, floats([width - 1, height - 1]), bilinear, stretch)


class Occupancy:
    """The blocks that can be seen, or that reach the stored value `iso`."""

    def __init__(self, grid: VoxelGrid, tables: TransferTables, iso: float = np.inf) -> None:
        self._grid, self._tables = grid, tables
        distance = np.full(np.add(grid.block_low.shape, 2), 255, np.uint8)
        inner = distance[1:-1, 1:-1, 1:-1]

        def mark(sheets: slice) -> None:
            low, high = grid.block_low[sheets], grid.block_high[sheets]
            inner[sheets][tables.visible(low, high) | (high >= iso)] = 0

        in_parallel(mark, [slice(start, start + 8) for start in range(0, len(inner), 8)])
        if inner.all():
            low, high = np.sort(grid.physical([grid.low, grid.high]))
            raise NothingVisible(
                f"nothing is visible: the transfer function is transparent from {low:g} to {high:g}, "
                "the range of the volume's values"
            )
        chessboard_distance(distance, np.empty_like(distance[0, 0]))
        self.clearance: NDArray[np.uint8] = np.ascontiguousarray(inner)

        # Steps are cut at this box, so it clears the visible cells by more than a step.
        used = [np.flatnonzero(self.clearance.min(axis=others) == 0) for others in ((0, 1), (0, 2), (1, 2))]
        self.low = np.maximum([blocks[0] * BLOCK - 2 for blocks in used], 0)
        self.high = np.minimum([(blocks[-1] + 1) * BLOCK + 2 for blocks in used], grid.last)

    @cached_property
    def specks(self) -> Specks:
        return Specks(self._grid, self._tables)


class PreparedScene:
    """What the kernels need of a scene. Parts that `previous` shares with it are not made again."""

    def __init__(self, scene: Scene, previous: "PreparedScene | None" = None, iso: float | None = None) -> None:
        checks.instance("what a Renderer draws", scene, Scene, "use Scene(volume, transfer), or render(volume)")
        self.scene, self.iso = scene, iso
        maximum = scene.projection == "maximum"
        if previous is not None and previous.scene.volume is not scene.volume:
            previous = None
        self.grid: VoxelGrid = previous.grid if previous else VoxelGrid(scene.volume)
        if previous and (previous.scene.transfer, previous.medium.maximum) != (scene.transfer, maximum):
            previous = None
        self.tables: TransferTables = (
            previous.tables if previous else TransferTables(scene.transfer, self.grid, maximum)
        )
        self.occupancy: Occupancy = (
            previous.occupancy
            if previous and previous.iso == iso
            else Occupancy(self.grid, self.tables, np.inf if iso is None else float(self.grid.stored(iso)))
        )

        low, high, clearance = self.occupancy.low, self.occupancy.high, self.occupancy.clearance
        corners = np.array([(*corner, 1) for corner in product(*zip(low, high, strict=True))])
        self.corners = (corners @ self.grid.world_from_voxel.T)[:, :3]
        clipping = scene.half_spaces @ self.grid.world_from_voxel
        if ((clipping @ corners.T).max(axis=1) <= 0).any():
            raise NothingVisible("nothing is visible: the clip planes or the crop box cut everything away")
        clipping /= np.linalg.norm(clipping[:, :3], axis=1, keepdims=True)
        half_spaces = np.vstack([box_half_spaces(low, high), clipping]).astype(np.float32)
        space = Space(clearance.ravel(), len(clearance[0, 0]), clearance[0].size, half_spaces)
        # Strides are dropped where no voxel is above the floor, so an isosurface must count as visible.
        self.below_iso = np.inf if iso is None else float(np.nextafter(single(self.grid.stored(iso)), -np.inf))
        self.medium: Medium = Medium(
            self.grid.kernel_input,
            self.tables.kernel_input._replace(floor=single(min(self.tables.kernel_input.floor, self.below_iso))),
            space,
            _light(None if maximum else scene.lighting),
            floats(scene.background),
            maximum,
        )

    @property
    def specks(self) -> Specks:
        return self.occupancy.specks


def _light(lighting: Lighting | None) -> Light:
    if lighting is None:
        return _light(Lighting(1, 0, 0))._replace(lit=False)
    ambient, diffuse, specular, shininess = floats(
        [lighting.ambient, lighting.diffuse, lighting.specular, lighting.shininess]
    )
    return Light(True, ambient, diffuse, specular, shininess, floats(lighting.direction))


@dataclass(frozen=True)
class RaySetup:
    """A scene as a rig sees it. Steps run from plane 0, `near` mm deep, to plane `planes`."""

    prepared: PreparedScene
    rig: Rig
    geometry: RayGeometry
    precision: Precision
    quadrature: Quadrature
    near: float
    step: float
    planes: int

    @property
    def abrupt(self) -> bool:
        """Whether the transfer function is so dense that some strides take the most steps."""
        return bool(self.quadrature.cut_from[0, 2] < np.inf)

    @property
    def pixels_per_voxel(self) -> float:
        """In the plane of focus, for the shortest way across a voxel."""
        spacing = self.prepared.scene.volume.spacing.min()
        return float(min(self.rig.camera.focal_length) * spacing / self.rig.camera.distance)

    @cached_property
    def eyes(self) -> NDArray[np.float32]:
        """Each view's millimetres right of and below the camera, row by row."""
        return np.array([(right, down) for down, right in product(self.rig.down, self.rig.right)], np.float32)

    def depth(self, planes: ArrayLike) -> NDArray[np.float64]:
        return self.near + self.step * np.asarray(planes, float)


def set_up_rays(prepared: PreparedScene, rig: Rig, precision: Precision = CONVERGED) -> RaySetup:
    camera = rig.camera
    axes = camera.axes @ prepared.grid.voxel_from_world[:3, :3].T
    focal_length = np.array(camera.focal_length)
    # The ray that crosses voxels fastest is in a corner of the picture.
    slopes = np.array(list(product((-1, 1), repeat=2))) * camera.size / (2 * focal_length)
    step = 1 / (2 * precision.strides_per_voxel * np.linalg.norm(slopes @ axes[:2] + axes[2], axis=1).max())

    depths = camera.to_eye(prepared.corners)[:, 2]
    # Planes are counted from the camera, so that clipping or another transfer function does not move them.
    near = max(np.floor(depths.min() / (2 * step)), 0) * 2 * step
    planes = 2 * int(max(np.ceil((depths.max() - near) / (2 * step)), 0))
    if planes >= NEVER // 16:
        raise InputError("the voxels are too thin for the size of the volume: check its spacing")
    anchor = prepared.grid.voxel_from_world[:3] @ [*(camera.position + near * camera.axes[2]), 1]
    geometry = RayGeometry(
        floats(axes[0]),
        floats(axes[1]),
        floats(axes[2]),
        floats(anchor),
        single(near),
        single(step),
        single(step / prepared.tables.step),
        floats(1 / focal_length),
        floats((np.array(camera.size) - 1) / 2),
        single(rig.convergence),
    )
    quadrature = quadrature_of(precision, prepared.tables, 2 * step, prepared.below_iso)
    return RaySetup(prepared, rig, geometry, precision, quadrature, float(near), float(step), planes)
