"""A prepared scene as one rig sees it."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.kernels.cpu.mixture import store_part
from plenovol.kernels.cpu.packet import RECORD_BYTES
from plenovol.kernels.inputs import (
    BEFORE_CUTAWAY,
    BEHIND_CUTAWAY,
    WHOLE,
    Grid,
    Medium,
    Mixture,
    Part,
    Quadrature,
    RayGeometry,
    Space,
)
from plenovol.kernels.lanes import single
from plenovol.kernels.rays import NEVER
from plenovol.rendering.backends.parts import grid_in_mixture
from plenovol.rendering.backends.precision import CONVERGED, Precision
from plenovol.rendering.backends.prepare import PreparedPart, PreparedScene, floats

# A mixture's own grid and space: they are never read.
_NO_GRID = Grid(np.zeros(1, np.int16), 1, 0, 0, floats([0, 0, 0]))
_ALL_SPACE = Space(np.zeros(1, np.uint8), 0, 0, np.zeros((0, 4), np.float32))


@dataclass(frozen=True)
class RaySetup:
    """Steps run from plane 0, `near` mm deep, to plane `planes`."""

    prepared: PreparedScene
    rig: Rig
    precision: Precision
    near: float
    step: float
    planes: int
    quadratures: tuple[Quadrature, ...]  # for each of the prepared parts

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        """What a mixture is made of. A cutaway makes two of each, since a ray may meet them on both sides of it."""
        return tuple(
            self._part(part, quadrature, side)
            for part, quadrature in zip(self.prepared.parts, self.quadratures, strict=True)
            for side in ((BEFORE_CUTAWAY, BEHIND_CUTAWAY) if len(part.cutaway) else (WHOLE,))
        )

    @cached_property
    def medium(self) -> Medium:
        prepared = self.prepared
        assert len(prepared.summands) == 1, "each summand is drawn on its own"
        if not prepared.is_mixture:
            return prepared.parts[0].medium
        room = np.empty(RECORD_BYTES * len(self.parts), np.uint8)
        mask = self._part(prepared.mask, self.quadrature, WHOLE) if prepared.mask else self.parts[0]
        for number, part in enumerate(self.parts):
            store_part(room, mask, number, part)
        mixture = Mixture(room, len(self.parts), mask, prepared.mask is not None)
        return prepared.parts[0].medium._replace(grid=_NO_GRID, space=_ALL_SPACE, light=prepared.light, mixture=mixture)

    @cached_property
    def geometry(self) -> RayGeometry:
        if self.prepared.is_mixture:
            return self._geometry(np.eye(3), np.zeros(3), self.step)
        return self._geometry_of(self.prepared.parts[0])

    @property
    def quadrature(self) -> Quadrature:
        return self.quadratures[0]

    @property
    def abrupt(self) -> bool:
        """Whether there are surfaces, or a transfer function so dense that some strides take the most steps."""
        return any(quadrature.cut_from[0, 2] < np.inf for quadrature in self.quadratures)

    @property
    def pixels_per_voxel(self) -> float:
        """In the plane of focus, for the shortest way across a voxel."""
        return float(min(self.rig.camera.focal_length) * self.prepared.spacing.min() / self.rig.camera.distance)

    @cached_property
    def eyes(self) -> NDArray[np.float32]:
        """Each view's millimetres right of and below the camera, row by row."""
        return np.array([(right, down) for down, right in product(self.rig.down, self.rig.right)], np.float32)

    def depth(self, planes: ArrayLike) -> NDArray[np.float64]:
        return self.near + self.step * np.asarray(planes, float)

    def _part(self, part: PreparedPart, quadrature: Quadrature, side: int) -> Part:
        medium = part.medium._replace(grid=grid_in_mixture(part.content.grid))
        return Part(part.kind, medium, self._geometry_of(part), quadrature, side, part.cutaway)

    def _geometry_of(self, part: PreparedPart) -> RayGeometry:
        camera, voxel_from_world = self.rig.camera, part.content.grid.voxel_from_world
        anchor = voxel_from_world[:3] @ [*(camera.position + self.near * camera.axes[2]), 1]
        return self._geometry(camera.axes @ voxel_from_world[:3, :3].T, anchor, part.content.nominal_step)

    def _geometry(self, axes: NDArray[np.float64], anchor: NDArray[np.float64], nominal_step: float) -> RayGeometry:
        camera = self.rig.camera
        return RayGeometry(
            floats(axes[0]),
            floats(axes[1]),
            floats(axes[2]),
            floats(anchor),
            single(self.near),
            single(self.step),
            single(self.step / nominal_step),
            floats(np.divide(1, camera.focal_length)),
            floats((np.array(camera.size) - 1) / 2),
            single(self.rig.convergence),
        )


def set_up_rays(prepared: PreparedScene, rig: Rig, precision: Precision = CONVERGED) -> RaySetup:
    camera = rig.camera
    # The ray that crosses voxels fastest is in a corner of the picture.
    slopes = np.array(list(product((-1, 1), repeat=2))) * camera.size / (2 * np.array(camera.focal_length))
    rays = slopes @ camera.axes[:2] + camera.axes[2]
    grids = [part.content.grid for part in (*prepared.parts, prepared.mask) if part]
    fastest = max(np.linalg.norm(rays @ grid.voxel_from_world[:3, :3].T, axis=1).max() for grid in grids)
    step = 1 / (2 * precision.strides_per_voxel * fastest)

    depths = camera.to_eye(prepared.corners)[:, 2]
    # Planes are counted from the camera, so that clipping or another transfer function does not move them.
    near = max(np.floor(depths.min() / (2 * step)), 0) * 2 * step
    planes = 2 * int(max(np.ceil((depths.max() - near) / (2 * step)), 0))
    if planes >= NEVER // 16:
        raise InputError("the voxels are too thin for the size of the volume: check its spacing")
    quadratures = tuple(part.content.quadrature(precision, 2 * step) for part in prepared.parts)
    return RaySetup(prepared, rig, precision, float(near), float(step), planes, quadratures)
