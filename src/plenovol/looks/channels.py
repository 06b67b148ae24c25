"""The looks of a micrograph's channels."""

from collections.abc import Sequence

import numpy as np

from plenovol.core.scene import Look, Projection
from plenovol.core.volume import Volume
from plenovol.looks import adjust, styles
from plenovol.looks.statistics import VolumeStatistics

_COLORS = [(0.0, 1.0, 0.0), (1.0, 0.0, 1.0), (0.0, 0.6, 1.0), (1.0, 0.75, 0.0)]


def channel_looks(volumes: Sequence[Volume], *, projection: Projection | None = None) -> tuple[Look, ...]:
    """A look for each of `volumes`, the channels of one image, under `projection`."""
    looks = []
    for index, volume in enumerate(volumes):
        color = volume.hints.color or _COLORS[index % len(_COLORS)]
        look = adjust.recolor(styles.fluorescent(VolumeStatistics(volume)), np.array([[0, *color], [1, *color]]))
        looks.append(adjust.as_maximum(look) if projection == "maximum" else look)
    return tuple(looks)
