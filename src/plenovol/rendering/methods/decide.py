"""From estimates and costs to the next action. Everything here is a pure function."""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from plenovol.kernels.inputs import RAY_COUNTS
from plenovol.rendering.backends.costs import Work, seconds
from plenovol.rendering.methods.estimate import Estimate
from plenovol.rendering.methods.forecast import likely_error, work_of
from plenovol.rendering.methods.pilot import Pilot
from plenovol.rendering.methods.plans import DIRECT, Outline, Plan, Slabbing

# With 8 views a side, 0.875 moves slabs by whole quarters of a pixel from view to view, which needs the fewest filters.
_SPACINGS = tuple(0.875 * 2 ** (third / 3) for third in range(3, -9, -1))
_SPECK_SPACING = 0.9  # at most, where there are specks: they must stay in their pixels
_NEARLY_FREE = 1.04  # thinner slabs are taken while they cost no more than this
_REDUCTIONS = 1, 2, 4
_AIM = 0.8  # of the allowed error, for a first plan: forecasts are rough, and a second attempt is costly
_AIM_BESIDE_DIRECT = 0.92  # the same, where the allowed error is `direct`'s, and so is forecast from the same detail
_REPAIR_AIMS = 0.75, 0.55, 0.35, 0.15  # of a tile's present error
_SAFETY = 1.0  # standard errors by which an estimate must be within the quality
_SAFETY_BESIDE_DIRECT = 0.5
_LEAST_ENLARGED = 1.2  # reduced pixels across a voxel or a speck


class Goal(NamedTuple):
    error: float  # the mean square error allowed, in grey levels
    or_direct: bool  # being as close to true pixels as `direct` is will do too

    @classmethod
    def of_psnr(cls, decibels: float, or_direct: bool) -> "Goal":
        return cls(255**2 / 10 ** (decibels / 10), or_direct)


class Situation(NamedTuple):
    """What is known before anything is drawn."""

    outline: Outline
    pilot: Pilot
    costs: Work
    goal: Goal


class Option(NamedTuple):
    plan: Plan
    error: float  # forecast
    seconds: float  # for every tile


class Action(NamedTuple):
    option: Option
    tiles: tuple[int, ...]


def cast_option(situation: Situation, plan: Plan) -> Option:
    """For a plan with no slabs, which always serves."""
    return _forecast(situation, plan, None)


def option_for(situation: Situation, plan: Plan) -> Option | None:
    """None if the plan's slabs cannot serve."""
    slabbing = situation.outline.slabbing(plan) if plan.keys else None
    return None if plan.keys and slabbing is None else _forecast(situation, plan, slabbing)


def _forecast(situation: Situation, plan: Plan, slabbing: Slabbing | None) -> Option:
    outline, pilot, costs, _ = situation
    work = work_of(outline, pilot, plan, slabbing)
    return Option(plan, likely_error(outline, pilot, plan, slabbing), seconds(work, costs))


def cheapest(situation: Situation, error: float, *, whole: bool = True) -> Option | None:
    """The quickest plan whose forecast is within `error`. Only a `whole` light field can be drawn smaller."""
    outline, pilot, _, _ = situation
    # Enlarging would spread too thin whatever is about as small as a reduced pixel.
    finest = min(outline.pixels_per_voxel, pilot.narrowest_speck) / _LEAST_ENLARGED if whole else 1
    reductions = [factor for factor in _REDUCTIONS if factor <= max(finest, 1)]
    best = None
    # More rays and more key views only cost more, so each loop ends at the first plan that cannot beat the best.
    for reduction, converged in product(reversed(reductions), (False, True)):
        for rays in (count for count in RAY_COUNTS if count >= pilot.least_rays):
            plans = (Plan(rays, converged, keys, _SPACINGS[0], reduction) for keys in outline.fans)
            contenders = 0
            for plan in plans:
                if best and (widest := option_for(situation, plan)) and widest.seconds >= best.seconds:
                    break
                best, contenders = _quicker(best, _widest_within(situation, plan, error)), contenders + 1
            if not contenders:
                break
    # Ray casting has no remedy for specks but more rays in every pixel.
    least_rays = pilot.speck_rays
    for converged in (False, True):
        for rays in (count for count in RAY_COUNTS if count >= least_rays):
            option = cast_option(situation, Plan(rays, converged))
            if option.error <= error:
                best = _quicker(best, option)
            if best and option.seconds >= best.seconds:
                break
    return best and _thinned(situation, best)


