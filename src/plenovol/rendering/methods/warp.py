"""A light field from one view and its depth: Martin et al. 2019, sections 3.1 to 3.3."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.errors import InputError
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.backend import Backend, Views
from plenovol.rendering.backends.prepare import PreparedScene
from plenovol.rendering.backends.ray_setup import set_up_rays
from plenovol.rendering.summing import add_views
from plenovol.support import checks


def eye_depth(z_buffer: ArrayLike, near: float, far: float) -> NDArray[np.float64]:
    """Eye depth from an OpenGL Z-buffer in [0, 1] (equation 1). `Rig.disparity` takes it on to pixels."""
    if checks.positive("far", far) <= checks.positive("near", near):
        raise InputError(f"the far plane ({far:g}) must be beyond the near plane ({near:g})")
    device_z = 2 * np.asarray(z_buffer, float) - 1
    return 2 * near * far / (near + far - device_z * (far - near))


def colour_and_depth(
    backend: Backend, prepared: PreparedScene, camera: Camera, warp: Warp
) -> tuple[NDArray[np.uint8], NDArray[np.float32]]:
    """One view and, from the same pass, its eye depth in mm: infinite where the heuristic finds none."""
    if warp.heuristic == "MeanDepth":
        rule = NO_DEPTH._replace(mean=True)
    elif prepared.scene.projection == "maximum" and warp.heuristic == "IsoDepth":
        rule = NO_DEPTH  # a ray's depth is that of its peak
    elif warp.heuristic == "IsoDepth":
        low, high = prepared.scene.volume.value_range
        iso = low + (high - low) * 80 / 255 if warp.iso is None else warp.iso
        prepared = PreparedScene(prepared.scene, prepared, iso)
        rule = NO_DEPTH._replace(iso=single(prepared.stored_iso))
    else:
        rule = NO_DEPTH._replace(low=single(warp.thresholds[0]), high=single(warp.thresholds[1]))
    (image, depth), *others = (backend.look(set_up_rays(each, Rig(camera)), rule) for each in prepared.summands)
    for other_image, other_depth in others:
        add_views(image, other_image, prepared.scene.background, 1)
        depth = np.minimum(depth, other_depth)
    return image, depth


def warp_to_rig(
    backend: Backend, image: NDArray[np.uint8], depth: NDArray[Any], rig: Rig, warp: Warp, views: Views
) -> None:
    """Fill `views` from the camera's own `image` and eye `depth`."""
    parallax = rig.parallax(np.where(np.isfinite(depth), depth, np.nan if warp.spread else warp.far or np.inf))
    across, down = (
        np.multiply(rig.right, rig.camera.focal_length[0]),
        np.multiply(rig.down, rig.camera.focal_length[1]),
    )
    warp_by_disparity(backend, image, parallax, across, down, warp, views)


def warp_by_disparity(
    backend: Backend,
    image: NDArray[np.uint8],
    disparity: NDArray[Any],
    across: ArrayLike,
    down: ArrayLike,
    warp: Warp,
    views: Views,
) -> None:
    """In view (row, column), a point moves left by its disparity times `across[column]`, and up by `down[row]`.

    A pixel whose disparity is not finite takes that of the nearest pixel that has one.
    """
    backend.warp(image, fill_from_nearest(disparity, 0), np.asarray(across), np.asarray(down), warp, views)


def fill_from_nearest(values: NDArray[Any], otherwise: float) -> NDArray[Any]:
    """`values`, with the nearest finite one wherever they are not finite; all `otherwise` if none is."""
    unknown = ~np.isfinite(values)
    if unknown.all():
        return np.full_like(values, otherwise)
    if not unknown.any():
        return values
    from scipy.ndimage import distance_transform_edt

    return values[tuple(distance_transform_edt(unknown, return_distances=False, return_indices=True))]
