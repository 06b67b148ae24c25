"""The scan's own grey values, for the faces that cuts leave."""

import numpy as np

from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.looks.curves import merge
from plenovol.looks.hounsfield import calibrate
from plenovol.looks.statistics import VolumeStatistics
from plenovol.support import checks


def grey_face(volume: Volume, window: float | None = None, level: float | None = None) -> TransferFunction:
    """Grey values for `Scene.cut_face`, clear in the air around the body.

    Args:
        volume: The scan that is cut.
        window: The width of the values from black to white. By default 400 HU for a CT, or else the content's range.
        level: Their centre. By default 40 HU for a CT.
    """
    stats = VolumeStatistics(volume)
    if calibration := calibrate(stats):
        clear, solid, black, white = calibration.values([-950, -900, -160, 240])
    else:
        # Neither may fat leave a brain dark, nor white matter glare where it is the brightest tissue.
        white = np.clip(stats.top, stats.times_median(1.3), stats.times_median(1.9))
        black, solid = stats.background.level, stats.floor
        clear = min(stats.background.ceiling, (black + solid) / 2)
    width = white - black if window is None else checks.positive("window", window)
    centre = (black + white) / 2 if level is None else stats.sign * checks.number("level", level)
    greys = np.array([[centre - width / 2, 0, 0, 0], [centre + width / 2, 1, 1, 1]])
    return TransferFunction(merge(greys, np.array([[clear, 0], [solid, 1]])) * (stats.sign, 1, 1, 1, 1))
