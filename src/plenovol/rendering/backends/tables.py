"""A transfer function as the tables that `kernels.classify` reads."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.transfer import TransferFunction
from plenovol.kernels.classify import COLOUR_BITS, absorption_centre, preintegrate
from plenovol.kernels.inputs import FINE_LEVELS, GRADIENT_LEVELS, LEVELS, SHOWN_LEVELS, Tables
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.detail import node_values, nodes_around, summed_nodes
from plenovol.rendering.backends.grid import VoxelGrid
from plenovol.support.resources import in_parallel

_NEARBY = FINE_LEVELS // 32
_OPAQUE = 64.0  # the optical depth of a step, in base 2, that stands for an opacity of 1
_LEAST_CLEAR, _MOST_UNITS = 1e-9, 1e6  # they keep every optical depth finite
_JUMP = 0.05  # in colour, from one fine level to the next
_MOST_ROUNDING = 0.01  # of a function's look by its levels, as a root mean square; with more, it is drawn from nodes
_NEARLY_OPAQUE = 0.9
_PLACES = 1 / 3, 2 / 3  # between a function's points, where that is measured too
_WIDEST_JUMP = 4  # fine levels

NO_DETAIL = np.zeros(0, np.int32), np.zeros(0, np.int32)


class TransferTables:
    """`step` is the nominal step in mm; `maximum` makes the tables for maximum intensity projection."""

    def __init__(self, transfer: TransferFunction, grid: VoxelGrid, maximum: bool) -> None:
        self.step = 0.5 * float(np.linalg.norm(grid.world_from_voxel[:3, :3], axis=0).min())
        self.maximum, self._transfer, self._grid = maximum, transfer, grid
        start, end = _span(transfer, grid, maximum)
        self._scale = (FINE_LEVELS - 2) / (end - start)
        if maximum and grid.kernel_input.voxels.dtype.kind != "f" and 1 <= self._scale < FINE_LEVELS / 2:
            # A level on each whole value shows every entry of a colour table exactly, however many it has.
            start, self._scale = math.floor(start), max((FINE_LEVELS - 2) // (end - math.floor(start)), 1)
        self._offset = 1 - start * self._scale

        stored = (np.arange(FINE_LEVELS) - self._offset) / self._scale
        fine = transfer(grid.physical(stored))
        # A value that sits on the last transparent point must not round to a faintly visible level.
        knots = np.rint(self._fine(grid.stored(transfer.points[:, 0]))).astype(int)
        fine[knots[(transfer.points[:, 4] == 0) & (knots > 1) & (knots < FINE_LEVELS - 1)], 3] = 0
        fine[0, 3] = 0
        if grid.empty is not None:
            fine[np.abs(stored - grid.empty) <= 0.5 / self._scale, 3] = 0

        detail = NO_DETAIL
        if maximum:
            self.appearance = _appearance(fine[:, :3], fine[:, 3])
            shown_level = self.appearance * ((SHOWN_LEVELS - 1) / max(self.appearance[-1], 1e-9))
            level_of, entries = np.rint(shown_level).astype(np.uint16), pack_entries(fine[:, 3], 0, fine[:, :3])
        else:
            optical_depth = self._optical_depth(fine[:, 3])
            levels = _choose_levels(optical_depth, fine[:, :3], knots)
            level_of, entries = _preintegrated(optical_depth, fine[:, :3], levels)
            corners = self._corners(start, end)
            if self._rounding(corners, fine[levels], level_of) > _MOST_ROUNDING:
                values = node_values(corners)
                detail = summed_nodes(values, self._look), nodes_around(values, stored)
                # What decides where to sample must know of a spike that lies between two fine levels.
                np.maximum.at(optical_depth, self._nearest_fine(values), self._look(values)[0])
                fine[:, 3] = optical_depth > 0
            self._densest = np.maximum.accumulate(optical_depth) / self.step
            self.appearance = _appearance(fine[:, :3], 1 - np.exp2(-2 * optical_depth))
        self._visible_below = np.concatenate([[0], np.cumsum(fine[:, 3] > 0)]).astype(np.int32)
        gradient_scale, gradient_opacity = _gradient_table(transfer, grid)
        self.kernel_input = Tables(
            single(-np.inf if fine[1, 3] > 0 else stored[np.argmax(fine[:, 3] > 0) - 1]),
            single(self._scale),
            single(self._offset),
            level_of,
            entries,
            gradient_scale,
            gradient_opacity,
            *detail,
        )

    def _optical_depth(self, opacity: NDArray[Any]) -> NDArray[np.float64]:
        """Of a nominal step, in base 2."""
        units = min(self.step / self._transfer.unit_distance, _MOST_UNITS)
        depth = -np.log2(np.maximum(1 - opacity, _LEAST_CLEAR)) * units
        return np.where(opacity < 1, depth, np.maximum(depth, _OPAQUE))

    def _look(self, stored: NDArray[Any]) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The optical depth of a nominal step, and the colour."""
        look = self._transfer(self._grid.physical(stored))
        if self._grid.empty is not None:
            look[np.abs(stored - self._grid.empty) <= 0.5 / self._scale, 3] = 0
        return self._optical_depth(look[:, 3]), look[:, :3]

    def _corners(self, start: float, end: float) -> NDArray[np.float64]:
        """The stored values from `start` to `end` between which the look changes evenly."""
        hole = [] if self._grid.empty is None else self._grid.empty + np.array([-0.5, 0.5]) / self._scale
        return np.unique(np.clip([start, end, *hole, *self._grid.stored(self._transfer.points[:, 0])], start, end))

    def _rounding(self, corners: NDArray[np.float64], levels: NDArray[Any], level_of: NDArray[np.uint16]) -> float:
        """How far the looks of `levels` are from the function's own, at and between its `corners`.

        To misplace a jump by one fine level is no error, and nor is the way that it rises.
        """
        gaps = np.diff(corners)
        wide = gaps * self._scale > _WIDEST_JUMP
        stored = np.append(corners, corners[:-1][wide, None] + np.outer(gaps[wide], _PLACES))
        true = self._look(stored)
        # Towards an opacity of 1 the optical depth soars, over too few values to matter.
        densest = min(true[0].max(), float(self._optical_depth(np.array(_NEARLY_OPAQUE))))
        around = np.clip(self._nearest_fine(stored) + np.array([[-1], [0], [1]]), 1, FINE_LEVELS - 1)
        rounded = _seen(self._optical_depth(levels[:, 3]), levels[:, :3], densest)[level_of[around]]
        seen = _seen(*true, densest)
        errors = seen - np.clip(seen, rounded.min(axis=0), rounded.max(axis=0))
        return float(np.sqrt(np.square(errors).max(axis=1).mean()))

    def _nearest_fine(self, stored: NDArray[Any]) -> NDArray[np.intp]:
        return (self._fine(stored) + 0.5).astype(np.intp)

    def lowest_reaching(self, density: NDArray[Any]) -> NDArray[np.float64]:
        """The stored values up to which the optical depth per mm, in base 2, stays under each `density`."""
        return self._below(np.searchsorted(self._densest, density))

    def _below(self, fine: Any) -> NDArray[np.float64]:
        return np.where(
            fine <= 1, -np.inf, np.where(fine < FINE_LEVELS, (fine - 1 - self._offset) / self._scale, np.inf)
        )

    def _fine(self, stored: NDArray[Any]) -> NDArray[Any]:
        return np.clip(stored * self._scale + self._offset, 1, FINE_LEVELS - 1)

    def visible(self, low: NDArray[Any], high: NDArray[Any]) -> NDArray[np.bool_]:
        """Whether stored values between `low` and `high` can change a picture."""
        first, last = (self._nearest_fine(ends.astype(np.float32)) for ends in (low, high))
        return self._visible_below[last + 1] > (0 if self.maximum else self._visible_below[first])


