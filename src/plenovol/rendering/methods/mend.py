"""Where a light field falls short, and the cheapest way to mend it.

A tile can be drawn again with a finer plan, and any small cell of it can be ray cast. Errors here are shares
of two budgets: one for the mean view and one for the worst.
"""

import math
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.rendering.backends.slabs import split
from plenovol.rendering.methods.check import PROBES, Probes, squares_in
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.plans import Plan

Floats = NDArray[Any]

_LEVELS = tuple(product(range(4), (1, 2, 3, 4)))  # angular fineness and density
_AIM = 0.96  # each round of refinement aims this much further below the budget, so that few are needed
_REDRAWS = 2  # rounds that may change plans; their gain is a guess, while that of ray casting is sure
_CELLS = 1200  # at most, about
_SURVEYED, _SURVEY_SEED = 0.015, 1 << 20  # the most of all rays that a survey starts from; not a judge's seed
_PRIOR = 2  # the probes' worth that a cell's estimates borrow from its tile


def error_parts(canvas: Canvas, probes: Probes) -> tuple[Floats, Floats]:
    """Each tile's mean square error in the [mean, worst] view, in two parts.

    Blur, from resampling the slabs, is alike in all views. Drift, from the slabs' thickness and from
    lighting, grows with the square of the distance from the key view. A straight-line fit parts them.
    """
    tables = {plan: _slides(canvas, plan) for plan in set(canvas.plans.values())}
    by_tile = np.array([tables[canvas.plans[tile]] for tile in range(len(canvas.tiles))])
    remoteness, axes = by_tile[probes.tile, probes.row, probes.column].T

    errors = probes.errors
    mean, typical = probes.tile_means(errors), probes.tile_means(remoteness)
    # A view in the key's own row or column is resampled along one axis only: that is not drift.
    levelled = errors / np.maximum(axes, 1) * axes.mean()
    deviation = (remoteness - typical[probes.tile]) * (axes > 0)
    evidence = (levelled - probes.tile_means(levelled)[probes.tile]) * deviation
    # One slope for all tiles, relative to their means, and only as much of it as stands above the noise.
    rise = max(evidence.sum() - np.linalg.norm(evidence), 0) / max(mean[probes.tile] @ deviation**2, 1e-30)
    slope = mean * np.clip(rise, 0.2, 1 / np.maximum(typical, 1e-9))
    return np.outer(mean - slope * typical, [1, 1]), np.column_stack([slope * typical, slope])


def _slides(canvas: Canvas, plan: Plan) -> Floats:
    """[row, column, 2]: a view's squared distance from its key, up to 1, and the axes along which they differ."""
    rig = canvas.setup.rig
    slides = np.zeros((*rig.shape, 2))
    for stack in canvas.stacks[plan]:
        across, down = np.take(rig.right, stack.columns) - stack.eye[0], np.take(rig.down, stack.rows) - stack.eye[1]
        slides[np.ix_(stack.rows, stack.columns)] = np.dstack(
            [np.add.outer(down**2, across**2), np.add.outer(1 * (down != 0), across != 0)]
        )
    slides[..., 0] /= max(slides[..., 0].max(), 1e-300)
    return slides


