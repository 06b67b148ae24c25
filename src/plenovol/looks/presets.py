"""Our own looks, by name."""

import re
from collections.abc import Callable, Iterable
from functools import partial

import numpy as np

from plenovol.core.scene import Lighting, Look
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.looks import signed, styles, uptake
from plenovol.looks.channels import stain
from plenovol.looks.hounsfield import calibrate
from plenovol.looks.inviwo_units import relative_transfer
from plenovol.looks.statistics import VolumeStatistics

# The transfer functions of Martin et al. (2019): rows of position, red, green, blue and opacity.
_MARTIN_HEART = [
    [0.0040, 1.000, 0.596, 0.243, 0],
    [0.0744, 0.910, 0.498, 0.293, 0.0138],
    [0.1672, 0.937, 0.588, 0.481, 0.0138],
    [0.2928, 0.616, 0.259, 0.106, 0.0682],
    [0.3174, 0.937, 0.151, 0.256, 0.4155],
    [0.5062, 0.108, 0.618, 0.655, 0.2287],
]
# Its first colour is saved as negative, so the colour is black up to the second row here.
_MARTIN_HEAD = [
    [0.0662, 0.000, 0.000, 0.000, 0],
    [0.3400, 0.000, 0.000, 0.000, 0.0769],
    [0.4948, 0.655, 0.655, 0.655, 0.1203],
    [0.5157, 0.292, 0.581, 0.737, 0.1577],
    [0.6760, 1.000, 0.920, 0.882, 0.0996],
    [0.8297, 0.925, 0.588, 0.432, 0.2365],
]


def _ct(name: str, stats: VolumeStatistics) -> Look:
    """Values in HU are trusted as they are; a CT in other units is calibrated by its air and tissue."""
    calibration = calibrate(stats)
    trusted = calibration and calibration.is_hounsfield and stats.sign > 0
    return styles.ct(name, stats, None if trusted else calibration)


def _martin(points: list[list[float]], lighting: Lighting | None, stats: VolumeStatistics) -> Look:
    return Look(relative_transfer(np.array(points), stats.volume), lighting)


PRESETS: dict[str, Callable[[VolumeStatistics], Look]] = {
    **{name: partial(_ct, name) for name in styles.CT},
    "mr": styles.interior,
    "mr-skin": styles.skin,
    "mr-angiography": styles.vessels,
    "pet": uptake.uptake,
    "glow": styles.glow,
    "signed": signed.signed,
    "microscopy": stain,
    "tomogram": styles.tomogram,
    "density": styles.density,
    "mask": styles.solid,
    "surface": styles.surface,
    "glass": styles.glass,
    "paper-heart": partial(_martin, _MARTIN_HEART, Lighting(0.15, 0.6, 0.4, 15)),
    "paper-head": partial(_martin, _MARTIN_HEAD, None),
}


def preset_look(name: str, volume: Volume) -> Look:
    """The preset called `name`, fitted to `volume`."""
    return PRESETS[match_name(name, PRESETS)](VolumeStatistics(volume))


def match_name(name: str, names: Iterable[str]) -> str:
    """The one of `names` that `name` means, whatever the case, spaces, hyphens and underscores."""
    names = list(names)

    def bare(text: str) -> str:
        return re.sub(r"[\s_-]", "", text).casefold()

    matches = [name] if name in names else [known for known in names if bare(known) == bare(name)]
    if len(matches) != 1:
        raise InputError(f"unknown preset {name!r}: choose from {', '.join(matches or names)}")
    return matches[0]
