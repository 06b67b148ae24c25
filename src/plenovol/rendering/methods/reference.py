"""`reference`: true pixels, each the mean of the converged ray integral over its square."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.rig import Rig
from plenovol.kernels.inputs import ONE_RAY, Supersampling
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.precision import FINE
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import RaySetup, set_up_rays
from plenovol.rendering.backends.slabs import Tile
from plenovol.rendering.summing import summed

_RAYS_PER_VOXEL = 3  # at least, across the picture
_LEAST_SIDE, _MOST_SIDE = 4, 16
_EDGE_CONTRAST = 0.75  # in the sum of red, green and blue


def true_sampling(setup: RaySetup) -> Supersampling:
    """Enough rays for every voxel, and four times as many where a pixel holds an edge."""
    side = min(max(math.ceil(_RAYS_PER_VOXEL / setup.pixels_per_voxel), _LEAST_SIDE), _MOST_SIDE)
    return Supersampling(side**2, max(side, 2 * _LEAST_SIDE) ** 2, _EDGE_CONTRAST)


def draw_true(backend: Backend, prepared: PreparedScene, rig: Rig, views: Views) -> None:
    setup = set_up_rays(prepared, rig, FINE)
    backend.cast(setup, views, [Tile(0, 0, *rig.camera.size)], true_sampling(setup))


def true_squares(
    backend: Backend, prepared: PreparedScene, rig: Rig, views: ArrayLike, corners: ArrayLike, centres_only: bool
) -> NDArray[np.float32]:
    """See `Renderer.true_squares`."""
    # One ray has no neighbours to average its errors with, and can afford finer steps.
    precision = FINE._replace(strides_per_voxel=3 * FINE.strides_per_voxel) if centres_only else FINE
    chosen, colours = (np.array(views, np.int64), np.array(corners, np.int64, order="C")), []
    for summand in prepared.summands:
        setup = set_up_rays(summand, rig, precision)
        colours.append(backend.cast_squares(setup, *chosen, ONE_RAY if centres_only else true_sampling(setup)))
    return 255 * np.clip(summed(colours, prepared.scene.background), 0, 1)
