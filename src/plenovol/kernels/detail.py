"""Classification for a transfer function with more detail than the levels of `classify` can hold.

The function is cut at nodes, which include all its points, and is taken as constant from each to the next. A node is
five pairs of float32: its value and the width of its cell, then running sums over the values below it, of optical depth
and of that times red, green and blue. Each sum is a rounded number and what the rounding left, so that a faint cell
keeps its precision behind thousands of opaque ones.
"""

from typing import NamedTuple

from plenovol.kernels.classify import COLOUR_BITS, absorption_centre, nearest_fine
from plenovol.kernels.compile import device
from plenovol.kernels.gather import fetch_words
from plenovol.kernels.inputs import Tables
from plenovol.kernels.lanes import (
    HALF,
    ONE,
    TINY,
    ZERO,
    Array,
    Floats,
    Integers,
    Triple,
    any_ray,
    float_from_bits,
    maximum,
    minimum,
    select,
    single,
    truncate,
)
from plenovol.kernels.maths import along, clamp, exp2_negative, mix, scaled

NODE_WORDS = 10
_VALUE, _MASS, _RED, _GREEN, _BLUE = range(0, NODE_WORDS, 2)
# A step is cut into pieces that shadow each other, at these optical depths in base 2. Little light gets further.
_PIECE_ENDS = tuple(map(single, (0.2, 0.45, 0.75, 1.1, 1.5, 2, 2.6, 3.4, 4.5, 6, 9)))
_FLAT = single(1 / 64)  # of a cell: a step that spans less is taken to stay in it
_LN_2 = single(0.6931472)
_BRIGHTEST = single((1 << COLOUR_BITS) - 1)


class Place(NamedTuple):
    node: Integers
    fraction: Floats  # of the way to the next


@device
def _pair(nodes: Array, node: Integers, column: int) -> tuple[Floats, Floats]:
    first, second = fetch_words(nodes, node * NODE_WORDS + column)
    return float_from_bits(first), float_from_bits(second)


@device
def _sum_between(nodes: Array, first: Integers, second: Integers, column: int) -> Floats:
    start, end = _pair(nodes, first, column), _pair(nodes, second, column)
    return (end[0] - start[0]) + (end[1] - start[1])


@device
def _sum_to(nodes: Array, origin: Integers, place: Place, column: int) -> Floats:
    """From the node `origin`."""
    before, after = _sum_between(nodes, origin, place.node, column), _sum_between(nodes, origin, place.node + 1, column)
    return mix(before, after, place.fraction)


@device
def _colour_to(nodes: Array, origin: Integers, place: Place) -> Triple:
    return (
        _sum_to(nodes, origin, place, _RED),
        _sum_to(nodes, origin, place, _GREEN),
        _sum_to(nodes, origin, place, _BLUE),
    )


@device
def _span_between(nodes: Array, start: Place, end: Place) -> Floats:
    (first, first_width), (second, second_width) = _pair(nodes, start.node, _VALUE), _pair(nodes, end.node, _VALUE)
    return (second - first) + (end.fraction * second_width - start.fraction * first_width)


@device
def _place_of_value(tables: Tables, value: Floats) -> Place:
    low, high = fetch_words(tables.nodes_around, nearest_fine(tables, value) * 2)
    while any_ray(high - low > 1):
        middle = (low + high) >> 1
        reached = _pair(tables.nodes, middle, _VALUE)[0] <= value
        low, high = select(reached, middle, low), select(reached, high, middle)
    start, width = _pair(tables.nodes, low, _VALUE)
    return Place(low, clamp((value - start) / width, ZERO, ONE))


@device
def _place_of_mass(nodes: Array, start: Place, end: Place, mass: Floats) -> Place:
    """Between two places, where the sum of optical depth from the first one's node is `mass`."""
    low, high = minimum(start.node, end.node), maximum(start.node, end.node) + 1
    while any_ray(high - low > 1):
        middle = (low + high) >> 1
        reached = _sum_between(nodes, start.node, middle, _MASS) <= mass
        low, high = select(reached, middle, low), select(reached, high, middle)
    within = mass - _sum_between(nodes, start.node, low, _MASS)
    return Place(low, clamp(within / maximum(_sum_between(nodes, low, low + 1, _MASS), TINY), ZERO, ONE))


@device
def _packed(channel: Floats) -> Integers:
    return truncate(clamp(channel, ZERO, ONE) * _BRIGHTEST + HALF)


@device
def classify_in_detail(tables: Tables, front: Floats, back: Floats, steps: Floats) -> tuple[Floats, Floats, Integers]:
    """As `classify_step`, for a step between two values."""
    nodes, start, end = tables.nodes, _place_of_value(tables, front), _place_of_value(tables, back)
    # A step within one cell absorbs as one across the whole of it does, whose sums do not vanish in rounding.
    span, least = _span_between(nodes, start, end), _FLAT * _pair(nodes, start.node, _VALUE)[1]
    flat = (start.node == end.node) | (maximum(span, ZERO - span) < least)
    end = Place(select(flat, start.node, end.node), select(flat, ONE, end.fraction))
    start = Place(start.node, select(flat, ZERO, start.fraction))
    span, first_mass = _span_between(nodes, start, end), _sum_to(nodes, start.node, start, _MASS)
    mass = _sum_to(nodes, start.node, end, _MASS) - first_mass
    depth = maximum(mass / span * steps, TINY)

    colour, whole = (ZERO * span, ZERO * span, ZERO * span), ZERO * span
    done, colour_before = ZERO * span, _colour_to(nodes, start.node, start)
    for piece_end in _PIECE_ENDS:
        reached, place = minimum(depth, piece_end), end
        if any_ray(depth > piece_end):
            place = _place_of_mass(nodes, start, end, first_mass + mass * (reached / depth))
        light, colour_after = exp2_negative(HALF * (done + reached)), _colour_to(nodes, start.node, place)
        colour = along(colour, along(colour_after, colour_before, -ONE), light)
        whole += light * (reached - done)
        done, colour_before = reached, colour_after
        if not any_ray(depth > piece_end):
            break
    red, green, blue = scaled(colour, depth / (whole * select(mass == ZERO, ONE, mass)))

    middle = _place_of_mass(nodes, start, end, first_mass + mass * absorption_centre(depth * _LN_2))
    centre = clamp(_span_between(nodes, start, middle) / span, ZERO, ONE)
    packed = _packed(red) | _packed(green) << COLOUR_BITS | _packed(blue) << 2 * COLOUR_BITS
    return ONE - exp2_negative(depth), centre, packed
