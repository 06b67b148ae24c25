"""The ways to draw a light field, and the geometry on which their errors and costs depend."""

import math
from dataclasses import dataclass
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.camera import MAX_SIDE
from plenovol.core.rig import Rig
from plenovol.rendering.backends import precision
from plenovol.rendering.backends.ray_setup import RaySetup
from plenovol.rendering.backends.slabs import MOST_REACH, Tile, split

_KEY_COUNTS = 1, 2, 3, 4, 6, 8, 12, 16, 24, 1024
_WIDEST_ANGLE = math.radians(25)  # between a view and its key view
_MOST_HIGHLIGHT_WIDTHS = 1.6, 0.6  # in that angle, that a row's parabola and a grid's plane can follow
_MOST_REFINEMENT = 3  # of the strides, so that slabs can be thinner
_LOOSEST = 1.6  # spacings that a stride at the target may span before it is refined, unless edges are hard
_THICKEST = 3  # spacings that one stride may span; nearer to the camera, rays are cast for every view


class March(Enum):
    """How finely a plan's rays are integrated."""

    QUICK = precision.QUICK
    CONVERGED = precision.CONVERGED
    FINE = precision.FINE

    @property
    def share_of_error(self) -> float:
        """Of a converged march's mean square error, the share that shorter strides leave."""
        return 1 / self.value.strides_per_voxel**2


class Plan(NamedTuple):
    """With no `keys`, every view is ray cast. Otherwise views are drawn from the slabs of so many key views."""

    rays: int = 1  # through each pixel
    march: March = March.CONVERGED
    keys: tuple[int, int] | None = None  # across and down
    spacing: float = 0.0  # pixels that the outermost view shifts each slab against the next
    # The views are drawn at this times their size, to which rays and spacing refer, and then enlarged or averaged down.
    scale: float = 1

    @property
    def is_as_good_as_direct(self) -> bool:
        return self.keys is None and self.march is not March.QUICK

    def __str__(self) -> str:
        rays = f"{self.rays} {self.march.name.lower()} ray{'s' * (self.rays > 1)} a pixel"
        if self.keys is None:
            return f"cast every view, with {rays}"
        scaled = f", at {self.scale:g} times the size" * (self.scale != 1)
        return f"slabs {self.spacing:.2f} px apart from {self.keys[0]}x{self.keys[1]} key views, with {rays}{scaled}"


DIRECT = Plan()


class Fan(NamedTuple):
    """The views around one key view. Shifts are in pixels for a parallax of one per mm."""

    outermost: tuple[float, float]  # shifts across and down
    mean_square: tuple[float, float]
    angle: float  # radians to the outermost view, seen from the target


class Slabbing(NamedTuple):
    """How a plan's slabs fall in the scene."""

    refinement: float  # strides for each one that the march would take anyway
    near: float  # mm: what is nearer is ray cast for every view
    spacing: float  # at the target, where strides may be too thick for what the plan asks
    slabs: float
    margin: float  # pixels swept for each one drawn


