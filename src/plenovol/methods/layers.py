"""Views from shifted slabs, and `auto`: the same, refined tile by tile until it meets a quality."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np
from numpy.typing import NDArray

from plenovol.backends.cpu import CpuBackend, Views
from plenovol.backends.slabs import Stack
from plenovol.backends.staging import Shot
from plenovol.methods.check import Probes
from plenovol.methods.plans import Plan, Planner
from plenovol.methods.stopwatch import Stopwatch

_ANGULAR_LEVELS, _DENSITIES = range(4), (1, 2, 3, 4)
_SAFETY = 0.5  # dB for the estimate's own noise
_AIM = 0.92  # refinement aims below the budget, so that one round usually does
_WORTHWHILE = 0.5  # slabs are tried if they cost under this share of ray casting every view


def worst_view_allowance(rows: int) -> float:
    """Decibels that a view may fall below the quality. A display shows its outermost views least."""
    return 2.0 if rows > 1 else 5.0


class Layers:
    """Draws a shot into `views`, keeping the plan that each tile was last drawn with: None for ray casting."""

    def __init__(
        self, backend: CpuBackend, shot: Shot, views: Views, quality: float, watch: Stopwatch
    ) -> None:
        self._backend, self._shot, self._views, self._quality, self._watch = (
            backend,
            shot,
            views,
            quality,
            watch,
        )
        self._planner = Planner(shot, quality)
        self._tiles = self._planner.tiles
        self._plans: list[Plan | None] = [None] * len(self._tiles)
        self._stacks: dict[Plan, list[Stack]] = {}
        self._content = np.zeros(len(self._tiles))

    def draw_unchecked(self) -> None:
        self._draw(dict.fromkeys(range(len(self._tiles)), self._planner.plan(0, 1)))

    def draw_once(self) -> float:
        """`layers`. Returns the estimated PSNR."""
        self.draw_unchecked()
        with self._watch("check"):
            return Probes(self._backend, self._shot, self._tiles).psnr(self._views)

    def draw_to_quality(self) -> float:
        """`auto`. Returns the estimated PSNR."""
        first = self._planner.plan(0, 1)
        if first is None or first.cost > _WORTHWHILE * math.prod(self._shot.rig.shape):
            self._draw(dict.fromkeys(range(len(self._tiles))))
            return math.inf
        with self._watch("check"):
            probes = Probes(self._backend, self._shot, self._tiles)
        changes: dict[int, Plan | None] = dict.fromkeys(range(len(self._tiles)), first)
        while changes:
            self._draw(changes)
            with self._watch("check"):
                changes = self._refinements(probes)
        return probes.psnr(self._views)

    def _draw(self, changes: dict[int, Plan | None]) -> None:
        backend, shot = self._backend, self._shot
        for tile, plan in changes.items():
            self._plans[tile] = plan
        if slabbed := {tile: plan for tile, plan in changes.items() if plan}:
            with self._watch("layers"):
                for plan in set(slabbed.values()) - set(self._stacks):
                    self._stacks[plan] = plan.stacks(shot)
                # Long jobs first, so that no core waits at the end: the costly, then those in the middle.
                order = sorted(
                    slabbed, key=lambda t: (-self._content[t] * slabbed[t].cost, self._off_centre(t))
                )
                jobs = [(stack, tile) for tile in order for stack in self._stacks[slabbed[tile]]]
                filled = backend.layers(
                    shot, self._views, [(stack, self._tiles[tile]) for stack, tile in jobs]
                )
                if not self._content.any():
                    self._content = np.bincount([tile for _, tile in jobs], filled, len(self._tiles)) + 1
        for first_plane in {plan.first_plane if plan else None for plan in changes.values()} - {0}:
            with self._watch("rays"):
                chosen = [
                    tile for tile, plan in changes.items() if (plan and plan.first_plane) == first_plane
                ]
                backend.cast(
                    shot, self._views, [self._tiles[tile] for tile in chosen], overlay_planes=first_plane
                )

    def _off_centre(self, tile: int) -> float:
        left, top, width, height = self._tiles[tile]
        return math.dist((2 * left + width, 2 * top + height), self._shot.rig.camera.size)

    def _refinements(self, probes: Probes) -> dict[int, Plan | None]:
        """The cheapest new plans for some tiles that should meet the quality; none if it is met."""
        budget = 255**2 / 10 ** ((self._quality + _SAFETY) / 10)
        budgets = budget * np.array([1, 10 ** (worst_view_allowance(self._shot.rig.shape[0]) / 10)])
        blur, drift = (part * probes.shares[:, None] / budgets for part in self._error_parts(probes))
        if ((blur + drift).sum(axis=0) <= 1).all():
            return {}

        finer = [
            plan for level in product(_ANGULAR_LEVELS, _DENSITIES) if (plan := self._planner.plan(*level))
        ]
        options: list[Plan | None] = [*finer, None]
        errors, costs = (
            np.zeros((len(self._tiles), len(options), 2)),
            np.zeros((len(self._tiles), len(options))),
        )
        for tile, now in enumerate(self._plans):
            costs[tile] = [
                *(_cost_after(now, plan) for plan in finer),
                math.prod(self._shot.rig.shape) if now else 0,
            ]
            if now:
                blur_left = np.array([(now.density / plan.density) ** 1.5 for plan in finer])
                drift_left = np.array([3.5 ** (now.angular - plan.angular) for plan in finer])
                errors[tile, :-1] = np.outer(blur_left, blur[tile]) + np.outer(drift_left, drift[tile])
        picks = _cheapest_within_budget(costs * self._content[:, None], errors)
        return {tile: options[pick] for tile, pick in enumerate(picks) if options[pick] != self._plans[tile]}

    def _error_parts(self, probes: Probes) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each tile's mean square error in the [mean, worst] view, in two parts.

        Blur, from resampling the slabs, is alike in all views. Drift, from the slabs' thickness and from
        lighting, grows with the square of the distance from the key view. A straight-line fit parts them.
        """
        rig, remoteness = self._shot.rig, np.zeros(len(probes.tile))
        for plan in filter(None, set(self._plans)):
            squares = _squared_slides(self._stacks[plan], rig.right, rig.down)
            mine = np.array([drawn == plan for drawn in self._plans])[probes.tile]
            remoteness[mine] = (squares / max(squares.max(), 1e-30))[probes.row[mine], probes.column[mine]]
        errors = (
            probes.errors(self._views) * np.array([plan is not None for plan in self._plans])[probes.tile]
        )
        mean, typical = probes.tile_means(errors), probes.tile_means(remoteness)
        deviation = remoteness - typical[probes.tile]
        slope = probes.tile_means(errors * deviation) / np.maximum(probes.tile_means(deviation**2), 1e-9)
        # A tile has too few probes to trust its own slope alone.
        overall = (slope @ probes.shares) / max(mean @ probes.shares, 1e-30)
        slope = np.clip((slope + overall * mean) / 2, 0, mean / np.maximum(typical, 1e-9))
        return np.outer(mean - slope * typical, [1, 1]), np.column_stack([slope * typical, slope])


