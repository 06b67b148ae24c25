"""From estimates and costs to the next action. Everything here is a pure function."""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import NamedTuple

from plenovol.kernels.inputs import RAY_COUNTS
from plenovol.rendering.backends.costs import Work, seconds
from plenovol.rendering.methods.estimate import Estimate
from plenovol.rendering.methods.forecast import likely_error, likely_march_error, work_of
from plenovol.rendering.methods.pilot import Pilot
from plenovol.rendering.methods.plans import DIRECT, March, Outline, Plan, Slabbing

# With 8 views a side, 0.875 moves slabs by whole quarters of a pixel from view to view, which needs the fewest filters.
_SPACINGS = tuple(0.875 * 2 ** (third / 3) for third in range(4, -9, -1))
_LEAST_SPECK_SPACING = 1.0  # slabs are no further apart than this or the narrowest speck, which must keep its place
_SMALL_SUBJECT, _NEARLY_FREE = 0.25, 1.04  # with less cover, thinner slabs are taken while they cost no more than this
_ONLY_SPECKS, _MANY_VIEWS = 0.05, 16  # a cover, and enough views for larger slabs to be quicker than casting
_FINE_ERROR = 2.5  # 44 dB: for a looser goal, the errors of a converged march never matter most
_CAST_RAYS = *RAY_COUNTS, 25, 36, 64, 100  # so many serve pixels that each cover many voxels
_RAY_CHOICES = 3  # for slabs: beyond them, drawing the views larger does more good
_SCALES = 1 / 4, 1 / 2, 1, 2, 3, 4
_FIRST_AIMS = 1.0, 0.65  # of the allowed error
# The standard deviation of the logarithm of an error over its forecast; and of the same against `direct`'s.
_FORECAST_SPREAD, _SPREAD_BESIDE_DIRECT = 0.4, 0.3
_MARGIN_BESIDE_DIRECT = 0.85  # of its error, that it takes for probes to show that a picture is closer
_REPAIR_COST = 1.3  # of the first plan's, if it falls short
_REPAIR_AIMS = 0.85, 0.7, 0.5, 0.3, 0.15, 0.05  # of a tile's present error
_SAFETY = 1.0  # standard errors by which an estimate must be within the quality
_SAFETY_BESIDE_DIRECT = 0.8
_DOUBT = 2.0  # standard errors
_AUDITED_SHARE = 0.65  # of the allowed error: what probes share with the views hides no more than the rest
_SMOOTH_SHARE = 0.3  # of the error, that jagged edges would cause in a smooth picture
_NOISE_SPECKS = 16  # for each packet: with more specks than pixels, none stands out from the rest
_LEAST_ENLARGED = 1.2  # reduced pixels across a voxel or a speck


class Goal(NamedTuple):
    error: float  # the mean square error allowed, in grey levels
    or_direct: bool  # being as close to true pixels as `direct` is will do too

    @classmethod
    def of_psnr(cls, decibels: float, or_direct: bool) -> "Goal":
        return cls(255**2 / 10 ** (decibels / 10), or_direct)


class Situation(NamedTuple):
    """What is known of a job."""

    outline: Outline
    pilot: Pilot
    costs: Work
    goal: Goal
    march_errors: Mapping[March, float] | None = None  # measured after a plan fell short, to replace their forecasts

    @property
    def cast_rays(self) -> int:
        """The rays a pixel that ray casting needs: it has no remedy for specks but more rays in every pixel."""
        is_noise = self.pilot.specks > _NOISE_SPECKS and not self.outline.maximum
        return self.pilot.least_rays if is_noise else self.pilot.speck_rays


class Option(NamedTuple):
    plan: Plan
    error: float  # forecast
    seconds: float  # for every tile


class Action(NamedTuple):
    option: Option
    tiles: tuple[int, ...]  # in the order in which to start them


def cast_option(situation: Situation, plan: Plan) -> Option:
    """For a plan with no slabs, which always serves."""
    return _forecast(situation, plan, None)


def option_for(situation: Situation, plan: Plan) -> Option | None:
    """None if the plan's slabs cannot serve."""
    slabbing = situation.outline.slabbing(plan) if plan.keys else None
    return None if plan.keys and slabbing is None else _forecast(situation, plan, slabbing)


def _forecast(situation: Situation, plan: Plan, slabbing: Slabbing | None) -> Option:
    work = work_of(situation.outline, situation.pilot, plan, slabbing)
    return Option(plan, _error(situation, plan, slabbing), seconds(work, situation.costs))


