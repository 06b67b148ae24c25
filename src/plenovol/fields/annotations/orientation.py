"""A marker of the patient's sides, or of a stack's axes, as the camera sees them."""

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.volume import Volume
from plenovol.fields.annotations.sketch import Disc, Line, Mark, Sketch, Text, rgb

_COLOURS = np.array([(1.0, 0.5, 0.45), (0.55, 0.85, 0.45), (0.5, 0.7, 1.0)])  # of the first, second and third axis
_ARM, _RADIUS = 1.6, 0.6  # ems


def orientation_marker(volume: Volume, camera: Camera) -> Sketch:
    """A lettered disc at the end of each axis of `volume`. Those that point away from `camera` are dimmer."""
    if volume.anatomical and volume.hints.placed:
        letters, directions = "RASLPI", np.vstack([np.eye(3), -np.eye(3)])
    else:
        letters, directions = "xyz", (volume.world_from_voxel[:3, :3] / volume.spacing).T
    ends = (directions @ camera.axes.T).round(6)
    centre = _ARM + _RADIUS
    marks: list[Mark] = []
    for index in np.argsort(-ends[:, 2], kind="stable"):  # from the farthest, which nearer ones may hide
        right, down, away = ends[index].tolist()
        x, y = centre + _ARM * right, centre + _ARM * down
        colour = rgb(_COLOURS[index % 3] * (1 - 0.45 * max(away, 0)))
        marks.insert(0, Line((centre, centre), (x, y), 0.12, colour))
        marks += Disc(x, y, _RADIUS, colour), Text(letters[index], x, y, 0.85, "m", (0, 0, 0))
    return Sketch(2 * centre, 2 * centre, tuple(marks))
