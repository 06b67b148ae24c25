"""Named anatomical views."""

import math

import numpy as np

from plenovol.core.volume import Volume
from plenovol.support import checks
from plenovol.support.checks import Vector

# The direction from the patient to the camera, and up, in RAS.
SIDES: dict[str, tuple[Vector, Vector]] = {
    "anterior": ((0, 1, 0), (0, 0, 1)),
    "posterior": ((0, -1, 0), (0, 0, 1)),
    "left": ((-1, 0, 0), (0, 0, 1)),
    "right": ((1, 0, 0), (0, 0, 1)),
    "superior": ((0, 0, 1), (0, 1, 0)),
    "inferior": ((0, 0, -1), (0, 1, 0)),
}
SIDES |= {
    "front": SIDES["anterior"],
    "back": SIDES["posterior"],
    "top": SIDES["superior"],
    "bottom": SIDES["inferior"],
}
_THIN = 1 / 8  # of a slab's width
_AS_SLICES_ARE_READ = "left", "anterior", "inferior"  # sagittal, coronal and axial


def default_side(volume: Volume) -> str:
    """The front, unless the volume is a slab so thin that it would be little more than a line from there."""
    lengths = volume.spacing * (np.array(volume.data.shape) - 1)
    thinnest, width, _ = np.argsort(lengths)
    if lengths[thinnest] >= _THIN * lengths[width]:
        return "anterior"
    return _AS_SLICES_ARE_READ[np.abs(volume.voxel_from_world[thinnest, :3]).argmax()]


def orientation(view: str, azimuth: float = 0.0, elevation: float = 0.0) -> tuple[Vector, Vector]:
    """The direction to the camera, and up, after it orbits to its right by `azimuth` and up by `elevation`."""
    checks.choice("view", str(view).lower(), SIDES)
    back, up = np.array(SIDES[view.lower()], float)
    turn, rise = (
        math.radians(checks.number("azimuth", azimuth)),
        math.radians(checks.number("elevation", elevation)),
    )
    back = back * math.cos(turn) + np.cross(up, back) * math.sin(turn)
    back, up = back * math.cos(rise) + up * math.sin(rise), up * math.cos(rise) - back * math.sin(rise)
    return checks.vector("view", back), checks.vector("up", up)
