"""How a scan gives way to the labels and overlays inside it."""

import numpy as np

from plenovol.core.scene import Look, Projection, Scene
from plenovol.core.volume import Volume
from plenovol.looks.choose import choose_look
from plenovol.looks.voxel_sample import VoxelSample


def ghost_look(volume: Volume, projection: Projection | None = None) -> Look:
    """The look of a scan that holds labels or overlays, when no other is asked for."""
    return choose_look(volume, projection=projection)


def scan_opacity(scene: Scene) -> float:
    """The `Scene.opacity` at which the labels and overlays of `scene` show through its scan."""
    if scene.labels is None and not scene.overlays:
        return 1.0
    if scene.projection == "maximum":
        return 0.6
    sample = VoxelSample(scene.volume, 1)
    depth = sample.thickness(scene.transfer(sample.values)[..., 3]) / scene.transfer.unit_distance
    return float(np.clip(1 / depth, 0, 1))
