"""`auto`: slabs, checked against true rays and refined until they meet a quality."""

import math

import numpy as np

from plenovol.methods.check import PROBES, Probes, squares_in
from plenovol.methods.layers import Canvas
from plenovol.methods.mend import IDLE_WORK, Floats, Refiner, error_parts

_SAFETY = 1.3  # standard errors by which the estimate must clear the quality
_CLEAR_MISS = 2.0  # dB short, which needs no more probes to be sure of
_WORTHWHILE = 0.5  # slabs are tried if they cost under this share of ray casting every view
_RISKY = 0.08  # above this share, a few tiles are tried before the rest
_SHARP = 1.3  # pixels per voxel under which they are too, since one sample a pixel may not do
_TRIED = 6  # one tile in this many
_HOPELESS = 3  # times the budget, in those tiles, at which the rest start denser
_MOST_PROBED = 0.05  # the share of all rays that one judge may cast
_SMOOTH, _SMALLEST = 2.2, 400  # pixels per voxel, and per side, that a reduced first drawing keeps


def _worst_view_allowance(rows: int) -> float:
    """Decibels that the outermost views may fall below the quality. A display shows them least."""
    return 2.0 if rows > 1 else 5.0


def draw_to_quality(canvas: Canvas, quality: float) -> float:
    """Returns the estimated PSNR."""
    shot, watch = canvas.shot, canvas.watch
    budgets = 255**2 / 10 ** ((quality - np.array([0, _worst_view_allowance(shot.rig.shape[0])])) / 10)
    if not _draw_first(canvas, quality, budgets[0]):
        canvas.cast(canvas.tiles)
        return math.inf
    with watch("check"):
        judge = Probes(canvas.backend, shot, canvas.tiles)

    refiner, fresh = None, True
    while True:
        with watch("check"):
            if fresh and judge.psnr(canvas.views) > quality - _CLEAR_MISS:
                judge = judge.confident(canvas.views, _MOST_PROBED)
            allowed = budgets / (1 + _SAFETY * judge.noise(canvas.views))
            blur, drift = (part * judge.shares[:, None] / allowed for part in error_parts(canvas, judge))
            if ((blur + drift).sum(axis=0) <= 1).all():
                if fresh:
                    return judge.psnr(canvas.views)
                # Probes that steered a refinement flatter its result.
                judge, fresh = judge.afresh(), True
                continue
            refiner = refiner or Refiner(canvas, judge, (blur + drift).max(axis=1))
        if not refiner.refine(blur, drift):
            return judge.psnr(canvas.views)
        fresh = False


def _draw_first(canvas: Canvas, quality: float, budget: float) -> bool:
    """Draw every tile cheaply; False if ray casting everything is the way."""
    shot, first = canvas.shot, canvas.planner.plan(0, 1)
    if first is None:
        return False
    stake = first.cost / math.prod(shot.rig.shape) + 2 * PROBES / squares_in(shot)
    if stake > _WORTHWHILE:
        return False

    # A magnified volume has little detail for the pixels to show, unless much is asked of them.
    magnified = canvas.planner.pixels_per_voxel / _SMOOTH * min(10 ** ((42 - quality) / 20), 1)
    if (factor := int(min(magnified, min(shot.rig.camera.size) / _SMALLEST))) > 1:
        canvas.draw_reduced(factor)
    elif stake > _RISKY or canvas.planner.pixels_per_voxel < _SHARP:
        trial = canvas.middle_first()[::_TRIED]
        canvas.draw(dict.fromkeys(trial, first))
        with canvas.watch("check"):
            probes = Probes(canvas.backend, shot, [canvas.tiles[tile] for tile in trial], PROBES // _TRIED)
            errors, work = probes.errors(canvas.views), probes.work + IDLE_WORK
        if stake + _share_to_cast(errors, work, budget) > 1:
            return False
        denser = canvas.planner.plan(1, 2)
        if errors.mean() > _HOPELESS * budget and denser and denser.cost < 2 * _RISKY * math.prod(shot.rig.shape):
            first = denser
    if rest := [tile for tile in canvas.middle_first() if tile not in canvas.plans]:
        canvas.draw(dict.fromkeys(rest, first))
    return True


def _share_to_cast(errors: Floats, work: Floats, budget: float) -> float:
    """The share of `direct`'s work that would mend what these probes found, casting the worst parts first."""
    best_first = np.argsort(errors / work)
    kept = best_first[np.cumsum(errors[best_first]) <= budget * len(errors)]
    # Cells are coarser than probes, so they take in some pixels that were good enough.
    return 1.25 * float(1 - work[kept].sum() / work.sum())
