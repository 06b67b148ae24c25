"""The looks of a micrograph's channels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from plenovol.core.scene import Lighting, Look, Projection
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks.curves import Span
from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.styles import LIGHT, fitted
from plenovol.support.checks import Vector

# Green and magenta first: they stay apart under every common colour blindness, and add up to white.
_COLORS: list[Vector] = [
    (0.0, 1.0, 0.0),
    (1.0, 0.0, 1.0),
    (0.35, 0.85, 1.0),
    (1.0, 0.55, 0.0),
    (1.0, 1.0, 1.0),
    (1.0, 1.0, 0.3),
    (0.2, 0.3, 1.0),
    (0.9, 0.1, 0.1),
]
# Stains are kept translucent, so that one shows through another, and are lit brightly to make up for it.
_GLOW = Lighting(ambient=0.75, diffuse=0.5, specular=0, direction=LIGHT.direction, occlusion=0.2)
_OPTICAL_DEPTH = 1.8  # of one stain alone


def channel_looks(volumes: Sequence[Volume], *, projection: Projection | None = None) -> tuple[Look, ...]:
    """A look for each channel of one image, in the file's colours and ranges where it has them.

    Args:
        volumes: The channels.
        projection: "composite", which is the default, or "maximum".
    """
    given = [volume.hints.color for volume in volumes]
    if len(volumes) > 1 and len(set(given)) == 1:  # One colour for all would not tell them apart.
        given = [None] * len(volumes)
    spare = [color for color in _COLORS if all(not own or np.abs(np.subtract(own, color)).max() > 0.4 for own in given)]
    spare = (spare or _COLORS) * len(volumes)
    reason = f"microscopy, as it has {len(volumes)} channel{'s' * (len(volumes) > 1)}"
    return tuple(
        replace(_channel(volume, color or spare.pop(0), projection, len(volumes)), reason=reason)
        for volume, color in zip(volumes, given, strict=True)
    )


def stain(
    stats: VolumeStatistics, color: Vector | None = None, projection: Projection | None = None, stains: int = 1
) -> Look:
    """One of so many fluorescent `stains`, in `color`, or else the file's, or else green."""
    rgb = np.array(color or stats.volume.hints.color or _COLORS[0])
    low, high = _shown_range(stats)
    if projection == "maximum":
        return Look(TransferFunction([[stats.sign * low, *rgb, 0], [stats.sign * high, *rgb, 1]]), None, "maximum")
    # What is a dim background in one slice would add up to fog along a ray.
    start = max(low, min(stats.floor, (low + high) / 2))
    shape = [[0, *(0.7 * rgb), 0], [0.3, *rgb, 0.25], [1, *rgb, 1]]
    return fitted(shape, stats, (start, high), optical_depth=_OPTICAL_DEPTH / stains**0.5, lighting=_GLOW)


def _channel(volume: Volume, color: Vector, projection: Projection | None, stains: int) -> Look:
    try:
        stats = VolumeStatistics(volume)
    except InputError:  # A blank channel must not stop the others from being drawn.
        return Look(TransferFunction([[0, *color, 0], [1, *color, 0]]), _GLOW, projection or "composite")
    return stain(stats, color, projection, stains)


def _shown_range(stats: VolumeStatistics) -> Span:
    """The file's range, unless it would leave the content dark, as the whole range of 16 bits often does."""
    if stats.volume.hints.shown_range:
        low, high = sorted(stats.sign * value for value in stats.volume.hints.shown_range)
        if low < high and stats.top > low + 0.15 * (high - low):
            return low, high
    return stats.faint_floor, stats.top
