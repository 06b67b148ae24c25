"""Between our premultiplied colours and the straight alpha of picture files."""

from functools import cache

import numpy as np
from numpy.typing import NDArray


def straight(colours: NDArray[np.uint8], alpha: NDArray[np.uint8] | None) -> NDArray[np.uint8]:
    """RGBA [y, x, 4] that gives back exactly `colours` [y, x, rgb] over black. With no `alpha`, `colours` alone."""
    if alpha is None:
        return colours
    rgba = np.empty((*alpha.shape, 4), np.uint8)
    rgba[..., 3] = alpha
    for top in range(0, len(alpha), 256):  # in bands, since `take` widens its indices to 64 bits
        band = slice(top, top + 256)
        rgba[band, :, :3] = _quotients().take(alpha[band, :, None] * np.uint16(256) + colours[band])
    return rgba


@cache
def _quotients() -> NDArray[np.uint8]:
    """The straight level [alpha, premultiplied level]."""
    levels = np.arange(256)
    return np.minimum(np.rint(255 * levels / np.maximum(levels, 1)[:, None]), 255).astype(np.uint8)
