"""The controller's pure functions, on made-up situations. Nothing here may depend on the fitted coefficients."""

import math
from dataclasses import replace
from itertools import pairwise

import pytest

from plenovol.kernels.inputs import RAY_COUNTS
from plenovol.rendering.backends.costs import CPU_COSTS, Work
from plenovol.rendering.backends.slabs import Tile, split
from plenovol.rendering.methods.decide import (
    Goal,
    Situation,
    allowed_error,
    cheapest,
    first_action,
    in_doubt,
    last_resort,
    needs_audit,
    next_action,
    option_for,
)
from plenovol.rendering.methods.estimate import Estimate
from plenovol.rendering.methods.pilot import Pilot
from plenovol.rendering.methods.plans import DIRECT, Fan, March, Outline, Plan, groups


def fan(keys):
    """Of 8 x 8 views, each 3 mm from the next, with a focal length of 950 pixels."""
    slides = [3 * (view - (8 / keys - 1) / 2) for view in range(8 // keys)]
    mean_square = sum((950 * slide) ** 2 for slide in slides) / len(slides)
    return Fan((950 * slides[-1],) * 2, (mean_square,) * 2, math.atan(slides[-1] / 400))


OUTLINE = Outline(
    views=64,
    packets=512**2 / 16,
    tiles=tuple(split(Tile(0, 0, 512, 512), 256, 128)),
    fans={(keys, keys): fan(keys) for keys in (1, 2, 4, 8)},
    depths=(300, 500),
    distance=400,
    convergence=1 / 400,
    stride=1,
    pixels_per_voxel=2,
    most_scale=16,
    maximum=False,
    lit=True,
)
PILOT = Pilot(
    slope=(40, 40),
    bend=100,
    aliasing=50,
    cover=0.5,
    samples=30,
    gradients=8,
    specks=0,
    mean_speck_rays=1,
    least_rays=1,
    narrowest_speck=math.inf,
    tiles_by_work=tuple(range(8)),
)
ASKED, DEFAULT = Goal.of_psnr(42, or_direct=False), Goal.of_psnr(42, or_direct=True)
USUAL = Situation(OUTLINE, PILOT, CPU_COSTS, DEFAULT)
EVERY_TILE = tuple(range(8))


def with_pilot(situation=USUAL, **changes):
    return situation._replace(pilot=situation.pilot._replace(**changes))


def rays_a_pixel(plan):
    return plan.rays * plan.scale**2


def plan_for(situation):
    return first_action(situation).option.plan


def test_a_goal_and_an_estimate_convert_decibels_alike():
    assert Goal.of_psnr(40, False).error == pytest.approx(6.5025)
    assert Estimate(6.5025, 0, 0, 0).psnr == pytest.approx(40) and Estimate(0, 0, 0, 0).psnr == math.inf


@pytest.mark.parametrize(("views", "keys"), [(8, 1), (8, 3), (48, 16), (7, 7), (1, 1)])
def test_key_views_share_out_every_view_evenly(views, keys):
    parts = groups(views, keys)
    assert [view for part in parts for view in part] == list(range(views))
    assert len(parts) == keys and max(map(len, parts)) - min(map(len, parts)) <= 1


@pytest.mark.parametrize(
    ("coarser", "finer"),
    [
        (Plan(1), Plan(4)),
        (Plan(march=March.QUICK), Plan(march=March.CONVERGED)),
        (Plan(1, March.QUICK, (1, 1), 1.75), Plan(1, March.QUICK, (1, 1), 0.44)),
        (Plan(1, March.QUICK, (1, 1), 0.875), Plan(4, March.QUICK, (1, 1), 0.875)),
        (Plan(1, March.QUICK, (1, 1), 0.875, 0.5), Plan(1, March.QUICK, (1, 1), 0.875)),
    ],
    ids=["rays", "the march", "spacing", "rays for slabs", "reduction"],
)
def test_a_finer_plan_is_forecast_to_be_closer_and_slower(coarser, finer):
    coarser, finer = option_for(USUAL, coarser), option_for(USUAL, finer)
    assert finer.error < coarser.error and finer.seconds > coarser.seconds


def test_the_usual_job_is_drawn_whole_from_slabs_far_quicker_than_direct():
    option, tiles = first_action(USUAL)
    assert option.plan.keys and tiles == EVERY_TILE and option.error <= DEFAULT.error
    assert option.seconds < option_for(USUAL, DIRECT).seconds / 5


def test_a_smaller_error_is_met_and_is_never_much_quicker():
    errors = 100, 30, 10, 4, 2, 1
    options = [cheapest(USUAL, error) for error in errors]
    assert all(option.error <= error for option, error in zip(options, errors, strict=True))
    assert all(finer.seconds > 0.95 * coarser.seconds for coarser, finer in pairwise(options))
    assert options[-1].seconds > 1.1 * options[0].seconds


def test_the_costs_decide_between_slabs_and_rays():
    dear_slabs, dear_rays = (CPU_COSTS._replace(**{work: 1}) for work in ("blended_packets", "cast_packets"))
    assert plan_for(USUAL._replace(costs=dear_slabs)).keys is None
    assert plan_for(USUAL._replace(costs=dear_rays)).keys == (1, 1)


def test_only_the_ratios_of_costs_matter():
    assert plan_for(USUAL._replace(costs=Work(*(1024 * cost for cost in CPU_COSTS)))) == plan_for(USUAL)


def test_rays_are_cast_where_no_key_view_can_serve():
    assert plan_for(USUAL._replace(outline=replace(OUTLINE, fans={}))).keys is None


def test_a_maximum_projection_is_never_drawn_partly_by_rays():
    close, plan = replace(OUTLINE, depths=(1, 500)), Plan(1, March.QUICK, (1, 1), 0.875)
    assert close.slabbing(plan).near > 1
    assert option_for(USUAL._replace(outline=replace(close, maximum=True)), plan) is None


def test_a_quality_that_direct_cannot_reach_is_pursued_only_if_it_was_asked_for():
    rough = with_pilot(USUAL._replace(outline=replace(OUTLINE, pixels_per_voxel=1)), aliasing=1e9)
    rough = with_pilot(rough, aliasing=1e9 * 3 * ASKED.error / option_for(rough, DIRECT).error)
    assert first_action(rough._replace(goal=ASKED)).option.error < option_for(rough, DIRECT).error / 2
    assert first_action(rough).option.seconds <= option_for(rough, DIRECT).seconds


def test_no_plan_is_offered_for_a_quality_that_only_true_pixels_have():
    assert first_action(USUAL._replace(goal=Goal.of_psnr(90, or_direct=False))) is None
    assert first_action(USUAL._replace(goal=Goal.of_psnr(90, or_direct=True))) is not None


def test_a_picture_is_reduced_only_if_magnified_whole_and_free_of_specks():
    magnified = USUAL._replace(outline=replace(OUTLINE, pixels_per_voxel=12))
    assert cheapest(magnified, 1e6).plan.scale < 1
    assert cheapest(magnified, 1e6, whole=False).plan.scale >= 1
    assert cheapest(with_pilot(magnified, narrowest_speck=1.5), 1e6).plan.scale >= 1
    assert cheapest(USUAL._replace(outline=replace(OUTLINE, pixels_per_voxel=1)), 1e6).plan.scale >= 1


def test_however_low_the_quality_rays_catch_specks_and_slabs_keep_them_in_place():
    specks = with_pilot(USUAL._replace(goal=Goal.of_psnr(10, or_direct=True)), narrowest_speck=0.4)
    assert plan_for(specks._replace(outline=replace(OUTLINE, fans={}))).rays >= 4
    assert plan_for(specks).spacing <= 1
    assert rays_a_pixel(plan_for(with_pilot(specks, least_rays=4))) >= 4


def test_the_allowed_error_leaves_a_margin_for_the_estimates_noise():
    exact, noisy = Estimate(3, 0, 9, 0), Estimate(3, 0.5, 9, 0.5)
    assert allowed_error(ASKED, noisy) < allowed_error(ASKED, exact) == ASKED.error
    assert DEFAULT.error < allowed_error(DEFAULT, noisy) < allowed_error(DEFAULT, exact) == 9
    assert allowed_error(DEFAULT, exact._replace(direct_error=1)) == DEFAULT.error


@pytest.mark.parametrize(("goal", "limit"), [(ASKED, ASKED.error), (DEFAULT, 20)])
def test_only_an_estimate_near_its_limit_is_in_doubt(goal, limit):
    verdicts = [in_doubt(goal, Estimate(error, 0.3, 20, 0.3)) for error in (limit / 2, limit, 2 * limit)]
    assert verdicts == [False, True, False]


def test_probes_are_audited_only_for_a_smooth_picture_near_its_limit():
    cases = [(0.95, 0.1), (0.3, 0.01), (0.95, 0.9)]  # shares of the goal: the error, and that of jagged edges
    verdicts = [needs_audit(ASKED, Estimate(ours * ASKED.error, 0, jagged * ASKED.error, 0)) for ours, jagged in cases]
    assert verdicts == [True, False, False]


def test_specks_make_the_last_resort_only_a_few_times_slower_than_direct():
    specks = with_pilot(narrowest_speck=0.3, specks=0.3, mean_speck_rays=3)
    assert last_resort(USUAL).plan == DIRECT and specks.cast_rays == RAY_COUNTS[-1]
    assert last_resort(specks).plan.keys == (8, 8)
    assert last_resort(specks).seconds < 4 * option_for(specks, DIRECT).seconds


def test_a_few_views_of_noise_are_cast_as_direct_casts_them():
    few = replace(OUTLINE, views=4, fans={(1, 1): fan(4), (2, 2): fan(8)})
    noise = with_pilot(USUAL._replace(outline=few), narrowest_speck=0.3, specks=150, mean_speck_rays=3, aliasing=2000)
    assert plan_for(noise) == DIRECT
    assert noise._replace(outline=replace(few, maximum=True)).cast_rays == RAY_COUNTS[-1]


def test_a_repair_takes_finer_steps_if_the_steps_were_measured_to_be_at_fault():
    situation = USUAL._replace(goal=ASKED, march_errors={March.QUICK: 20, March.CONVERGED: 10, March.FINE: 1})
    drawn = [option_for(situation, Plan(1, March.CONVERGED, (1, 1), 0.44))] * 8
    (plan, _, _), _ = next_action(situation, Estimate(12, 0.1, 1, 0.1), drawn, [1.5] * 8)
    assert plan.march is March.FINE and rays_a_pixel(plan) == 1


def repair(tile_errors, drawn=None):
    situation = USUAL._replace(goal=ASKED)
    drawn = drawn or [cheapest(situation, 20)] * 8
    return next_action(situation, Estimate(sum(tile_errors), 0.1, 1, 0.1), drawn, tile_errors), drawn


def test_one_bad_tile_is_redrawn_alone_and_well_enough():
    errors = [0.1] * 5 + [6, 0.1, 0.1]
    (option, tiles), drawn = repair(errors)
    assert tiles == (5,) and option.plan.scale >= 1
    assert 0.7 + 6 * option.error / drawn[5].error <= ASKED.error


def test_an_error_that_is_everywhere_redraws_most_tiles_the_worst_first():
    errors = [1.0, 1.3, 1.1, 1.7, 1.2, 1.6, 1.5, 1.4]
    (_, tiles), _ = repair(errors)
    assert len(tiles) > 4 and [errors[tile] for tile in tiles] == sorted(errors, reverse=True)[: len(tiles)]


def test_a_tile_is_never_redrawn_worse_than_it_is():
    drawn = [cheapest(USUAL, 20)] * 8
    drawn[1] = option_for(USUAL, Plan(RAY_COUNTS[-1], March.FINE))
    (_, tiles), _ = repair([3, 2, 1.5, 0, 0, 0, 0, 0], drawn)
    assert 1 not in tiles


def test_no_repair_is_offered_where_nothing_better_is_left():
    assert repair([2] * 8, [option_for(USUAL, Plan(100, March.FINE))] * 8)[0] is None


def test_pixels_that_cover_many_voxels_take_more_rays_before_true_pixels_are_cast():
    coarse = USUAL._replace(outline=replace(USUAL.outline, fans={}, pixels_per_voxel=0.1), goal=Goal.of_psnr(48, False))
    assert cheapest(with_pilot(coarse, aliasing=1e4), coarse.goal.error).plan.rays > RAY_COUNTS[-1]
