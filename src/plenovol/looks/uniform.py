"""Volumes with one value throughout, to which no look can be fitted."""

import numpy as np

from plenovol.core.scene import Look, Projection
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks import adjust
from plenovol.looks.colormaps import colormap_colors
from plenovol.support.checks import Vector

_OPTICAL_DEPTH = 1.5  # through the whole block, at the top of its window


def uniform_value(volume: Volume) -> float | None:
    """The value that all of `volume` has, if there is one: 0 if it is empty."""
    try:
        low, high = volume.value_range
    except InputError:
        return 0.0
    return low if low == high and volume.colors is None else None


def block_look(
    volume: Volume,
    color: Vector,
    projection: Projection | None = None,
    window: float | None = None,
    level: float | None = None,
    colormap: str | None = None,
) -> Look:
    """A translucent block, on a ramp from zero to its value unless a window is given. One of zeros is clear."""
    clear, full = 0.0, uniform_value(volume) or 1.0
    thickness = float(np.median(volume.spacing * volume.data.shape))
    opacity = 1.0 if projection == "maximum" else 0.2
    transfer = TransferFunction([[clear, *color, 0], [full, *color, opacity]], opacity * thickness / _OPTICAL_DEPTH)
    look = Look(transfer, None, projection or "composite", "a plain block, as all its voxels are alike")
    if window is not None or level is not None:
        look = adjust.rewindow(look, window, level)
    return look if colormap is None else adjust.recolor(look, colormap_colors(colormap))
