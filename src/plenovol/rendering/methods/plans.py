"""The ways to draw a tile from slabs, from the cheapest to the finest, and what each costs."""

import math
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from plenovol.rendering.backends.prepare import RaySetup
from plenovol.rendering.backends.slabs import MOST_REACH, MultiplaneImage, Tile, multiplane_image, split

# First guesses that meet 42 dB on most scans. All loosen or tighten with the quality asked for.
_SHIFT = 0.4  # pixels that a sample may land from its true place
_FAINT = 0.008  # opacity below which neighbouring samples share one shading
_GLOSSY_ANGLE, _MATTE_ANGLE = 9.0, 18.0  # degrees between a view and its key view

_THICKEST = 24  # planes; thicker slabs save little, and misplace small things
_REACHES = (MOST_REACH, 96, 32)  # pixels of shift beyond which nearer content may be ray cast instead


@dataclass(frozen=True)
class Plan:
    """`angular` counts halvings of the first guesses. `density` is slab samples per pixel; `phases`, in x and y.

    `keys` is the number of key views across and down. Planes before `first_plane` are ray cast.
    `cost` is in ray-cast views.
    """

    angular: int
    density: float
    phases: tuple[int, int]
    keys: tuple[int, int]
    first_plane: int
    slabs: int
    faint: float
    cost: float

    def stacks(self, setup: RaySetup) -> list[MultiplaneImage]:
        rows, columns = setup.rig.shape
        return [
            multiplane_image(setup, down, across, self.first_plane, self.slabs, self.phases, self.faint)
            for down, across in product(_groups(rows, self.keys[1]), _groups(columns, self.keys[0]))
        ]


def _groups(views: int, keys: int) -> list[range]:
    return [range(*ends) for ends in pairwise(views * key // keys for key in range(keys + 1))]


class Planner:
    def __init__(self, setup: RaySetup, quality: float) -> None:
        self.setup, rig = setup, setup.rig
        camera = rig.camera
        self._slack = 10 ** ((42 - quality) / 20)
        self.faint = _FAINT * min(self._slack, 3)
        # A larger picture of the same detail has the same PSNR with proportionally larger shifts.
        self.pixels_per_voxel = camera.focal_length[1] * 2 * setup.step / camera.distance
        self._zoom = max(1.0, min(self.pixels_per_voxel / 2, math.sqrt(math.prod(camera.size)) / 512))

        # For each number of key views, the millimetres from a key to its farthest view, across and down.
        self._slides: dict[tuple[int, int], tuple[float, float]] = {}
        extents = np.ptp(rig.right), np.ptp(rig.down)
        for count in (1, 2, 3, 4, 6, 8, 12, 16, 24):
            across, down = (
                min(max(math.ceil(count * extent / max(*extents, 1e-30)), 1), views)
                for extent, views in zip(extents, rig.shape[::-1], strict=True)
            )
            self._slides[across, down] = _farthest(rig.right, across), _farthest(rig.down, down)

        self.tile_size = self._tile_size()
        self.tiles = split(Tile(0, 0, *camera.size), *self.tile_size)

    def _tile_size(self) -> tuple[int, int]:
        """Large against the margin that shifts need, and small enough to share out and to refine one by one."""
        camera = self.setup.rig.camera
        width, height = camera.size
        if self.setup.rig.shape[0] == 1:
            return _even_part(width, 512), _even_part(height, 16 * math.ceil(height / 640))
        side = int(np.clip(max(width, height) / 4, 64, 256))
        return _even_part(width, side), _even_part(height, side)

    def plan(self, angular: int, density: int) -> Plan | None:
        """The cheapest plan at this fineness, if slabs can serve at all."""
        slack = self._slack / 2**angular
        angle = _GLOSSY_ANGLE if self.setup.prepared.medium.light.specular > 0 else _MATTE_ANGLE
        widest = self.setup.rig.camera.distance * math.tan(math.radians(min(angle * slack, 45)))
        plans = [
            self._costed(angular, density, keys, reach, slack)
            for keys, slides in self._slides.items()
            if max(slides) <= widest
            for reach in _REACHES
        ]
        return min(filter(None, plans), key=lambda plan: plan.cost, default=None)

    def _costed(self, angular: int, density: int, keys: tuple[int, int], reach: int, slack: float) -> Plan | None:
        setup, rig = self.setup, self.setup.rig
        levers = [slide * focal for slide, focal in zip(self._slides[keys], rig.camera.focal_length, strict=True)]
        lever, far = max(*levers, 1e-9), setup.near + setup.step * setup.planes
        first_plane = max(math.ceil((1 / (reach / lever + rig.convergence) - setup.near) / setup.step), 0)
        planes = setup.planes - first_plane
        if planes <= 0 or lever * (rig.convergence - 1 / far) > MOST_REACH:
            return None
        if first_plane and setup.prepared.medium.maximum:  # a maximum cannot be drawn over a finished picture
            return None
        nearest = 1 / (setup.near + setup.step * (first_plane + 0.5))
        spread = lever * (nearest - 1 / far)
        for_small_things = min(planes / _THICKEST, spread / 0.2)
        slabs = max(math.ceil(max(spread / (2 * _SHIFT * slack * self._zoom), for_small_things)), 1)

        # Fitted to timings: a slab costs a sweep as much as 7 more steps, and a view a fifth of a step.
        parallax = (abs(nearest - rig.convergence) + abs(1 / far - rig.convergence)) / 3
        margin = math.prod(1 + 2 * parallax * arm / side for arm, side in zip(levers, self.tile_size, strict=True))
        across, down = (density if arm else 1 for arm in levers)
        phases = across * down
        distinct, views = min(slabs, planes), math.prod(rig.shape)
        sweeps = math.prod(keys) * phases**0.85 * margin * (planes + 7 * distinct)
        steps = sweeps + views * (first_plane + 0.2 * distinct * margin**0.5 * phases**0.4)
        return Plan(angular, density, (across, down), keys, first_plane, slabs, self.faint, steps / setup.planes)


def _farthest(offsets: tuple[float, ...], keys: int) -> float:
    groups = _groups(len(offsets), keys)
    return max(abs(offsets[view] - offsets[group[len(group) // 2]]) for group in groups for view in group)


def _even_part(length: int, most: int) -> int:
    """A multiple of 16 that cuts `length` into nearly equal parts of about `most` or less."""
    return 16 * math.ceil(length / math.ceil(length / most) / 16)
