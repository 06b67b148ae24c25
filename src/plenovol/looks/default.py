"""The look for a volume when none is asked for."""

from collections.abc import Callable

import numpy as np

from plenovol.core.scene import Look
from plenovol.core.volume import Volume
from plenovol.looks import styles
from plenovol.looks.hounsfield import calibrate
from plenovol.looks.labels import are_counted, find_labels, label_look
from plenovol.looks.statistics import Survey
from plenovol.looks.voxel_sample import quantile


def default_look(volume: Volume) -> Look:
    """Chosen from the data, so that one scan looks the same in any format, units or axis order."""
    survey = Survey(volume)
    calibration, labels = calibrate(survey), find_labels(survey)
    if labels is not None and (calibration is None or are_counted(labels)):
        return label_look(survey, labels)
    if calibration:
        return styles.ct("ct", survey, calibration)
    if _is_dark_on_bright(survey):
        survey = Survey(volume, -survey.sign)
    return _style(survey)(survey)


def _style(survey: Survey) -> Callable[[Survey], Look]:
    width = survey.top - survey.floor
    mostly_faint = survey.median < survey.floor + 0.4 * width
    roughness = survey.bends.max(axis=0)[survey.visible].mean() / width
    filled = survey.compactness > 0.33 and quantile(survey.core, 0.1) > survey.floor

    if _is_signed(survey):
        return styles.signed
    if survey.volume.modality in ("PT", "NM") or (mostly_faint and roughness < 0.03):
        return styles.glow
    if filled and survey.has_bright_shell:
        return styles.interior
    if survey.has_inclusions:
        return styles.glass
    if mostly_faint and roughness < 0.1:
        return styles.glow
    if filled:
        return styles.interior
    if mostly_faint and survey.compactness < 0.2:
        return styles.vessels
    return styles.surface


def _is_dark_on_bright(survey: Survey) -> bool:
    """As in bright-field and electron microscopy, or a level set that is negative inside."""
    low, high = survey.ordered[0], quantile(survey.ordered, 0.999)
    return high - quantile(survey.faces, 0.1) < 0.3 * (high - low)


def _is_signed(survey: Survey) -> bool:
    """Whether the content reaches as far below its surroundings as above, like an orbital's lobes."""
    middle = quantile(survey.faces, 0.5)
    reaches = middle - quantile(survey.ordered, 0.001), quantile(survey.ordered, 0.999) - middle
    spread = np.ptp([quantile(survey.faces, 0.05), quantile(survey.faces, 0.95)])
    return bool(min(reaches) > 0.5 * max(reaches) and spread < 0.4 * min(reaches))
