"""Carrying out a plan."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from plenovol.core.rig import Rig
from plenovol.kernels.inputs import Supersampling
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.precision import DRAFT, QUICK
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.backends.slabs import LARGEST_TILE, Layout, Tile, multiplane_image, split
from plenovol.rendering.methods.plans import March, Plan, groups, outline_of, tiles_of
from plenovol.rendering.methods.stopwatch import Stopwatch

_DRAFT_SPACING = 1.1


class Canvas:
    """The views of one rig, and all that drawing them needs."""

    def __init__(self, backend: Backend, prepared: PreparedScene, rig: Rig, views: Views, watch: Stopwatch) -> None:
        self.backend, self.prepared, self.rig, self.views, self.watch = backend, prepared, rig, views, watch
        self.quick_setup = set_up_rays(prepared, rig, QUICK)
        self.outline = outline_of(self.quick_setup)

    def draw(self, plan: Plan, tiles: Sequence[Tile], *, draft: bool = False) -> None:
        """Start `tiles` in their order. A plan that reduces the views draws all of them.

        A `draft` takes longer steps, and ignores specks.
        """
        if plan.keys is None:
            with self.watch("rays"):
                setup = set_up_rays(self.prepared, self.rig, DRAFT if draft else plan.march.value)
                self.backend.cast(setup, self.views, tiles, Supersampling(plan.rays, plan.rays))
        elif plan.scale >= 1:
            self._draw_slabs(plan, draft, self.rig, self.views, tiles)
        else:
            rig = _scaled(self.rig, plan.scale)
            small = self.backend.blank(*rig.shape, *rig.camera.size)
            self._draw_slabs(plan, draft, rig, small, _middle_first(rig))
            with self.watch("enlarge"):
                self.backend.enlarge(small, self.views)
        if plan.keys is not None:
            with self.watch("layers"):
                self.backend.download(self.views)  # a GPU draws its slabs only now

    def draw_draft(self) -> None:
        """At half size from as few key views as can serve, whatever the error."""
        plans = (Plan(1, March.QUICK, keys, _DRAFT_SPACING, 0.5) for keys in self.outline.fans)
        self.draw(next(filter(self.outline.slabbing, plans), Plan()), self.outline.tiles, draft=True)

    def _draw_slabs(self, plan: Plan, draft: bool, rig: Rig, views: Views, tiles: Sequence[Tile]) -> None:
        slabbing, (rows, columns), magnification = self.outline.slabbing(plan), rig.shape, max(int(plan.scale), 1)
        assert plan.keys is not None and slabbing is not None
        precision = DRAFT if draft else plan.march.value
        precision = precision._replace(
            strides_per_voxel=precision.strides_per_voxel * slabbing.refinement,
            most_steps=max(round(precision.most_steps / slabbing.refinement), 4),
        )
        with self.watch("layers"):
            setup, first_plane = set_up_rays(self.prepared, _scaled(rig, magnification), precision), 0
            if slabbing.near > self.outline.depths[0]:
                first_plane = min(2 * math.ceil((slabbing.near - setup.near) / (2 * setup.step)), setup.planes - 2)
            layout = Layout(first_plane, plan.spacing, plan.rays, not draft, magnification)
            images = [
                multiplane_image(setup, down, across, layout)
                for down, across in product(groups(rows, plan.keys[1]), groups(columns, plan.keys[0]))
            ]
            parts = [part for tile in tiles for part in _parts(tile, magnification)]
            self.backend.layers(views, [(image, tile) for tile in parts for image in images])
        if first_plane:
            with self.watch("rays"):
                self.backend.cast(set_up_rays(self.prepared, rig, precision), views, tiles, overlay_planes=first_plane)


def _scaled(rig: Rig, scale: float) -> Rig:
    """The same views in another number of pixels."""
    if scale == 1:
        return rig
    width, height = rig.camera.size
    size = math.ceil(width * scale), math.ceil(height * scale)
    return replace(rig, camera=replace(rig.camera, size=size, aspect=rig.camera.aspect or width / height), quilt=None)


def _parts(tile: Tile, magnification: int) -> list[Tile]:
    """Equal parts that are no larger than a tile may be, once they are magnified."""
    sides = zip(tile[2:], LARGEST_TILE, strict=True)
    return split(tile, *(math.ceil(side / math.ceil(side * magnification / most)) for side, most in sides))


def _middle_first(rig: Rig) -> list[Tile]:
    """The middle of a picture usually holds the most work. With that first, no core waits long at the end."""

    def off_centre(tile: Tile) -> float:
        return math.dist((2 * tile.left + tile.width, 2 * tile.top + tile.height), rig.camera.size)

    return sorted(tiles_of(rig), key=off_centre)
