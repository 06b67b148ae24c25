"""Three layers from a ray's depth moments: the Gaussian quadrature of its light.

Three depths and three weights match the moments up to the fifth. One, two or three thin surfaces come back as they are.
"""

from plenovol.kernels.compile import device, kernel
from plenovol.kernels.cpu.packet import load_row, store_row
from plenovol.kernels.lanes import (
    HALF,
    HUGE,
    ONE,
    TINY,
    ZERO,
    Array,
    Floats,
    Triple,
    maximum,
    minimum,
    select,
    single,
    sqrt,
)
from plenovol.kernels.maths import clamp, dot, scaled, total
from plenovol.kernels.moments import FIRST_DEPTH, MEAN_DEPTH, MOMENTS, OPACITY, POWERS, brightness
from plenovol.kernels.simd import WIDTH

LAYERS, LAYER_CHANNELS, SHIFT = 3, 5, 4  # a layer is what it adds to red, green, blue and opacity, and its shift
# After the layers of a guess come the shifts at the mean and first depths, and then a hidden layer.
MEAN_SHIFT, FIRST_SHIFT, HIDDEN, GUESS_CHANNELS = 15, 16, 17, 22
SHIFT_CHANNELS = (*range(SHIFT, MEAN_SHIFT, LAYER_CHANNELS), MEAN_SHIFT, FIRST_SHIFT, HIDDEN + SHIFT)

_BLUR = single(0.1**2)  # the variance, in pixels, given to every sample: one surface alone has no three depths
_WILDEST = single(40)  # standard deviations; higher moments than this allows are rounding error
_FLATTEST = single(0.01)
_TILTS = single(0.3), single(2)
_ROOT_3 = single(3**0.5)


@device
def _roots(skew: Floats, spread: Floats, centre: Floats) -> Triple:
    """Of (t - centre) (t^2 - skew t - 1) - spread t, highest first, by Newton's method on the cosine formula."""
    third = (skew + centre) / 3
    linear = skew * centre - ONE - spread
    radius = sqrt(third * third - linear / 3)
    cosine = (third * (2 * third * third - linear) - centre) / (2 * radius * radius * radius)
    sign = select(cosine > ZERO, radius, ZERO - radius)
    cosine = clamp(maximum(cosine, ZERO - cosine), ZERO, ONE)
    lone = HALF * _ROOT_3 + (ONE - HALF * _ROOT_3) * cosine
    for _ in range(3):
        lone -= (lone * (4 * lone * lone - 3) - cosine) / (12 * lone * lone - 3)
    gap = _ROOT_3 * sqrt(maximum(ONE - lone * lone, ZERO))
    far, middle, other = third + 2 * lone * sign, third + (gap - lone) * sign, third - (gap + lone) * sign
    return select(sign > ZERO, far, other), middle, select(sign > ZERO, other, far)


@device
def _weight(node: Floats, skew: Floats, spread: Floats) -> Floats:
    quadratic = node * (node - skew) - ONE
    return ONE / (ONE + node * node + quadratic * quadratic / spread)


@device
def _quadrature(m1: Floats, m2: Floats, m3: Floats, m4: Floats, m5: Floats) -> tuple[Floats, Triple, Triple]:
    """The standard deviation, the nodes in standard deviations from the mean, and their weights."""
    square = m1 * m1
    c2 = maximum(m2 - square, ZERO)
    c3 = m3 - m1 * (3 * m2 - 2 * square)
    c4 = m4 - m1 * (4 * m3 - m1 * (6 * m2 - 3 * square)) + _BLUR * (6 * c2 + 3 * _BLUR)
    c5 = m5 - m1 * (5 * m4 - m1 * (10 * m3 - m1 * (10 * m2 - 4 * square))) + 10 * _BLUR * c3
    variance = c2 + _BLUR
    deviation = sqrt(variance)
    skew = clamp(c3 / (variance * deviation), -_WILDEST, _WILDEST)
    kurtosis, fifth = c4 / (variance * variance), c5 / (variance * variance * deviation)
    spread = clamp(kurtosis - skew * skew - ONE, _FLATTEST, _WILDEST * _WILDEST)
    centre = clamp((fifth - skew * (2 * kurtosis - skew * skew)) / spread, -_WILDEST, _WILDEST)
    nodes = _roots(skew, spread, centre)
    weights = _weight(nodes[0], skew, spread), _weight(nodes[1], skew, spread), _weight(nodes[2], skew, spread)
    return deviation, nodes, weights


