"""The pictures that a page draws through an open aperture, as `tapsFor` in page/lens.js weighs the views."""

from dataclasses import replace

import numpy as np

from plenovol.core.lightfield import LightField
from plenovol.fields.analysis.refocus import view_offsets


def through_aperture(field: LightField, aperture: float) -> LightField:
    """Each view becomes the mean of those around it, which leaves only the plane of no parallax sharp.

    `aperture` runs from 0, a pinhole, to 1, the circle about the middle view that takes in every other.
    """
    down, across = view_offsets(field)
    radius = aperture * np.hypot(np.abs(down).max(), np.abs(across).max())
    if radius == 0:
        return field
    places = np.add.outer(1j * down, across).ravel()
    weights = np.clip(1 + (radius - np.abs(np.subtract.outer(places, places))) / min(radius, 0.5), 0, 1)
    weights = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    views = np.empty_like(field.views)
    for y in range(views.shape[2]):
        views[:, :, y] = np.rint(weights @ field.views[:, :, y].reshape(len(places), -1)).reshape(views[:, :, y].shape)
    return replace(field, views=views, alpha=None)
