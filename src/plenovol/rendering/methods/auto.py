"""`auto`: draw by the quickest plan that should meet the goal, measure the error, and redraw what falls short.

Its decisions are logged at the level DEBUG.
"""

import logging

from plenovol.kernels.inputs import RAY_COUNTS
from plenovol.rendering.methods.decide import (
    Action,
    Goal,
    Option,
    Situation,
    allowed_error,
    cast_option,
    first_action,
    in_doubt,
    last_resort,
    needs_audit,
    next_action,
    option_for,
)
from plenovol.rendering.methods.estimate import Estimate, Probes
from plenovol.rendering.methods.layers import Canvas
from plenovol.rendering.methods.pilot import cast_pilot
from plenovol.rendering.methods.plans import DIRECT, March, Plan
from plenovol.rendering.methods.reference import draw_true

_MOST_ROUNDS = 4
_ENOUGH_PROBES = 3000  # if so many leave a doubt, redrawing a tile is quicker than settling it

_log = logging.getLogger(__name__)


def draw_to_goal(canvas: Canvas, probes: Probes, goal: Goal, *, repair: bool) -> Estimate | None:
    """Returns the last estimate, or None if the views are true pixels. Without `repair`, the first plan stands."""
    with canvas.watch("plan"):
        situation = Situation(canvas.outline, cast_pilot(canvas), canvas.backend.costs, goal)
        action = first_action(situation)
    _log.debug("%s", situation.pilot)
    drawn: dict[int, Option] = {}
    for _ in range(_MOST_ROUNDS):
        if action is None:
            break
        if not drawn:
            probes.expect(action.option.error, cast_option(situation, DIRECT).error)
        _carry_out(canvas, action)
        drawn |= dict.fromkeys(action.tiles, action.option)
        is_final = not repair or _as_good_as_direct(goal, drawn)
        with canvas.watch("check"):
            estimate = probes.estimate() if is_final else _settled_estimate(probes, goal)
        _log.debug("%d probes: %s, where %.3g is allowed", probes.count, estimate, allowed_error(goal, estimate))
        if is_final or estimate.error <= allowed_error(goal, estimate):
            return estimate
        with canvas.watch("plan"):
            if situation.march_errors is None:
                situation = situation._replace(march_errors=_march_errors(probes))
                drawn = {tile: option_for(situation, option.plan) or option for tile, option in drawn.items()}
            tile_errors = canvas.outline.tile_sums(*probes.contributions())
            action = next_action(situation, estimate, [drawn[tile] for tile in sorted(drawn)], tile_errors)
        probes.forget()
    if goal.or_direct or not repair:
        option = last_resort(situation) if goal.or_direct else cast_option(situation, Plan(RAY_COUNTS[-1]))
        _carry_out(canvas, Action(option, situation.pilot.tiles_by_work))
        with canvas.watch("check"):
            return probes.estimate()
    _log.debug("cast true pixels")
    with canvas.watch("rays"):
        draw_true(canvas.backend, canvas.prepared, canvas.rig, canvas.views)
    return None


def _settled_estimate(probes: Probes, goal: Goal) -> Estimate:
    """An estimate that is refined only as far as it takes to tell whether the goal is met."""
    estimate = probes.estimate()
    if needs_audit(goal, estimate) and probes.audit():
        estimate = probes.estimate()
    estimate = _out_of_doubt(probes, goal, estimate)
    if goal.or_direct and estimate.error > allowed_error(goal, estimate):
        probes.cast_direct()
        estimate = _out_of_doubt(probes, goal, probes.estimate())
    return estimate


def _out_of_doubt(probes: Probes, goal: Goal, estimate: Estimate) -> Estimate:
    while in_doubt(goal, estimate) and probes.count < _ENOUGH_PROBES and probes.add(probes.count):
        estimate = probes.estimate()
    return estimate


def _march_errors(probes: Probes) -> dict[March, float]:
    quick, converged = probes.march_error(March.QUICK.value), probes.march_error(March.CONVERGED.value)
    _log.debug("a quick march errs by %.3g, and a converged one by %.3g", quick, converged)
    return {March.QUICK: quick, March.CONVERGED: converged, March.FINE: converged * March.FINE.share_of_error}


def _as_good_as_direct(goal: Goal, drawn: dict[int, Option]) -> bool:
    return goal.or_direct and all(option.plan.is_as_good_as_direct for option in drawn.values())


def _carry_out(canvas: Canvas, action: Action) -> None:
    (plan, error, seconds), tiles = action.option, canvas.outline.tiles
    _log.debug(
        "%d of %d tiles: %s; forecast error %.3g, in %.3g s", len(action.tiles), len(tiles), plan, error, seconds
    )
    canvas.draw(plan, [tiles[tile] for tile in action.tiles])
