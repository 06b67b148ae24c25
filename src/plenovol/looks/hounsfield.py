"""Recognise a CT scan by its histogram, whatever the units: air, soft tissue and a little bone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plenovol.looks.statistics import Survey
from plenovol.looks.voxel_sample import Floats

_AIR, _TISSUE = -1000.0, 45.0
# Off whole numbers, where voxels sit and rounding would decide which side they fall on.
_NUDGE = 0.137
# The bounds in HU of gas and lung, two bands that are nearly empty in CT, soft tissue, contrast, and bone.
_BANDS = np.array([-1120, -720, -400, -170, 140, 230, 3500]) + _NUDGE


class Calibration(NamedTuple):
    """The survey's values for air and for lean soft tissue."""

    air: float
    tissue: float

    def values(self, hounsfield: ArrayLike) -> Floats:
        return self.air + (np.asarray(hounsfield) - _AIR) * ((self.tissue - self.air) / (_TISSUE - _AIR))

    @property
    def is_hounsfield(self) -> bool:
        return (abs(self.air - _AIR) < 200) & (abs(self.tissue - _TISSUE) < 200)


def calibrate(survey: Survey) -> Calibration | None:
    """None if the volume does not look like CT. Less evidence is asked of values that are in HU."""
    rough = _best_pair(survey)
    # In coarsely rounded data, two neighbouring levels of noise make the same histogram.
    if rough is None or tissue_noise(survey, rough) > 200:
        return None
    return Calibration(_peaks(survey, rough, -1150, -700)[0], _peaks(survey, rough, -200, 220)[-1])


def tissue_noise(survey: Survey, calibration: Calibration) -> float:
    """The standard deviation of the noise in soft tissue, in HU."""
    low, high = calibration.values(_BANDS[3:5])
    noise = survey.noise((survey.values >= low) & (survey.values <= high))
    return noise * (_TISSUE - _AIR) / (calibration.tissue - calibration.air)


def _best_pair(survey: Survey) -> Calibration | None:
    """Try pairs of levels as air and tissue, and keep the one that explains most voxels."""
    ordered = survey.ordered
    levels = np.unique(ordered[(np.linspace(0.001, 0.99, 80) * len(ordered)).astype(int)])
    pairs = Calibration(*levels[np.array(np.triu_indices(len(levels), 1))])  # All of them at once.
    below = np.searchsorted(ordered, pairs.values(_BANDS[:, None])) / len(ordered)
    gas, between, shoulder, soft, contrast, bone = np.diff(below, axis=0)
    body, metal = 1 - below[1], 1 - below[-1]
    padding = np.minimum(below[0], (ordered == ordered[0]).mean())

    declared = pairs.is_hounsfield & (soft > 0.35 * body) & (between < np.maximum(gas, 0.05 * soft))
    evident = (
        (gas > np.maximum(0.005, 1.5 * between))
        & (soft > 0.58 * body)
        & (np.maximum(shoulder, contrast) < 0.16 * soft)
        & (bone > 0.002 * body)
        & (metal < 0.004 * body)
        & (pairs.tissue > survey.background.ceiling)
    )
    plausible = (below[0] - padding < 0.03) & (declared | evident)
    if not plausible.any():
        return None
    # Too much "bone" means that padding was taken for air, and air for tissue.
    explained = padding + gas + soft + 0.5 * bone * (bone < 0.3 * body)
    best = np.argmax(np.where(plausible, explained, -1))
    return Calibration(*np.array(pairs)[:, best])


def _peaks(survey: Survey, rough: Calibration, low: float, high: float) -> Floats:
    """The values at the histogram's clear peaks between two levels in HU: fat comes before muscle."""
    centres = np.arange(low, high, 1.0)
    edges = rough.values(np.append(centres, high) - 0.5 + _NUDGE)
    blur = np.exp(-0.5 * (np.arange(-50, 51) / 14) ** 2)
    density = np.convolve(np.diff(np.searchsorted(survey.ordered, edges)), blur, "same")
    around = np.pad(density, 1)
    clear = (density >= around[:-2]) & (density >= around[2:]) & (density >= 0.2 * density.max())
    return rough.values(centres[clear])
