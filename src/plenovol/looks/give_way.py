"""How a scan gives way to the labels and overlays inside it."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.scene import Scene
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.looks.voxel_sample import Floats, VoxelSample, nearest, points_where

# Of a typical line right through the scan. Half the light from its centre gets out, whichever way one looks.
GHOST_DEPTH = 1.2
FACE_OVER_OVERLAYS = 0.45  # the opacity of a grey cut face, through which overlays show as on a fused slice
_GREY_UNDER_MAXIMUM, _COLOUR_UNDER_MAXIMUM = 0.45, 0.75
_SAMPLES = 30_000


def scan_opacity(scene: Scene) -> float:
    """The `Scene.opacity` at which the labels and overlays of `scene` show through its scan, from every side."""
    if not scene.overlays and (scene.labels is None or not scene.labels.opacities.any()):
        return 1.0
    if scene.projection == "maximum":
        is_grey = not np.ptp(scene.transfer.points[:, 1:4], axis=1).any()
        return _GREY_UNDER_MAXIMUM if is_grey else _COLOUR_UNDER_MAXIMUM
    if not (scene.overlays and scene.cut_face) and _laid_open(scene):
        return 1.0
    try:
        sample = VoxelSample(scene.volume, 1, _SAMPLES)
    except InputError:  # A constant scan, which a transfer function of the user's own can still draw.
        opacity = float(scene.transfer(scene.volume.data[0, 0, 0])[3])
        width = float(np.median(scene.volume.spacing * scene.volume.data.shape))
        clear_enough = 1 - np.exp(-GHOST_DEPTH * scene.transfer.unit_distance / width)
        return float(clear_enough / opacity) if opacity > clear_enough else 1.0
    points = scene.transfer.points
    opacities = np.nan_to_num(np.interp(sample.interpolated, points[:, 0], points[:, 4])).astype(np.float32)
    weights = np.full(sample.values.shape, 1 / scene.transfer.unit_distance)
    if scene.mask is not None:
        weights *= nearest(scene.mask, sample.positions) != 0
    if scene.transfer.gradient_opacity is not None:
        weights *= np.interp(sample.gradients, *scene.transfer.gradient_opacity.T)
    if not (opacities * weights).any():
        return 1.0

    def depth(factor: float) -> float:
        return sample.thickness(weights * -np.log1p(-np.minimum(factor * opacities, 1 - 1e-6)).mean(axis=0))

    # The depth is proportional to a small factor, and grows faster as opacities near 1.
    factor = min(1.0, 1e-3 * GHOST_DEPTH / depth(1e-3))
    for _ in range(3):
        factor = min(1.0, factor * (GHOST_DEPTH / depth(factor)) ** 0.5)
    return factor


def _laid_open(scene: Scene) -> bool:
    """Whether a clip plane or the cutaway reaches a fair part of what is inside, so that the scan can stay solid."""
    if not scene.clip_planes and scene.cutaway is None:
        return False
    points = np.vstack(list(_inside_points(scene)))
    removed = np.zeros(len(points), bool)
    for plane in scene.clip_planes:
        removed |= (points - plane.point) @ plane.normal < 0
    if scene.cutaway is not None:
        removed |= ((points > scene.cutaway[0]) & (points < scene.cutaway[1])).all(axis=1)
    return bool(removed.sum() > 0.05 * len(points))


def _inside_points(scene: Scene) -> Iterator[Floats]:
    if labels := scene.labels:
        shown = labels.numbers[labels.opacities > 0]
        yield from (points_where(layer, lambda values: np.isin(values, shown)) for layer in labels.layers)
    for overlay in scene.overlays:
        yield points_where(overlay.volume, partial(_is_dense, overlay.transfer))


def _is_dense(transfer: TransferFunction, values: NDArray[Any]) -> NDArray[np.bool_]:
    knots, opacities = transfer.points[:, [0, 4]].T
    return np.asarray(np.interp(values, knots, opacities) > 0.1 * opacities.max())
