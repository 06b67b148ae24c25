"""Smooth curves through the values of keyframes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def eased(times: Sequence[float], values: ArrayLike, time: float) -> NDArray[np.float64]:
    """The value at `time` of a cubic through `values` [key, ...] that starts and ends at rest.

    Between two keys, each number stays between theirs, so an opacity cannot pass 1 nor a window reach 0.
    """
    from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

    rows, before = np.asarray(values, float), key_before(times, time)
    if time <= times[before] or before == len(times) - 1 or np.array_equal(rows[before], rows[before + 1]):
        return rows[before]
    slopes = PchipInterpolator(times, rows)(times, 1)
    slopes[[0, -1]] = 0
    ends = rows[before : before + 2]
    return np.clip(CubicHermiteSpline(times, rows, slopes)(time), ends.min(axis=0), ends.max(axis=0))


def key_before(times: Sequence[float], time: float) -> int:
    """The index of the last of `times` that `time` has reached."""
    return max(int(np.searchsorted(times, time, "right")) - 1, 0)
