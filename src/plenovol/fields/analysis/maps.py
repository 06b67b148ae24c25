"""Depth from disparity."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig


def depth_at(rig: Rig, disparity: ArrayLike) -> NDArray[np.float64]:
    """The eye depth in mm that has this `disparity` in `rig`; infinite where it is unknown or no depth has it."""
    inverse = np.asarray(disparity, float) / (rig.baseline * rig.camera.focal_length[0]) + rig.convergence
    return np.divide(1, inverse, out=np.full_like(inverse, np.inf), where=np.isfinite(inverse) & (inverse > 0))
