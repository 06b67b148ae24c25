"""The depth heuristics of Martin et al. 2019, section 3.1, one sample at a time. Depths are in planes."""

import numpy as np

from plenovol.kernels.compile import device
from plenovol.kernels.inputs import DepthRule, RayGeometry
from plenovol.kernels.lanes import HUGE, TINY, ZERO, Floats, maximum, select, single
from plenovol.kernels.maths import mix
from plenovol.kernels.rays import NEVER

NO_DEPTH = DepthRule(HUGE, HUGE, HUGE, False)
_INFINITY = single(np.inf)


@device
def opacity_depth(rule: DepthRule, depth: Floats, place: Floats, before: Floats, after: Floats) -> Floats:
    """`before` and `after` are the accumulated opacities on each side of the sample at `place`."""
    passed = (before <= rule.low) & (after > rule.low) | (before <= rule.high) & (after > rule.high)
    return select(passed, place, depth)


@device
def mean_depth(depth: Floats, depth_weight: Floats, place: Floats, weight: Floats) -> tuple[Floats, Floats]:
    """The running mean and its total weight, after one more sample."""
    total = depth_weight + weight
    return select(total > TINY, mix(place, depth, depth_weight / maximum(total, TINY)), depth), select(
        total > TINY, total, ZERO
    )


@device
def iso_depth(rule: DepthRule, depth: Floats, places: tuple[Floats, Floats], values: tuple[Floats, Floats]) -> Floats:
    """`places` and `values` are those at the two ends of a step."""
    reached = (depth >= NEVER) & (places[1] > places[0]) & (maximum(values[0], values[1]) >= rule.iso)
    fraction = maximum(rule.iso - values[0], ZERO) / maximum(values[1] - values[0], TINY)
    return select(reached, mix(places[0], places[1], fraction), depth)


@device
def millimetres(geometry: RayGeometry, depth: Floats) -> Floats:
    return select(depth < NEVER, geometry.near + depth * geometry.step, _INFINITY)
