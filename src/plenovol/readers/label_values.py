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
    """Whether the values below `top` are shades on the rim of one structure, rather than structures of their own."""
    stride = int((values.size / _MOST_SAMPLES) ** 0.5) + 1
    slopes = others = 0
    for axis in range(3):
        lines = np.moveaxis(values, axis, 0)[:, ::stride, ::stride].astype(np.float32)
        between = (lines[1:-1] > 0.1 * top) & (lines[1:-1] < 0.9 * top)
        before, after = (lines[1:-1] - lines[:-2])[between], (lines[2:] - lines[1:-1])[between]
        slopes += int(np.count_nonzero(before * after > 0))
        others += int(np.count_nonzero((before * after <= 0) & (before != after)))
    # Thin labels that are numbered in order make slopes too, but their highest is no commoner than the rest.
    _, counts = np.unique(lines[1:-1][between].round(), return_counts=True)
    has_plateau = len(counts) >= _FEWEST_SHADES and np.count_nonzero(lines.round() >= top) > 3 * np.median(counts)
    return slopes > others and bool(has_plateau)


def _planes(values: Voxels) -> Voxels:
    return np.moveaxis(values, int(np.abs(values.strides).argmax()), 0)
