"""Recognise a CT scan by its histogram, whatever the units: air, soft tissue and a little bone."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from plenovol.looks.statistics import VolumeStatistics
from plenovol.looks.voxel_sample import Floats

_AIR, _TISSUE = -1000.0, 45.0
# Keeps bounds off whole numbers, where rounding errors would decide which side a voxel falls on.
_NUDGE = 0.137
# The bounds in HU of gas and lung, two bands that are nearly empty in CT, soft tissue, contrast, and bone.
_BANDS = np.array([-1120, -720, -400, -170, 140, 230, 3500]) + _NUDGE


class Calibration(NamedTuple):
    """The sample's values for air and for lean soft tissue."""

    air: float
    tissue: float

    def values(self, hounsfield: ArrayLike) -> Floats:
        """The sample's values for some `hounsfield` units."""
        return self.air + (np.asarray(hounsfield) - _AIR) * ((self.tissue - self.air) / (_TISSUE - _AIR))

    @property
    def is_hounsfield(self) -> bool:
        """Whether the volume's values are already about HU."""
        return (abs(self.air - _AIR) < 200) & (abs(self.tissue - _TISSUE) < 200)


def calibrate(stats: VolumeStatistics) -> Calibration | None:
    """Air and tissue in `stats`, or None if it does not look like CT. Values in HU need less evidence."""
    rough = _best_pair(stats)
    # In coarsely quantised data, two adjacent levels of noise can pass for air and tissue.
    if rough is None or tissue_noise(stats, rough) > 200:
        return None
    return Calibration(_peaks(stats, rough, -1150, -700)[0], _peaks(stats, rough, -200, 220)[-1])


def tissue_noise(stats: VolumeStatistics, calibration: Calibration) -> float:
    """The standard deviation in HU of the noise in the soft tissue of `stats`, as `calibration` locates it."""
    low, high = calibration.values(_BANDS[3:5])
    noise = stats.noise((stats.values >= low) & (stats.values <= high))
    return noise * (_TISSUE - _AIR) / (calibration.tissue - calibration.air)


def _best_pair(stats: VolumeStatistics) -> Calibration | None:
    """Try pairs of levels as air and tissue, and keep the one that explains most voxels."""
    ordered = stats.sorted_values
    levels = np.unique(ordered[(np.linspace(0.001, 0.99, 80) * len(ordered)).astype(int)])
    pairs = Calibration(*levels[np.array(np.triu_indices(len(levels), 1))])  # All of them at once.
    below = np.searchsorted(ordered, pairs.values(_BANDS[:, None])) / len(ordered)
    gas, between, shoulder, soft, contrast, bone = np.diff(below, axis=0)
    body, metal = 1 - below[1], 1 - below[-1]
    padding = np.minimum(below[0], (ordered == ordered[0]).mean())

    likely_in_hu = pairs.is_hounsfield & (soft > 0.35 * body) & (between < np.maximum(gas, 0.05 * soft))
    likely_in_any_units = (
        (gas > np.maximum(0.005, 1.5 * between))
        & (soft > 0.58 * body)
        & (np.maximum(shoulder, contrast) < 0.16 * soft)
        & (bone > 0.002 * body)
        & (metal < 0.004 * body)
        & (pairs.tissue > stats.background.ceiling)
    )
    plausible = (below[0] - padding < 0.03) & (likely_in_hu | likely_in_any_units)
    if not plausible.any():
        return None
    # Bone counts only if there is little: much means that padding was taken for air, and air for tissue.
    explained = padding + gas + soft + 0.5 * bone * (bone < 0.3 * body)
    best = np.argmax(np.where(plausible, explained, -1))
    return Calibration(*np.array(pairs)[:, best])


def _peaks(stats: VolumeStatistics, rough: Calibration, low: float, high: float) -> Floats:
    """The values at the histogram's clear peaks between `low` and `high` HU, in rising order."""
    centres = np.arange(low, high, 1.0)
    edges = rough.values(np.append(centres, high) - 0.5 + _NUDGE)
    blur = np.exp(-0.5 * (np.arange(-50, 51) / 14) ** 2)
    density = np.convolve(np.diff(np.searchsorted(stats.sorted_values, edges)), blur, "same")
    around = np.pad(density, 1)
    clear = (density >= around[:-2]) & (density >= around[2:]) & (density >= 0.2 * density.max())
    return rough.values(centres[clear])