@device
def _leanings(nodes: Triple, weights: Triple) -> Triple:
    """Relative changes of the weights that move their mean by 1. Those of faint outliers are held back."""
    pulls = sqrt(weights[0]), weights[1] * ZERO, ZERO - sqrt(weights[2])
    middle = dot(pulls, weights)
    centred = pulls[0] - middle, pulls[1] - middle, pulls[2] - middle
    moved = dot((centred[0] * nodes[0], centred[1] * nodes[1], centred[2] * nodes[2]), weights)
    return scaled(centred, ONE / maximum(moved, _FLATTEST))


@device
def _tilted(leanings: Triple, weights: Triple, mean: Floats) -> Triple:
    """Weights that lean towards one channel's own `mean`."""
    return (
        weights[0] * clamp(ONE + mean * leanings[0], _TILTS[0], _TILTS[1]),
        weights[1] * clamp(ONE + mean * leanings[1], _TILTS[0], _TILTS[1]),
        weights[2] * clamp(ONE + mean * leanings[2], _TILTS[0], _TILTS[1]),
    )


@device
def _rgba(maps: Array, first: int, pixel: int) -> tuple[Floats, Floats, Floats, Floats]:
    return (
        load_row(maps[first], pixel),
        load_row(maps[first + 1], pixel),
        load_row(maps[first + 2], pixel),
        load_row(maps[first + 3], pixel),
    )


@device
def _room(guess: Array, layer: int, pixel: int) -> tuple[Floats, Floats]:
    """The opacity that a layer's colour needs, and what it has to spare."""
    red, green, blue, opacity = _rgba(guess, layer * LAYER_CHANNELS, pixel)
    needed = maximum(red, maximum(green, blue))
    return needed, maximum(opacity - needed, ZERO)


@device
def _cover_colours(guess: Array, pixel: int, opacity: Floats) -> None:
    """Move opacity to layers that are brighter than white: once uncovered, they would glow."""
    rooms = _room(guess, 0, pixel), _room(guess, 1, pixel), _room(guess, 2, pixel)
    needed, spare = rooms[0][0] + rooms[1][0] + rooms[2][0], rooms[0][1] + rooms[1][1] + rooms[2][1]
    granted = minimum(opacity / maximum(needed, TINY), ONE)
    kept = maximum(opacity - needed, ZERO) / maximum(spare, TINY)
    for layer in range(LAYERS):
        store_row(guess[layer * LAYER_CHANNELS + OPACITY], pixel, rooms[layer][0] * granted + rooms[layer][1] * kept)


@kernel
def guess_layers(ray_moments: Array, baseline: float, convergence: float, guess: Array) -> None:
    """Fill `guess` from `ray_moments`, both [channel, pixel]. A shift is `baseline` * (1 / depth - `convergence`)."""
    for pixel in range(0, ray_moments.shape[1], WIDTH):
        sums, moments, powers = (
            _rgba(ray_moments, 0, pixel),
            _rgba(ray_moments, MOMENTS, pixel),
            _rgba(ray_moments, POWERS, pixel),
        )
        first_depth, mean_depth = load_row(ray_moments[FIRST_DEPTH], pixel), load_row(ray_moments[MEAN_DEPTH], pixel)
        seen = (sums[OPACITY] > ZERO) & (first_depth < HUGE)
        # Shifts of a million pixels would overflow below, and show nothing.
        unit = select(seen, clamp(baseline / first_depth, ZERO, single(1e6)), ZERO)
        first = select(seen, unit - baseline * convergence, ZERO)
        scale, square = unit / maximum(brightness(*sums), single(1e-9)), unit * unit
        mean = brightness(*moments) * scale
        deviation, nodes, weights = _quadrature(
            mean,
            powers[0] * unit * scale,
            powers[1] * square * scale,
            powers[2] * square * unit * scale,
            powers[3] * square * square * scale,
        )
        leanings = _leanings(nodes, weights)
        for channel in range(4):
            own_mean = moments[channel] * unit / maximum(sums[channel], single(1e-9))
            shares = _tilted(leanings, weights, (own_mean - mean) / deviation)
            whole = sums[channel] / maximum(total(shares), TINY)
            for layer in range(LAYERS):
                store_row(guess[layer * LAYER_CHANNELS + channel], pixel, shares[layer] * whole)
        _cover_colours(guess, pixel, sums[OPACITY])
        for layer in range(LAYERS):
            behind = clamp(mean + nodes[layer] * deviation, ZERO - HALF - unit, HALF)
            store_row(guess[layer * LAYER_CHANNELS + SHIFT], pixel, first + behind)
        surface = select(mean_depth < HUGE, unit * (first_depth / maximum(mean_depth, TINY) - ONE), mean)
        store_row(guess[MEAN_SHIFT], pixel, first + select(seen, surface, ZERO))
        store_row(guess[FIRST_SHIFT], pixel, first)
