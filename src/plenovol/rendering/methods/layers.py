"""Carrying out a plan."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

from plenovol.core.rig import Rig
from plenovol.kernels.inputs import Supersampling
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.precision import CONVERGED, DRAFT, QUICK, Precision
from plenovol.rendering.backends.prepare import PreparedScene, set_up_rays
from plenovol.rendering.backends.slabs import Tile, multiplane_image
from plenovol.rendering.methods.plans import Outline, Plan, groups, outline_of, tiles_of
from plenovol.rendering.methods.stopwatch import Stopwatch

_DRAFT_SPACING = 1.1


class Canvas:
    """The views of one rig, and all that drawing them needs."""

    def __init__(self, backend: Backend, prepared: PreparedScene, rig: Rig, views: Views, watch: Stopwatch) -> None:
        self.backend, self.prepared, self.rig, self.views, self.watch = backend, prepared, rig, views, watch
        self.outline: Outline = outline_of(prepared, rig)

    def draw(self, plan: Plan, tiles: Sequence[Tile], precision: Precision | None = None) -> None:
        """`precision` replaces the plan's own; specks then get no rays of their own."""
        specks, precision = precision is None, precision or (CONVERGED if plan.converged else QUICK)
        if plan.keys is None:
            with self.watch("rays"):
                setup = set_up_rays(self.prepared, self.rig, precision)
                self.backend.cast(setup, self.views, tiles, Supersampling(plan.rays, plan.rays))
        elif plan.reduction == 1:
            self._draw_slabs(plan, precision, specks, self.rig, self.views, tiles)
        else:
            width, height = self.rig.camera.size
            size = math.ceil(width / plan.reduction), math.ceil(height / plan.reduction)
            camera = replace(self.rig.camera, size=size, aspect=self.rig.camera.aspect or width / height)
            rig, small = replace(self.rig, camera=camera, quilt=None), self.backend.blank(*self.rig.shape, *size)
            self._draw_slabs(plan, precision, specks, rig, small, tiles_of(rig))
            with self.watch("enlarge"):
                self.backend.enlarge(small, self.views)

    def draw_draft(self) -> None:
        """At half size from as few key views as can serve, whatever the error."""
        plans = (Plan(1, False, keys, _DRAFT_SPACING, 2) for keys in self.outline.fans)
        self.draw(next(filter(self.outline.slabbing, plans), Plan()), self.outline.tiles, DRAFT)

    def _draw_slabs(
        self, plan: Plan, precision: Precision, specks: bool, rig: Rig, views: Views, tiles: Sequence[Tile]
    ) -> None:
        slabbing, (rows, columns) = self.outline.slabbing(plan), rig.shape
        assert plan.keys is not None and slabbing is not None
        with self.watch("layers"):
            strides = precision.strides_per_voxel * slabbing.refinement
            setup = set_up_rays(self.prepared, rig, precision._replace(strides_per_voxel=strides))
            first_plane = 0
            if slabbing.near > self.outline.depths[0]:
                first_plane = min(2 * math.ceil((slabbing.near - setup.near) / (2 * setup.step)), setup.planes - 2)
            images = [
                multiplane_image(setup, down, across, first_plane, plan.spacing, plan.rays, specks)
                for down, across in product(groups(rows, plan.keys[1]), groups(columns, plan.keys[0]))
            ]
            # The middle of the picture holds the most work. With that first, no core waits long at the end.
            middle_first = sorted(tiles, key=lambda tile: _off_centre(tile, rig))
            self.backend.layers(views, [(image, tile) for tile in middle_first for image in images])
        if first_plane:
            with self.watch("rays"):
                self.backend.cast(setup, views, tiles, overlay_planes=first_plane)


def _off_centre(tile: Tile, rig: Rig) -> float:
    return math.dist((2 * tile.left + tile.width, 2 * tile.top + tile.height), rig.camera.size)
