"""Views from shifted slabs, a tile at a time."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.prepare import SAMPLES_PER_VOXEL, RaySetup, set_up_rays
from plenovol.rendering.backends.slabs import MultiplaneImage, Tile
from plenovol.rendering.methods.plans import Plan, Planner
from plenovol.rendering.methods.stopwatch import Stopwatch


class Canvas:
    """The views of a shot, and the plan that each tile was last drawn with."""

    def __init__(self, backend: Backend, setup: RaySetup, views: Views, quality: float, watch: Stopwatch) -> None:
        self.backend, self.setup, self.views, self.watch = backend, setup, views, watch
        self._quality, self.planner = quality, Planner(setup, quality)
        self.tiles = self.planner.tiles
        self.plans: dict[int, Plan] = {}
        self.stacks: dict[Plan, list[MultiplaneImage]] = {}

    def draw_all(self) -> None:
        """The method `layers`: the first plan everywhere, or rays where slabs cannot serve."""
        if plan := self.planner.plan(0, 1):
            self.draw(dict.fromkeys(self.middle_first(), plan))
        else:
            self.cast(self.tiles)

    def draw_reduced(self, factor: int, samples_per_voxel: float = SAMPLES_PER_VOXEL) -> None:
        """Every tile from slabs at a fraction of the resolution, enlarged."""
        rig = self.setup.rig
        width, height = rig.camera.size
        size = math.ceil(width / factor), math.ceil(height / factor)
        rig = replace(
            rig, camera=replace(rig.camera, size=size, aspect=rig.camera.aspect or width / height), quilt=None
        )
        setup, views = set_up_rays(self.setup.prepared, rig, samples_per_voxel), self.backend.blank(*rig.shape, *size)
        small = Canvas(self.backend, setup, views, self._quality, self.watch)
        small.draw_all()
        with self.watch("enlarge"):
            self.backend.enlarge(views, self.views)
        for plan, stacks in small.stacks.items():
            reduced = replace(plan, density=1 / factor)
            self.plans, self.stacks = dict.fromkeys(range(len(self.tiles)), reduced), {reduced: stacks}

    def middle_first(self) -> list[int]:
        """Tiles in the likely order of their cost, so that no core waits long at the end."""

        def off_centre(tile: int) -> float:
            left, top, width, height = self.tiles[tile]
            return math.dist((2 * left + width, 2 * top + height), self.setup.rig.camera.size)

        return sorted(range(len(self.tiles)), key=off_centre)

    def draw(self, plans: Mapping[int, Plan]) -> None:
        """Draw the numbered tiles, in the order given."""
        self.plans.update(plans)
        with self.watch("layers"):
            for plan in set(plans.values()) - set(self.stacks):
                self.stacks[plan] = plan.stacks(self.setup)
            jobs = [(stack, self.tiles[tile]) for tile, plan in plans.items() for stack in self.stacks[plan]]
            self.backend.layers(self.setup, self.views, jobs)
        for near in {plan.first_plane for plan in plans.values()} - {0}:
            tiles = [self.tiles[tile] for tile, plan in plans.items() if plan.first_plane == near]
            with self.watch("rays"):
                self.backend.cast(self.setup, self.views, tiles, overlay_planes=near, faint=self.planner.faint)

    def cast(self, tiles: Sequence[Tile], faint: float = 0.0) -> None:
        with self.watch("rays"):
            self.backend.cast(self.setup, self.views, tiles, faint=faint)
