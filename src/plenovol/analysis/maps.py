"""Depth and disparity maps, for the eye."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.rig import Rig


def depth_at(rig: Rig, disparity: ArrayLike) -> NDArray[np.float64]:
    """The inverse of `Rig.disparity`; infinite where the disparity is unknown or no depth has it."""
    nearness = np.asarray(disparity, float) / (rig.baseline * rig.camera.focal_length[0]) + rig.convergence
    return np.divide(1, nearness, out=np.full_like(nearness, np.inf), where=np.isfinite(nearness) & (nearness > 0))


def coloured(
    values: ArrayLike, colormap: str = "viridis", limits: tuple[float, float] | None = None
) -> NDArray[np.uint8]:
    """RGB [y, x] over `limits` (by default, all the values), and black where they are not finite."""
    from matplotlib import colormaps

    numbers = np.asarray(values, np.float32)
    known = np.isfinite(numbers)
    low, high = limits or ((numbers[known].min(), numbers[known].max()) if known.any() else (0, 1))
    scaled = (np.where(known, numbers, low) - low) / ((high - low) or 1)
    return colormaps[colormap](scaled, bytes=True)[..., :3] * known[..., None]
