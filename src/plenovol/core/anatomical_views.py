"""Named anatomical views."""

import math

import numpy as np

from plenovol.core.volume import Volume
from plenovol.support import checks
from plenovol.support.checks import Vector

# The direction from the patient to the camera, and up, in RAS.
NAMED_VIEWS: dict[str, tuple[Vector, Vector]] = {
    "anterior": ((0, 1, 0), (0, 0, 1)),
    "posterior": ((0, -1, 0), (0, 0, 1)),
    "left": ((-1, 0, 0), (0, 0, 1)),
    "right": ((1, 0, 0), (0, 0, 1)),
    "superior": ((0, 0, 1), (0, 1, 0)),
    "inferior": ((0, 0, -1), (0, 1, 0)),
}
NAMED_VIEWS |= {
    "front": NAMED_VIEWS["anterior"],
    "back": NAMED_VIEWS["posterior"],
    "top": NAMED_VIEWS["superior"],
    "bottom": NAMED_VIEWS["inferior"],
}
_THIN = 1 / 8  # the thickness over the width, below which a volume is a slab
_THIN_SPECIMEN = 0.3  # Its axes mean nothing, and a stack is often given as [z, y, x].
_SLICE_VIEWS = "left", "anterior", "inferior"  # from which radiologists see sagittal, coronal and axial slices


def default_view(volume: Volume) -> str:
    """The name of the view to start from: anterior, unless `volume` is a thin slab, which is shown face on."""
    lengths = volume.spacing * (np.array(volume.data.shape) - 1)
    thinnest, width, _ = np.argsort(lengths)
    if lengths[thinnest] >= (_THIN if volume.anatomical else _THIN_SPECIMEN) * lengths[width]:
        return "anterior"
    return _SLICE_VIEWS[np.abs(volume.voxel_from_world[thinnest, :3]).argmax()]


def orientation(view: str, azimuth: float = 0.0, elevation: float = 0.0) -> tuple[Vector, Vector]:
    """The direction to the camera, and up, in RAS.

    The camera starts at the named `view`, and orbits `azimuth` degrees to its right and `elevation` degrees up.
    """
    checks.choice("view", str(view).lower(), NAMED_VIEWS)
    back, up = np.array(NAMED_VIEWS[view.lower()], float)
    turn, rise = (
        math.radians(checks.number("azimuth", azimuth)),
        math.radians(checks.number("elevation", elevation)),
    )
    back = back * math.cos(turn) + np.cross(up, back) * math.sin(turn)
    back, up = back * math.cos(rise) + up * math.sin(rise), up * math.cos(rise) - back * math.sin(rise)
    return checks.vector("view", back), checks.vector("up", up)