def _appearance(colour: NDArray[Any], opacity: NDArray[Any]) -> NDArray[np.float32]:
    """For each fine level, how much a voxel's look has changed on the way up to it. Black to white is 1."""
    change = np.abs(np.diff([*(colour.T * opacity), opacity], prepend=0, axis=1)).max(axis=0)
    return np.cumsum(change).astype(np.float32)


def _span(transfer: TransferFunction, grid: VoxelGrid, maximum: bool) -> tuple[float, float]:
    """The stored values that fine levels cover: the data's, less outliers far beyond the function's ends."""
    first, last = np.sort(grid.stored(transfer.points[[0, -1], 0]))
    # A step that leaves the function's range still spends part of its length inside it.
    margin = 0 if maximum else max(last - first, grid.bulk)
    start, end = np.clip([first - margin, last + margin], grid.low, grid.high)
    if grid.empty is not None and (transfer(grid.physical(grid.empty))[3] > 0 or start <= grid.empty + 1):
        start = min(start, grid.empty)
    return float(start), float(max(end, start + 1e-3 * max(abs(start), 1)))


def _seen(optical_depth: NDArray[Any], colour: NDArray[Any], densest: float) -> NDArray[np.float64]:
    """[value, 4]: a strength of up to 1, and the colour times that. Faint opacities add up, so they count for more."""
    strength = np.sqrt((1 - np.exp2(-np.minimum(optical_depth, densest))) / max(1 - 2**-densest, 1e-30))
    return strength[:, None] * np.column_stack([np.ones(len(colour)), colour])