def _squared_slides(
    stacks: Sequence[Stack], right: Sequence[float], down: Sequence[float]
) -> NDArray[np.float64]:
    squares = np.zeros((len(down), len(right)))
    for stack in stacks:
        across, along = np.take(right, stack.columns) - stack.eye[0], np.take(down, stack.rows) - stack.eye[1]
        squares[np.ix_(stack.rows, stack.columns)] = np.add.outer(along**2, across**2)
    return squares


def _cost_after(now: Plan | None, plan: Plan) -> float:
    """Tiles only ever get finer, so refinement ends."""
    if now is None or plan.angular < now.angular or plan.density < now.density:
        return math.inf
    return 0.0 if plan == now else plan.cost


def _cheapest_within_budget(costs: NDArray[np.float64], errors: NDArray[np.float64]) -> NDArray[np.intp]:
    """An option for each tile, raising the price of error until errors [tile, option, 2] sum to under the aim."""
    tiles = np.arange(len(costs))
    # Whichever of the two budgets is further exceeded sets the price.
    now = errors[tiles, costs.argmin(axis=1)].sum(axis=0)
    weighted = errors @ now**4
    low, high = -60.0, 120.0
    for _ in range(24):
        price = (low + high) / 2
        picks = (costs + 2**price * weighted).argmin(axis=1)
        low, high = (low, price) if (errors[tiles, picks].sum(axis=0) <= _AIM).all() else (price, high)
    return (costs + 2**high * weighted).argmin(axis=1)
