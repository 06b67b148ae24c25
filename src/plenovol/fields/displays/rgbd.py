"""One view beside its depth, from which Looking Glass software makes the others."""

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import distance_transform_edt

from plenovol.core.lightfield import LightField
from plenovol.core.views import with_square_pixels
from plenovol.errors import InputError

_RIM = 3  # pixels of background that take their neighbour's depth, so that outlines move with their objects


def rgbd(field: LightField) -> NDArray[np.uint8]:
    """Colour on the left. On the right, white is near, black is far and mid-grey is the plane of focus.

    The scale rests on the camera alone, so that it holds still in an animation.
    """
    if field.depth is None or field.rig is None:
        raise InputError("RGB-D needs a light field with a rig and a depth map: render it with depth=True")
    rig, depth = field.rig, field.depth
    if (unseen := ~np.isfinite(depth)).any() and not unseen.all():
        distance, nearest = distance_transform_edt(unseen, return_indices=True)
        depth = np.where(distance <= _RIM, depth[tuple(nearest)], np.inf)
    span = max(np.divide(rig.camera.size, rig.camera.focal_length)) * rig.camera.distance
    grey = np.rint(255 * np.clip(0.5 + (rig.camera.distance - depth) / span, 0, 1)).astype(np.uint8)
    halves = [_centre_view(field), np.dstack([grey] * 3)]
    return np.hstack([with_square_pixels(half, rig) for half in halves])


def _centre_view(field: LightField) -> NDArray[np.uint8]:
    """The view that the depth belongs to. A display has none, but two that are half a step to each side."""
    assert field.rig is not None
    row = field.views[np.argmin(np.abs(field.rig.down))]
    offsets = np.abs(field.rig.right)
    return np.rint(row[np.isclose(offsets, offsets.min())].mean(axis=0)).astype(np.uint8)