def _error(situation: Situation, plan: Plan, slabbing: Slabbing | None) -> float:
    outline, pilot, _, _, measured = situation
    error = likely_error(outline, pilot, plan, slabbing)
    return error + measured[plan.march] - likely_march_error(outline, pilot, plan.march) if measured else error


def cheapest(situation: Situation, error: float, *, whole: bool = True) -> Option | None:
    """The quickest plan whose forecast is within `error`. Only a `whole` light field can be drawn smaller."""
    outline, pilot, _, goal, measured = situation
    # Enlarging would spread too thin whatever is about as small as a reduced pixel.
    finest = min(outline.pixels_per_voxel, pilot.narrowest_speck) / _LEAST_ENLARGED if whole else 1
    marches = [march for march in March if march is not March.FINE or goal.error < _FINE_ERROR or measured]
    least_scale, best = min(1 / finest, 1), None
    # A shift by a fraction of a pixel spreads a speck over four. Where specks are all there is, keep them sharp.
    if pilot.speck_rays > 1 and pilot.cover < _ONLY_SPECKS and outline.views >= _MANY_VIEWS:
        least_scale = min(2, outline.most_scale // 1)
    for march in marches:
        for scale in (scale for scale in _SCALES if least_scale <= scale <= outline.most_scale):
            if best and _is_dearer(situation, Plan(1, march, next(iter(outline.fans)), _SPACINGS[0], scale), best):
                break
            best = _cheapest_slabs(situation, Plan(march=march, scale=scale), error, best)
    for march in marches:
        for rays in (count for count in _CAST_RAYS if count >= situation.cast_rays):
            option = cast_option(situation, Plan(rays, march))
            if option.error <= error:
                best = _quicker(best, option)
            if best and option.seconds >= best.seconds:
                break
    return best


def _cheapest_slabs(situation: Situation, like: Plan, error: float, best: Option | None) -> Option | None:
    """The quicker of `best`, and of the plans within `error` that have the march and the scale of `like`."""
    counts = (rays for rays in RAY_COUNTS if rays * max(like.scale, 1) ** 2 >= situation.pilot.least_rays)
    for rays in islice(counts, _RAY_CHOICES):
        for keys in _key_counts(situation, like._replace(rays=rays), error):
            plan = like._replace(rays=rays, keys=keys, spacing=_SPACINGS[0])
            if best and _is_dearer(situation, plan, best):  # and so is every plan with more key views, or rays
                if keys == next(iter(situation.outline.fans)):
                    return best
                break
            best = _quicker(best, _widest_within(situation, plan, error))
    return best


def _key_counts(situation: Situation, plan: Plan, error: float) -> list[tuple[int, int]]:
    """Those worth trying. If slabs with no thickness would fail, only a key view for every view can help."""
    counts = list(situation.outline.fans)
    if not counts or _error(situation, plan._replace(keys=counts[0]), Slabbing(1, 0, 0, 1, 1)) <= error:
        return counts
    return counts[-1:] if situation.outline.views < _MANY_VIEWS else []


def _is_dearer(situation: Situation, plan: Plan, best: Option) -> bool:
    option = option_for(situation, plan)
    return option is not None and option.seconds >= best.seconds


def _quicker(best: Option | None, other: Option | None) -> Option | None:
    return other if best is None or (other and other.seconds < best.seconds) else best


def _widest_within(situation: Situation, plan: Plan, error: float) -> Option | None:
    """The plan with its slabs as far apart as `error` allows."""
    too_wide = sum(
        spacing > max(situation.pilot.narrowest_speck * plan.scale, _LEAST_SPECK_SPACING) for spacing in _SPACINGS
    )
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
    """The plan that is quickest on average, repairs included; None if only true pixels are likely to meet the goal."""
    (_, pilot, _, goal, _), direct = situation, cast_option(situation, DIRECT)

    def expected_seconds(option: Option) -> float:
        miss = _chance_above(goal.error, option.error, _FORECAST_SPREAD)
        if goal.or_direct:
            miss = (
                0
                if option.plan.is_as_good_as_direct
                else min(miss, _chance_above(_MARGIN_BESIDE_DIRECT * direct.error, option.error, _SPREAD_BESIDE_DIRECT))
            )
        return option.seconds * (1 + _REPAIR_COST * miss)

    options = [direct] if goal.or_direct and situation.cast_rays == 1 else []
    for aim in _FIRST_AIMS:
        if option := cheapest(situation, aim * max(goal.error, direct.error * goal.or_direct)):
            options += _and_thinner(situation, option)
            if expected_seconds(option) < _NEARLY_FREE * option.seconds:
                break  # it is safe already
    if not options:
        return None
    best = min(options, key=expected_seconds)
    if pilot.cover < _SMALL_SUBJECT:  # it adds little error however it is misplaced, but it is also cheap to place well
        *_, best = takewhile(
            lambda thinner: thinner.seconds <= _NEARLY_FREE * best.seconds, _and_thinner(situation, best)
        )
    return Action(best, pilot.tiles_by_work)


def _chance_above(allowed: float, forecast: float, spread: float) -> float:
    return math.erfc(math.log((allowed + 1e-9) / (forecast + 1e-9)) / (spread * math.sqrt(2))) / 2


def _and_thinner(situation: Situation, option: Option) -> Iterator[Option]:
    """The option, then the same with ever thinner slabs, while that does not double its cost."""
    yield option
    for spacing in (spacing for spacing in _SPACINGS if spacing < option.plan.spacing):
        thinner = option_for(situation, option.plan._replace(spacing=spacing))
        if thinner is None or thinner.seconds > 2 * option.seconds:
            return
        yield thinner


def allowed_error(goal: Goal, estimate: Estimate) -> float:
    """What the estimate must be within, for the light field itself to be likely within the goal."""
    beside_direct = estimate.direct_error - _SAFETY_BESIDE_DIRECT * estimate.gap_noise
    return max(goal.error - _SAFETY * estimate.noise, beside_direct * goal.or_direct)


def needs_audit(goal: Goal, estimate: Estimate) -> bool:
    """Whether errors that probes share with the views could hide a miss. They matter where the picture is smooth."""
    near_limit = estimate.error > _AUDITED_SHARE * allowed_error(goal, estimate)
    return near_limit and estimate.direct_error < _SMOOTH_SHARE * estimate.error


def in_doubt(goal: Goal, estimate: Estimate) -> bool:
    """Whether the goal seems missed, but so narrowly that more probes might spare a repair."""
    against_direct = goal.or_direct and estimate.direct_error > goal.error
    noise = estimate.gap_noise if against_direct else estimate.noise
    return 0 < estimate.error - allowed_error(goal, estimate) < _DOUBT * noise


def next_action(
    situation: Situation, estimate: Estimate, drawn: Sequence[Option], tile_errors: Sequence[float]
) -> Action | None:
    """The quickest way to redraw the worst tiles so that the goal is met, or else the way that comes closest.

    None if no plan is likely to do better than the present one, or if the `last_resort` is quicker and will do.

    `drawn` is how each tile was drawn, and `tile_errors` what each adds to the estimate.
    """
    # An estimate's noise falls with its error.
    noise = estimate.noise * allowed_error(situation.goal, estimate) / estimate.error
    excess = estimate.error - allowed_error(situation.goal, estimate._replace(noise=noise)) + noise
    worst_first = sorted(range(len(drawn)), key=lambda tile: -tile_errors[tile])
    best, best_seconds, finest = None, math.inf, None
    for aim in _REPAIR_AIMS:
        if (option := cheapest(situation, aim * drawn[worst_first[0]].error, whole=False)) is None:
            break
        finest = Action(option, tuple(tile for tile in worst_first if option.error < drawn[tile].error))
        if option.seconds / len(drawn) > best_seconds:
            break  # even one tile would cost more
        tiles, gain, share = [], 0.0, 0.0
        for tile in worst_first:
            if gain < excess and option.error < drawn[tile].error:
                tiles.append(tile)
                gain += tile_errors[tile] * (1 - option.error / drawn[tile].error)
                # A tile with more of the error has more of the work.
                share += (tile_errors[tile] / estimate.error + 1 / len(drawn)) / 2
        if gain >= excess and share * option.seconds < best_seconds:
            best, best_seconds = Action(option, tuple(tiles)), share * option.seconds
    if best is None and finest is not None:
        best, best_seconds = finest, finest.option.seconds * len(finest.tiles) / len(drawn)
    return None if situation.goal.or_direct and best_seconds > last_resort(situation).seconds else best


def last_resort(situation: Situation) -> Option:
    """The quickest plan that is as close as `direct` whatever the scene, and that catches specks.

    With a key view for every view, slabs are not shifted, and only the pixels around specks take more rays.
    """
    cast, fans = cast_option(situation, Plan(situation.cast_rays)), situation.outline.fans
    unshifted = next((keys for keys, fan in fans.items() if fan.angle == 0), None)
    # Slabs of one ray a pixel are blurred.
    plan = Plan(max(situation.pilot.least_rays, 2), March.CONVERGED, unshifted, _SPACINGS[0])
    return _quicker(cast, unshifted and option_for(situation, plan)) or cast