@dataclass(frozen=True)
class Outline:
    """All that plans need to know of a scene and a rig."""

    views: int
    packets: float  # in a view
    tiles: tuple[Tile, ...]
    fans: dict[tuple[int, int], Fan]  # for each number of key views that can serve
    depths: tuple[float, float]  # mm to the nearest and farthest that may be seen
    distance: float
    convergence: float
    stride: float  # mm
    pixels_per_voxel: float
    most_scale: float  # that keeps the views within the size that a camera can have
    maximum: bool
    lit: bool
    abrupt: bool = False  # as a quick march's `RaySetup` has it

    def tile_sums(self, pixels: NDArray[np.int64], values: ArrayLike) -> list[float]:
        """For each tile, the sum of the `values` whose `pixels` [count, x and y] lie in it."""
        column, row = (pixels // self.tiles[0][2:]).T
        across = sum(tile.top == 0 for tile in self.tiles)
        return np.bincount(row * across + column, values, len(self.tiles)).tolist()

    def slabbing(self, plan: Plan) -> Slabbing | None:
        """None if the plan's slabs cannot serve."""
        assert plan.keys is not None
        fan, (nearest, farthest) = self.fans[plan.keys], self.depths
        outermost = max(*fan.outermost, 1e-9) * plan.scale
        stride = self.stride / plan.march.value.strides_per_voxel
        stride_shift = outermost * stride / self.distance**2
        refinement = min(max(stride_shift / ((1 if self.abrupt else _LOOSEST) * plan.spacing), 1), _MOST_REFINEMENT)
        too_thick = self.distance * math.sqrt(stride_shift / (refinement * plan.spacing * _THICKEST))
        too_shifted = 1 / (MOST_REACH / outermost + self.convergence)
        near = max(nearest, too_shifted, 0 if self.maximum else too_thick)
        if near >= farthest or outermost * (self.convergence - 1 / farthest) > MOST_REACH:
            return None
        if self.maximum and near > nearest:  # a maximum cannot be drawn over a finished picture
            return None
        slabs = min(outermost * (1 / near - 1 / farthest) / plan.spacing + 1, refinement * (farthest - near) / stride)
        parallax = (abs(1 / near - self.convergence) + abs(1 / farthest - self.convergence)) / 4
        _, _, *sides = self.tiles[0]
        margin = math.prod(
            1 + (2 * parallax * shift + 4) / side for shift, side in zip(fan.outermost, sides, strict=True)
        )
        return Slabbing(refinement, near, max(plan.spacing, stride_shift / refinement), slabs, margin)


def outline_of(setup: RaySetup) -> Outline:
    """From the `setup` of a quick march."""
    prepared, rig = setup.prepared, setup.rig
    camera, light, (rows, columns) = rig.camera, prepared.light, rig.shape
    extents, fans = (np.ptp(rig.right), np.ptp(rig.down)), {}
    # A highlight fades within about one over the root of the shininess, in radians.
    widths = _MOST_HIGHLIGHT_WIDTHS[rows > 1] if light.specular else math.inf
    widest = min(_WIDEST_ANGLE, widths / math.sqrt(light.shininess + 1e-9))
    for count in _KEY_COUNTS:
        across, down = (
            min(max(math.ceil(count * extent / max(*extents, 1e-30)), 1), views)
            for extent, views in zip(extents, (columns, rows), strict=True)
        )
        if (across, down) not in fans:
            (width, square_x), (height, square_y) = _slides(rig.right, across), _slides(rig.down, down)
            (focal_x, focal_y), angle = camera.focal_length, math.atan(max(width, height) / camera.distance)
            if angle <= widest:
                squares = square_x * focal_x**2, square_y * focal_y**2
                fans[across, down] = Fan((width * focal_x, height * focal_y), squares, angle)
    return Outline(
        rows * columns,
        math.prod(camera.size) / 16,
        tiles_of(rig),
        fans,
        (max(setup.near, setup.step), float(setup.depth(setup.planes))),
        camera.distance,
        rig.convergence,
        2 * setup.step,
        setup.pixels_per_voxel,
        MAX_SIDE / max(camera.size),
        prepared.maximum,
        light.lit,
        setup.abrupt,
    )


def groups(views: int, keys: int) -> list[range]:
    """The views along one axis that each key view serves."""
    return [range(*ends) for ends in pairwise(views * key // keys for key in range(keys + 1))]


def _slides(offsets: tuple[float, ...], keys: int) -> tuple[float, float]:
    """The greatest and the mean square distance from a view to its key view, along one axis."""
    parts = [offsets[group.start : group.stop] for group in groups(len(offsets), keys)]
    middles = [(min(part) + max(part)) / 2 for part in parts]
    slides = [abs(offset - middle) for part, middle in zip(parts, middles, strict=True) for offset in part]
    return max(slides), sum(slide**2 for slide in slides) / len(slides)


def tiles_of(rig: Rig) -> tuple[Tile, ...]:
    """Large against the margin that shifts need, and small enough to share among cores and to redraw one by one."""
    width, height = rig.camera.size
    if rig.shape[0] == 1:
        most = 512.0, min(max(height / 10, 16), 64)
    else:
        most = min(max(width / 2, 64), 384), min(max(height / 4, 32), 192)
    tile_width, tile_height = (
        unit * math.ceil(length / math.ceil(length / limit) / unit)
        for length, limit, unit in zip((width, height), most, (16, 4), strict=True)
    )
    return tuple(split(Tile(0, 0, width, height), tile_width, tile_height))
