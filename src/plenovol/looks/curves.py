"""Curves as rows of a value and its channels, joined by straight lines. Two rows at one value are a jump."""

from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.errors import InputError
from plenovol.support.checks import finite_array

Curve = NDArray[np.float64]
Span = tuple[float, float]

# Straight pieces to each half of a bent segment: within 0.3% of the sharpest bend that VTK draws.
_PIECES = 64


def curve(name: str, numbers: ArrayLike, columns: int) -> Curve:
    """Sorted rows of `columns` each, from a flat list of `numbers` that messages call `name`."""
    flat = finite_array(name, numbers, (None,), "a list of numbers")
    if flat.size % columns:
        raise InputError(f"{name} needs {columns} numbers a point, but has {flat.size} in all")
    rows = flat.reshape(-1, columns)
    return rows[np.argsort(rows[:, 0], kind="stable")]


def evaluate(rows: Curve, values: ArrayLike) -> Curve:
    """The channels of the curve `rows` at `values`; at a jump, those of its upper side."""
    return np.column_stack([np.interp(np.asarray(values), rows[:, 0], channel) for channel in rows.T[1:]])


def merge(*curves: Curve) -> Curve:
    """One curve with the channels of all `curves`, such as colour and opacity that each have their own points."""
    knots = np.unique(np.concatenate([rows[:, 0] for rows in curves]))
    below = np.column_stack([knots, *(evaluate(mirror(rows), -knots) for rows in curves)])
    above = np.column_stack([knots, *(evaluate(rows, knots) for rows in curves)])
    jumps = (np.abs(above - below) > 1e-12).any(axis=1)
    return np.stack([below, above], axis=1)[np.column_stack([jumps, np.ones_like(jumps)])]


def simplify(rows: Curve, tolerance: float) -> Curve:
    """Few of `rows`, whose curve is within `tolerance` of theirs in every channel."""
    kept = np.isin(np.arange(len(rows)), [0, len(rows) - 1])
    while (errors := np.abs(evaluate(rows[kept], rows[:, 0]) - rows[:, 1:]).max(axis=1)).max() > tolerance:
        kept[errors.argmax()] = True
    return rows[kept]


def mirror(rows: Curve) -> Curve:
    """The curve `rows` over negated values."""
    return np.column_stack([-rows[::-1, 0], rows[::-1, 1:]])


def stretch(rows: Curve, target: Span, source: Span | None = None) -> Curve:
    """Map the values of `rows` so that `source`, by default their whole range, lands on `target`, which may fall."""
    start, end = source or (rows[0, 0], rows[-1, 0])
    scale = (target[1] - target[0]) / ((end - start) or 1)
    moved = np.column_stack([target[0] + (rows[:, 0] - start) * scale, rows[:, 1:]])
    return moved[::-1] if scale < 0 else moved


def bend(nodes: Curve) -> Curve:
    """Straight pieces for VTK's `nodes`, whose last two columns are a midpoint and a sharpness."""
    if ((nodes[:, -2:] < 0) | (nodes[:, -2:] > 1)).any():
        raise InputError("each midpoint and sharpness must be between 0 and 1")
    pieces = []
    for left, right in pairwise(nodes):
        along, weight = _easing(*left[-2:])
        rise = right[:-2] - left[:-2]
        pieces.append(np.column_stack([left[0] + along * rise[0], left[1:-2] + np.outer(weight, rise[1:])]))
    return np.vstack([*pieces, nodes[-1:, :-2]])


def _easing(midpoint: float, sharpness: float) -> tuple[Curve, Curve]:
    """Places along a segment, short of its end, and the share of the change that is made by each."""
    if sharpness > 0.99:
        return np.array([0, midpoint, midpoint]), np.array([0.0, 0, 1])
    if sharpness < 0.01:
        places = 1 if midpoint == 0.5 else 2
        return np.array([0, midpoint])[:places], np.array([0, 0.5])[:places]
    even = np.linspace(0, 1, 2 * _PIECES, endpoint=False)
    tail = 0.5 * (1 - np.abs(2 * even - 1)) ** (1 + 10 * sharpness)
    s = np.where(even < 0.5, tail, 1 - tail)
    hermite = s * s * (3 - 2 * s) + (1 - sharpness) * s * (1 - s) * (1 - 2 * s)
    return np.interp(even, [0, 0.5, 1], [0, midpoint, 1]), hermite.clip(0, 1)
