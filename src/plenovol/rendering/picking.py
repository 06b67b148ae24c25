"""Which label a pixel shows."""

import numpy as np
from numpy.typing import NDArray

from plenovol.core.camera import Camera
from plenovol.core.labels import Label
from plenovol.core.scene import Scene, box_half_spaces
from plenovol.core.volume import Volume

_SAMPLES_PER_VOXEL = 4


def label_at(scene: Scene, camera: Camera, x: float, y: float) -> Label | None:
    """The label that adds most to the ray through pixel (x, y), judged from the nearest voxels."""
    if (labels := scene.labels) is None or not len(labels):
        return None
    slopes = (np.array([x, y]) - (np.array(camera.size) - 1) / 2) / camera.focal_length
    depths = camera.to_eye(np.concatenate([layer.corners for layer in labels.layers]))[:, 2]
    spacing = np.concatenate([layer.spacing for layer in labels.layers])
    depths = np.arange(
        max(depths.min() - spacing.max(), 0), depths.max() + spacing.max(), spacing.min() / _SAMPLES_PER_VOXEL
    )
    points = camera.position + depths[:, None] * (slopes @ camera.axes[:2] + camera.axes[2])

    numbers = np.column_stack([_nearest(layer, points) for layer in labels.layers]) * _kept(scene, points)[:, None]
    entered = numbers[(numbers != 0) & (np.diff(numbers, axis=0, prepend=0) != 0)]
    indices = np.searchsorted(labels.numbers, entered)
    opacities = labels.opacities[indices]
    weights = np.bincount(indices, opacities * np.cumprod(np.append(1, 1 - opacities))[:-1], 1)
    return labels[int(weights.argmax())] if weights.any() else None


def _kept(scene: Scene, points: NDArray[np.float64]) -> NDArray[np.bool_]:
    kept = np.ones(len(points), bool) if scene.mask is None else _nearest(scene.mask, points) != 0
    if scene.spare_labels:
        return kept
    homogeneous = np.column_stack([points, np.ones(len(points))])
    if scene.cutaway:
        kept &= (homogeneous @ box_half_spaces(*np.array(scene.cutaway)).T < 0).any(axis=1)
    return kept & (homogeneous @ scene.half_spaces.T >= 0).all(axis=1)


def _nearest(volume: Volume, points: NDArray[np.float64]) -> NDArray[np.float64]:
    """0 beyond the volume."""
    voxels = np.rint(points @ volume.voxel_from_world[:3, :3].T + volume.voxel_from_world[:3, 3]).astype(int)
    inside = ((voxels >= 0) & (voxels < volume.data.shape)).all(axis=1)
    values = np.zeros(len(points))
    values[inside] = volume.data[tuple(voxels[inside].T)]
    return np.where(np.isfinite(values), values, 0)
