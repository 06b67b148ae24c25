"""How `auto` begins: with which slabs, or with none if ray casting everything would be as quick.

Costs are shares of the time that `direct` takes.
"""

import math

import numpy as np

from plenovol.rendering.backends.prepare import RaySetup
from plenovol.rendering.methods.check import PROBES, Probes, squares_in
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.mend import Floats
from plenovol.rendering.methods.plans import Plan

_WORTHWHILE = 0.5  # slabs are tried if a first drawing costs less than this
_RISKY = 0.08  # above this cost, a few tiles are tried before the rest
_NEGLIGIBLE = 0.006  # the share of all rays that may be probed in vain
_ROUGH = 1.8  # times the budget, in likely blur, above which slabs start denser
_LUCK = 8  # times better than the likely blur that denser slabs can prove
_LITTLE_MORE = 1.35  # times a plan's cost
_TRIED = 6  # one tile in this many
_FUTILE = 0.8  # a forecast, with all its mending, that leaves too little to gain
_SMOOTH, _SMALLEST = 2.2, 400  # pixels per voxel, and per side, that a reduced first drawing keeps
# Fitted to timings, in steps of a square of rays: filling it from slabs, and placing and scoring it as a probe.
_FILLING_WORK, _PROBE_WORK = 1.2, 40
_MENDING_PROBES, _MOST_MENDING_PROBED = 20 * PROBES, 0.1  # for each halving of the error


def draw_first(canvas: Canvas, quality: float, budget: float) -> Probes | None:
    """Draw every tile, and return probes to judge them by; None if ray casting everything is the way.

    `budget` is the mean square error that `quality` allows.
    """
    setup, plan = canvas.setup, canvas.planner.plan(0, 1)
    if plan is None or _stake(setup, plan) > _WORTHWHILE:
        return None
    # The judge's rays also tell what the picture is like. Where they would be dear to waste, a few go ahead.
    cheap = PROBES / squares_in(setup) < _NEGLIGIBLE
    with canvas.watch("check"):
        pilot = Probes(canvas.backend, setup, canvas.tiles, PROBES if cheap else _few_probes(setup))
        work, misses = pilot.work.mean(), pilot.likely_blur / budget
    rough, affordable = misses.mean() > _ROUGH, _WORTHWHILE - _probing(setup, min(misses.mean(), 2), work)
    if rough and (denser := _denser(canvas)) and _stake(setup, denser, work) < affordable:
        plan = denser
    # Giving up wrongly costs far more than trying in vain, so before a trial only the least costs count.
    stake = _stake(setup, plan, work)
    if stake > affordable or stake + _casting(misses / _LUCK, pilot.work) > _FUTILE:
        return None

    # A magnified volume has little detail for the pixels to show, unless much is asked of them.
    magnified = canvas.planner.pixels_per_voxel / _SMOOTH * min(10 ** ((42 - quality) / 20), 1)
    if (factor := int(min(magnified, min(setup.rig.camera.size) / _SMALLEST))) > 1 and not rough:
        canvas.draw_reduced(factor)
    elif stake > _RISKY:
        trial = _try_some_tiles(canvas, plan)
        misses = trial.errors / budget
        if stake + _probing(setup, misses.mean(), work) + _casting(misses, trial.work) > _FUTILE:
            return None
    if rest := [tile for tile in canvas.middle_first() if tile not in canvas.plans]:
        canvas.draw(dict.fromkeys(rest, plan))
    with canvas.watch("check"):
        return pilot if cheap else Probes(canvas.backend, setup, canvas.tiles)


def _few_probes(setup: RaySetup) -> int:
    return min(PROBES // _TRIED, math.ceil(_NEGLIGIBLE * squares_in(setup)))


def _denser(canvas: Canvas) -> Plan | None:
    """Two samples a pixel, in thinner slabs too if those add little."""
    thick, thin = canvas.planner.plan(0, 2), canvas.planner.plan(1, 2)
    return thin if thick and thin and thin.cost < _LITTLE_MORE * thick.cost else thick


def _try_some_tiles(canvas: Canvas, plan: Plan) -> Probes:
    trial = canvas.middle_first()[::_TRIED]
    canvas.draw(dict.fromkeys(trial, plan))
    with canvas.watch("check"):
        tiles = [canvas.tiles[tile] for tile in trial]
        return Probes(canvas.backend, canvas.setup, tiles, _few_probes(canvas.setup)).score(canvas.views)


def _stake(setup: RaySetup, plan: Plan, work: float = math.inf) -> float:
    """The cost of drawing every tile and checking it once, if a square of rays takes `work` steps."""
    checking = 2 * PROBES / squares_in(setup)
    return plan.cost / math.prod(setup.rig.shape) + checking + (_FILLING_WORK + checking * _PROBE_WORK / 2) / work


def _probing(setup: RaySetup, miss: float, work: float) -> float:
    """The cost of the checks while mending an error of `miss` budgets: each halving takes some rounds."""
    probed = min(_MENDING_PROBES / squares_in(setup), _MOST_MENDING_PROBED)
    return probed * (1 + _PROBE_WORK / work) * math.log2(np.clip(miss, 1, 8))


def _casting(misses: Floats, work: Floats) -> float:
    """The cost of mending by rays alone, the worst parts first, where probes have these errors, in budgets."""
    best_first = np.argsort(misses / work)
    kept = best_first[np.cumsum(misses[best_first]) <= len(misses)]
    # A cell is several probes wide, and the further off the whole is, the surer each kept cell must be.
    return 1 - float(work[kept].sum() / work.sum()) ** (1 + math.log2(max(misses.mean(), 1)))