class Refiner:
    """Finds the worst cells with probes of its own, so that the judge's estimate is not flattered by the choice."""

    def __init__(self, canvas: Canvas, judge: Probes, tile_errors: Floats) -> None:
        self._canvas, self._rounds = canvas, 0
        side = 16 * math.ceil(math.sqrt(math.prod(canvas.setup.rig.camera.size) / _CELLS) / 16)
        cells = [(number, cell) for number, tile in enumerate(canvas.tiles) for cell in split(tile, side, side)]
        self._tile, self._cells = np.array([number for number, _ in cells]), [cell for _, cell in cells]
        self._cast = np.full(len(cells), False)
        # A near miss is mended by finer slabs, which need little survey.
        count = int(
            min(len(judge.tile), 4 * PROBES, _SURVEYED * squares_in(canvas.setup))
            * np.clip(tile_errors.sum() - 1.2, 0.1, 2.5)
        )
        attention = np.sqrt(tile_errors / judge.shares)[self._tile]
        self._survey = Probes(canvas.backend, canvas.setup, self._cells, count, _SURVEY_SEED, attention)
        self._work = self._per_cell(self._survey.work, judge.tile_means(judge.work))
        self._options = [plan for level in _LEVELS if (plan := canvas.planner.plan(*level))]
        self._options += set(canvas.plans.values()) - set(self._options)

    def _per_cell(self, values: Floats, tile_means: Floats) -> Floats:
        """Each cell's total of something that the survey samples."""
        survey = self._survey
        return (survey.tile_sums(values) + _PRIOR * tile_means[self._tile]) / (survey.counts + _PRIOR) * survey.shares

    def _by_tile(self, values: Floats) -> Floats:
        return np.add.reduceat(values, np.flatnonzero(np.diff(self._tile, prepend=-1)))

    def refine(self, blur: Floats, drift: Floats) -> bool:
        """Take the cheapest step that should meet both budgets. False once every cell is ray cast."""
        canvas = self._canvas
        self._rounds += 1
        with canvas.watch("check"):
            costs, errors = self._predict(blur, drift)
            picks, cast = self._choose(costs, errors, self._error_shares())
        order = np.argsort(-costs[np.arange(len(picks)), picks], kind="stable").tolist()
        if plans := {t: self._options[picks[t]] for t in order if self._options[picks[t]] != canvas.plans[t]}:
            canvas.draw(plans)
            return True
        if not cast.any():
            cast = ~self._cast
        self._cast |= cast
        canvas.cast([self._cells[cell] for cell in np.flatnonzero(cast)], canvas.planner.faint)
        return bool(cast.any())

    def _error_shares(self) -> Floats:
        """How each tile's error divides among its cells."""
        errors = self._survey.score(self._canvas.views).errors
        typical = self._by_tile(self._survey.tile_sums(errors)) / np.maximum(self._by_tile(self._survey.counts), 1)
        shares = self._per_cell(errors, typical + 1e-6) * ~self._cast
        return shares / np.maximum(self._by_tile(shares), 1e-300)[self._tile]

    def _predict(self, blur: Floats, drift: Floats) -> tuple[Floats, Floats]:
        """The cost [tile, option] of each plan, and the errors [tile, option, 2] that it would leave."""
        now = [self._canvas.plans[tile] for tile in range(len(blur))]
        finer = np.array([[_steps(drawn, plan) for plan in self._options] for drawn in now])
        angular, density = finer[..., :1], finer[..., 1:]
        errors = blur[:, None] / density**1.25 + drift[:, None] / 3.5**angular
        costs = np.outer(self._by_tile(self._work), [plan.cost for plan in self._options])
        # Tiles only get finer, and are never drawn over their ray-cast cells, so refinement ends.
        costs[(finer < (0, 1)).any(axis=-1) | (self._by_tile(self._cast * 1.0) > 0)[:, None]] = np.inf
        if self._rounds > _REDRAWS:
            costs[:] = np.inf
        costs[(finer == (0, 1)).all(axis=-1)] = 0
        return costs, errors

    def _choose(self, costs: Floats, errors: Floats, shares: Floats) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """A plan for each tile and the cells to ray cast, at the lowest price of error that meets the aim."""
        tiles, cells = np.arange(len(costs)), np.arange(len(shares))
        cell_errors = errors[self._tile] * shares[:, None, None]
        # Whichever budget is further exceeded sets the price.
        excess = errors[tiles, costs.argmin(axis=1)].sum(axis=0)
        priced = cell_errors @ (excess / excess.max()) ** 4
        casting = self._work * math.prod(self._canvas.setup.rig.shape)

        def choice(log_price: float) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
            charges = 2**log_price * priced
            picks = (costs + self._by_tile(np.minimum(charges, casting[:, None]))).argmin(axis=1)
            return picks, charges[cells, picks[self._tile]] > casting

        low, high = -20.0, 60.0
        for _ in range(14):
            picks, cast = choice(middle := (low + high) / 2)
            met = (cell_errors[cells, picks[self._tile]][~cast].sum(axis=0) <= _AIM**self._rounds).all()
            low, high = (low, middle) if met else (middle, high)
        return choice(high)


def _steps(drawn: Plan, plan: Plan) -> tuple[int, float]:
    return plan.angular - drawn.angular, plan.density / drawn.density
