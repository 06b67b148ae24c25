"""The shapes that phantoms are built from, in RAS millimetres, and the voxels that they are painted into."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.interpolate import CubicSpline

from plenovol.core.volume import Volume

Array = NDArray[np.floating]
Path = Sequence[tuple[float, float, float, float]]  # x, y, z and radius along a vessel or a chamber

STEP = 3.0  # mm between the nodes of a vessel


class Grid:
    """Voxels that shapes are painted into, with soft edges so that shading shows no steps.

    They fill the box from `low` to `high`, and there are `size` of them from side to side.
    """

    def __init__(self, size: int, low: Array, high: Array) -> None:
        self.low, self.spacing = low, float(high[0] - low[0]) / size
        self.edge = 1.45 * self.spacing
        self.axes = [
            np.arange(start, end, self.spacing, dtype=np.float32) for start, end in zip(low, high, strict=True)
        ]
        self.shape = tuple(map(len, self.axes))
        self.sides = np.zeros((2, *self.shape), np.int16)  # the positive values, and the negative ones

    def box(self, low: ArrayLike, high: ArrayLike) -> tuple[slice, ...]:
        return tuple(map(slice, *((np.array([low, high]) - self.low) / self.spacing).astype(int)))

    def fill(self, box: tuple[slice, ...], distance: Array, value: int) -> None:
        voxels = self.sides[int(value < 0)][box]
        np.maximum(voxels, self._level(distance, value), out=voxels)

    def draw(self, capsules: Array, value: int) -> None:
        """Capsules [n, 2, 4] that need boxes of one size are painted together."""
        ends, reach = capsules[..., :3], capsules[..., 3:] + self.edge
        corners = np.ceil(((ends - reach).min(axis=1) - self.low) / self.spacing).astype(int)
        widths = (((ends + reach).max(axis=1) - self.low) / self.spacing - corners).max(axis=1).astype(int) + 1
        for width in np.unique(widths):
            batch, offsets = widths == width, np.ogrid[:width, :width, :width]
            indices = tuple(
                np.clip(corner[:, None, None, None] + offset, 0, length - 1)
                for corner, offset, length in zip(corners[batch].T, offsets, self.shape, strict=True)
            )
            points = [axis[index] for axis, index in zip(self.axes, indices, strict=True)]
            start, end = capsules[batch].astype(np.float32).transpose(1, 2, 0)[..., None, None, None]
            level = self._level(capsule(points, start, end), value)
            flat = np.ravel_multi_index(indices, self.shape)
            np.maximum.at(self.sides[int(value < 0)].ravel(), flat.ravel(), level.ravel())

    def points(self, box: tuple[slice, ...] = (slice(None),) * 3) -> tuple[Array, ...]:
        """The x, y and z of the voxels in `box`, to broadcast."""
        return np.ix_(*(axis[part] for axis, part in zip(self.axes, box, strict=True)))

    def inside(self, distance: Array) -> Array:
        """From 1 inside a surface to 0 outside, at this `distance` from it."""
        inside = self._ramp(distance)
        return inside * inside * (3 - 2 * inside)

    @property
    def world_from_voxel(self) -> NDArray[np.float64]:
        world_from_voxel = np.diag([self.spacing] * 3 + [1])
        world_from_voxel[:3, 3] = self.low
        return world_from_voxel

    def volume(self) -> Volume:
        return Volume(self.sides[0] - self.sides[1], self.world_from_voxel)

    def _ramp(self, distance: Array) -> Array:
        return np.clip(0.5 - distance / (2 * self.edge), 0, 1)

    def _level(self, distance: Array, value: int) -> NDArray[np.int16]:
        inside = self._ramp(distance)
        return (abs(value) * inside * inside * (3 - 2 * inside)).astype(np.int16)


def capsule(points: Sequence[Array], start: Array, end: Array) -> Array:
    """Millimetres from the surface of a tapered capsule, negative inside. `points` is x, y and z."""
    span = end - start
    x, y, z = (points[axis] - start[axis] for axis in range(3))
    along = np.clip((x * span[0] + y * span[1] + z * span[2]) / (np.square(span[:3]).sum(0) + 1e-9), 0, 1)
    across = (x - along * span[0]) ** 2 + (y - along * span[1]) ** 2 + (z - along * span[2]) ** 2
    return np.sqrt(across) - (start[3] + along * span[3])


def blend(first: Array, second: Array, reach: float = 10.0) -> Array:
    """The union of two shapes, with the crease filled in where they are within `reach` mm."""
    return np.minimum(first, second) - np.maximum(reach - np.abs(first - second), 0) ** 2 / (4 * reach)


def trunks_along(paths: Sequence[Path], place: Callable[[Array], Array] = np.asarray) -> Array:
    """Capsules [n, 2, 4] along a smooth curve through each path, moved by `place`."""
    capsules = []
    for path in map(np.array, paths):
        arc = np.cumsum([0, *np.linalg.norm(np.diff(path[:, :3], axis=0), axis=1)])
        nodes = CubicSpline(arc, path, bc_type="natural")(np.linspace(0, arc[-1], int(arc[-1] / STEP)))
        nodes[:, :3] = place(nodes[:, :3])
        capsules += list(pairwise(nodes))
    return np.array(capsules)
