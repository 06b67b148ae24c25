"""From the values that a tool saved to label numbers: labels stored as floats, soft masks and probabilities."""

import numpy as np

from plenovol.errors import InputError
from plenovol.readers.image import Voxels

_MOST_ROUNDING = 0.02  # a NIfTI writer's scaling leaves labels this far from whole numbers
_FULL_SCALES = (100, 255, 1000, 65535)  # of probabilities stored as whole numbers
_MOST_OVERSHOOT = 0.35  # cubic resampling takes a mask this far beyond its two values
_FEWEST_SHADES = 12
_MOST_SAMPLES = 1 << 22


def label_numbers(values: Voxels, declared: bool = False) -> Voxels:
    """Whole numbers or, for a soft mask, booleans that are true from half of its full value up.

    `declared` says that the header calls them labels, so that whole numbers are taken as they are.
    """
    if values.dtype.kind == "f":
        if not np.isfinite(values).all():
            values = np.nan_to_num(values, posinf=0, neginf=0)
        low, high = float(values.min()), float(values.max())
        if max(np.abs(plane - np.rint(plane)).max() for plane in _planes(values)) > _MOST_ROUNDING:
            return _thresholded(values, low, high)
        if max(-low, high) >= 2**53:
            raise InputError(f"its values reach {max(-low, high):g}, which is too large for the number of a label")
        whole = np.empty_like(values, np.result_type(*(np.min_scalar_type(round(end)) for end in (low, high))))
        values = np.rint(values, out=whole, casting="unsafe")
    if not declared and (top := int(values.max())) in _FULL_SCALES and _is_soft(values, top):
        return values > top // 2
    return values


def _thresholded(values: Voxels, low: float, high: float) -> Voxels:
    if np.count_nonzero(values == high) == np.count_nonzero(values):  # a mask of one value, whatever that is
        return values != 0
    for top in (1, *_FULL_SCALES):
        is_scale = low >= -_MOST_OVERSHOOT * top and high <= (1 + _MOST_OVERSHOOT) * top
        if is_scale and (top == 1 or (high >= 0.99 * top and _is_soft(values, top))):
            return values >= top / 2
    raise InputError(
        f"its values, from {low:.4g} to {high:.4g}, are neither whole numbers nor probabilities. Resample labels by "
        "the nearest neighbour, or show amounts as an overlay"
    )


def _is_soft(values: Voxels, top: int) -> bool:
    """Whether the values below `top` are shades between it and 0, rather than structures.

    A line of voxels climbs through many shades to reach the top, and seldom steps to it straight from the background.
    """
    stride = int((values.size / _MOST_SAMPLES) ** 0.5) + 1
    climbs = turns = flats = 0
    for axis in range(3):
        lines = np.moveaxis(values, axis, 0)[:, ::stride, ::stride].astype(np.float32)
        between = (lines[1:-1] > 0.1 * top) & (lines[1:-1] < 0.9 * top)
        before, after = (lines[1:-1] - lines[:-2])[between], (lines[2:] - lines[1:-1])[between]
        climbs += int(np.count_nonzero(before * after > 0))
        turns += int(np.count_nonzero(before * after < 0))
        flats += int(np.count_nonzero((before == 0) != (after == 0)))
    shades = lines[1:-1][between]
    # Labels that are numbered in order also climb, but each of them is rare.
    repeats = len(np.unique(shades)) >= _FEWEST_SHADES and np.count_nonzero(values >= 0.9 * top) > 0.1 * top + 1
    return climbs > turns + flats and bool(repeats) and values.min() < 0.1 * top


def _planes(values: Voxels) -> Voxels:
    return np.moveaxis(values, int(np.abs(values.strides).argmax()), 0)