def _quicker(best: Option | None, other: Option | None) -> Option | None:
    return other if best is None or (other and other.seconds < best.seconds) else best


def _thinned(situation: Situation, option: Option) -> Option:
    """A small subject adds little error however it is misplaced, but then it is also cheap to place well."""
    most_seconds = _NEARLY_FREE * option.seconds
    for spacing in (spacing for spacing in _SPACINGS if spacing < option.plan.spacing):
        thinner = option_for(situation, option.plan._replace(spacing=spacing))
        if thinner is None or thinner.seconds > most_seconds:
            break
        option = thinner
    return option


def _widest_within(situation: Situation, plan: Plan, error: float) -> Option | None:
    """The plan with its slabs as far apart as `error` allows."""
    too_wide = sum(spacing > _SPECK_SPACING for spacing in _SPACINGS) if situation.pilot.speck_rays > 1 else 0
    best, low, high = None, too_wide, len(_SPACINGS)
    while low < high:
        middle = (low + high) // 2 if best else high - 1
        option = option_for(situation, plan._replace(spacing=_SPACINGS[middle]))
        if option and option.error <= error:
            best, high = option, middle
        elif option is None and best is None:  # slabs so thin cannot serve, but thicker ones may
            high = middle
        else:
            low = middle + 1
    return best


def first_action(situation: Situation) -> Action | None:
    """None if nothing short of true pixels is likely to meet the goal."""
    goal, direct = situation.goal, cast_option(situation, DIRECT)
    error = max(_AIM * goal.error, _AIM_BESIDE_DIRECT * direct.error * goal.or_direct)
    best = _quicker(cheapest(situation, error), direct if goal.or_direct and situation.pilot.speck_rays == 1 else None)
    return best and Action(best, tuple(range(len(situation.outline.tiles))))


def allowed_error(goal: Goal, estimate: Estimate) -> float:
    """What the estimate must be within, for the light field itself to be likely within the goal."""
    beside_direct = estimate.direct_error - _SAFETY_BESIDE_DIRECT * estimate.gap_noise
    return max(goal.error - _SAFETY * estimate.noise, beside_direct * goal.or_direct)


def in_doubt(goal: Goal, estimate: Estimate) -> bool:
    """Whether more probes might well overturn the verdict."""
    against_direct = goal.or_direct and estimate.direct_error > goal.error
    return abs(estimate.error - allowed_error(goal, estimate)) < (
        estimate.gap_noise if against_direct else estimate.noise
    )


def next_action(
    situation: Situation, estimate: Estimate, drawn: Sequence[Option], tile_errors: Sequence[float]
) -> Action | None:
    """The quickest way to redraw the worst tiles so that the goal is met; None if nothing is likely to.

    `drawn` is how each tile was drawn, and `tile_errors` what each adds to the estimate.
    """
    excess = estimate.error - allowed_error(situation.goal, estimate) + estimate.noise
    worst_first = sorted(range(len(drawn)), key=lambda tile: -tile_errors[tile])
    best, best_seconds = None, math.inf
    for aim in _REPAIR_AIMS:
        if (option := cheapest(situation, aim * drawn[worst_first[0]].error, whole=False)) is None:
            break
        tiles, gain, share = [], 0.0, 0.0
        for tile in worst_first:
            if gain < excess and option.error < drawn[tile].error:
                tiles.append(tile)
                gain += tile_errors[tile] * (1 - option.error / drawn[tile].error)
                # A tile with more of the error has more of the work.
                share += (tile_errors[tile] / estimate.error + 1 / len(drawn)) / 2
        if gain >= excess and share * option.seconds < best_seconds:
            best, best_seconds = Action(option, tuple(tiles)), share * option.seconds
    return best
