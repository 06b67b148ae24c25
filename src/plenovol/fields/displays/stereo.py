"""Two views, one for each eye."""

import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from plenovol.core.camera import Camera
from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.core.views import with_square_pixels
from plenovol.fields.output import Output
from plenovol.support import checks

SEPARATION = 4.0  # degrees: eyes 63 mm apart, 90 cm from the screen
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


def check_output(output: Output) -> None:
    if output.contents.shape[1] < 2:
        raise output.refuse("stereo needs views side by side: add --grid 1x8")
    if output.options.separation and output.contents.rig is None:
        raise output.refuse("--separation needs a light field that knows its cameras")


def stereo_rig(camera: Camera, separation: float | None = None) -> Rig:
    """Only the two eyes: one to each side of `camera`, `separation` degrees apart as seen from its target."""
    offset = camera.distance * math.tan(math.radians(checks.number("separation", separation or SEPARATION, 0, 90)) / 2)
    return Rig(camera, (-offset, offset))


def eyes(field: LightField, separation: float = SEPARATION) -> list[NDArray[np.uint8]]:
    """The pair about the middle that is nearest to `separation` degrees apart; with no rig, the outermost."""
    rows, columns = field.views.shape[:2]
    pair = [0, columns - 1]
    if rig := field.rig:
        angles = np.degrees(np.arctan(np.divide(rig.right, rig.camera.distance)))
        pairs = [[(columns - gap) // 2, (columns - gap) // 2 + gap] for gap in range(1, columns)]
        pair = min(pairs, key=lambda pair: abs(np.ptp(angles[pair]) - separation))
        pair.sort(key=lambda column: angles[column])
    return [with_square_pixels(field.views[rows // 2, column], rig) for column in pair]


def side_by_side(field: LightField, separation: float = SEPARATION) -> NDArray[np.uint8]:
    """The left eye's view on the left, as 3D screens and headsets expect."""
    return np.hstack(eyes(field, separation))


def half_side_by_side(field: LightField, separation: float = SEPARATION) -> NDArray[np.uint8]:
    """The pair in the room of one view. The screen stretches each half back to its full width."""
    pair = eyes(field, separation)
    height, width, _ = pair[0].shape
    half = (width + 1) // 2, height
    return np.hstack([np.asarray(Image.fromarray(eye).resize(half, Image.Resampling.BICUBIC)) for eye in pair])


def anaglyph(field: LightField, separation: float = SEPARATION) -> NDArray[np.uint8]:
    """Each eye gets its view's brightness. In colour, a red vessel would be lost to the eye behind cyan."""
    left, right = (np.rint(view @ _LUMA).astype(np.uint8) for view in eyes(field, separation))
    return np.dstack([left, right, right])