def _choose_levels(optical_depth: NDArray[Any], colour: NDArray[Any], knots: NDArray[Any]) -> NDArray[np.intp]:
    """Fine levels, spaced so that neighbours look equally different."""
    visible = optical_depth[1:] > 0
    recolouring = np.abs(np.diff(colour[1:], axis=0)).max(axis=1) * visible[1:]
    edges = np.flatnonzero(np.diff(visible) | (recolouring > _JUMP)) + 1
    fixed = np.unique(np.concatenate([[1, FINE_LEVELS - 1], edges, edges + 1]))
    if len(knots) < LEVELS // 8:
        fixed = np.union1d(fixed, knots)
    fixed = fixed[:: -(-len(fixed) // (LEVELS * 3 // 4))]

    # Faint opacities add up along a ray, so they need finer steps than strong ones.
    opacity = np.cbrt(1 - np.exp2(-optical_depth[1:]))
    change = np.abs(np.diff(opacity)) * (1.5 / max(opacity.max(), 1e-9))
    change += recolouring
    # A jump needs its two ends, and levels on each side of it to time a ray's crossing.
    running = np.cumsum(np.pad(change, _NEARBY))
    nearby = (running[2 * _NEARBY :] - running[: -2 * _NEARBY]) / (2 * _NEARBY)
    change = nearby + np.minimum(change, max(change.sum(), 1e-9) / LEVELS)
    arc = np.concatenate([[0], np.cumsum(change + 0.3 * max(change.mean(), 1e-12))])
    spaced = np.searchsorted(arc, np.linspace(0, arc[-1], LEVELS - len(fixed), endpoint=False)) + 1
    return np.union1d(fixed, spaced)


def _preintegrated(
    optical_depth: NDArray[Any], colour: NDArray[Any], levels: NDArray[np.intp]
) -> tuple[NDArray[np.uint16], NDArray[np.int32]]:
    midpoints = (levels[:-1] + levels[1:]) // 2
    level_of = np.repeat(np.arange(len(levels)), np.diff([-1, *midpoints, FINE_LEVELS - 1])).astype(np.uint16)

    density = optical_depth[:, None] * np.column_stack([np.ones(FINE_LEVELS), colour])
    between = np.add.reduceat(density[:-1] + density[1:], levels[levels < FINE_LEVELS - 1], axis=0) / 2
    integrals = np.vstack([np.zeros(4), np.cumsum(between, axis=0)])

    steps = np.zeros((LEVELS, LEVELS, 5), np.float32)
    same = np.arange(len(levels))
    steps[same, same] = np.column_stack(
        [optical_depth[levels], absorption_centre(optical_depth[levels] * np.log(2)), colour[levels]]
    )
    positions = levels.astype(float)
    bands = [(start, min(start + 32, len(levels))) for start in range(0, len(levels), 32)]
    in_parallel(lambda fronts: preintegrate(positions, integrals, steps, fronts), bands)
    return level_of, pack_entries(steps[..., 0], steps[..., 1], steps[..., 2:])


def pack_entries(amount: NDArray[Any], centre: Any, colour: NDArray[Any]) -> NDArray[np.int32]:
    first = amount.astype(np.float32).view(np.int32) & -256 | np.rint(centre * 255).astype(np.int32) & 255
    channels = np.rint(np.clip(colour, 0, 1) * (2**COLOUR_BITS - 1)).astype(np.int32)
    second = channels[..., 0] | channels[..., 1] << COLOUR_BITS | channels[..., 2] << 2 * COLOUR_BITS
    return np.stack([first, second], axis=-1).ravel()


def _gradient_table(transfer: TransferFunction, grid: VoxelGrid) -> tuple[float, NDArray[np.float32]]:
    if transfer.gradient_opacity is None:
        return single(0), np.ones(2, np.float32)
    magnitudes, factors = transfer.gradient_opacity.T
    top = magnitudes[-1] if magnitudes[-1] > 0 else 1.0
    table = np.interp(np.arange(GRADIENT_LEVELS) * top / (GRADIENT_LEVELS - 2), magnitudes, factors)
    return single(abs(grid.scale) * (GRADIENT_LEVELS - 2) / top), table.astype(np.float32)
