"""Maps of numbers, coloured for the eye."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def coloured(
    values: ArrayLike, colormap: str = "viridis", limits: tuple[float, float] | None = None
) -> NDArray[np.uint8]:
    """RGB [y, x] from `values` in matplotlib's `colormap`, and black where they are not finite.

    `limits` are the values at the two ends of the map: by default, the least and the greatest.
    """
    from matplotlib import colormaps

    numbers = np.asarray(values, np.float32)
    known = np.isfinite(numbers)
    low, high = limits or ((numbers[known].min(), numbers[known].max()) if known.any() else (0, 1))
    scaled = (np.where(known, numbers, low) - low) / ((high - low) or 1)
    return colormaps[colormap](scaled, bytes=True)[..., :3] * known[..., None]
