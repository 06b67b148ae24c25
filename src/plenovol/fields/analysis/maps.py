"""Depth from disparity."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig


def depth_at(rig: Rig, disparity: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `Rig.disparity`; infinite where the disparity is unknown or no depth has it."""
    nearness = np.asarray(disparity, float) / (rig.baseline * rig.camera.focal_length[0]) + rig.convergence
    return np.divide(1, nearness, out=np.full_like(nearness, np.inf), where=np.isfinite(nearness) & (nearness > 0))
