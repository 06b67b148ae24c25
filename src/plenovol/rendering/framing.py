"""A camera that frames what can be seen of a scene, and focuses on it."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from plenovol.core.anatomical_views import default_side, orientation
from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.errors import NothingVisible
from plenovol.kernels.depth import NO_DEPTH
from plenovol.kernels.lanes import single
from plenovol.rendering.backends.prepare import set_up_rays
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks

_PREVIEW = 192  # pixels
_MARGIN = 1.08
_CLEARANCE = 0.25  # the least gap before the nearest surface, against that surface's distance from the focus
_SPECKS = 0.0005  # the share of the picture on each side that the margin is trusted to cover
_THRESHOLDS = (
    (0.03, 0.5),
    (0.0, 0.0),
)  # opacities that count as seen; the second if nothing reaches the first


def frame(
    renderer: Renderer,
    view: str | None = None,
    *,
    azimuth: float = 0.0,
    elevation: float = 0.0,
    zoom: float = 1.0,
    fov: float = 30.0,
    size: tuple[int, int] = (512, 512),
    aspect: float | None = None,
) -> Camera:
    """Look from a side of the patient, orbited by `azimuth` and `elevation` degrees.

    With no `view` that is the front or, for a thin slab, its face.
    `zoom` narrows the field of view rather than moving the camera, so it never cuts into the scene.
    """
    checks.instance("what is framed", renderer, Renderer, "use frame(Renderer(scene))")
    view = default_side(renderer.scene.volume) if view is None else view
    towards_camera, up = orientation(view, azimuth, elevation)
    zoom = checks.number("zoom", zoom, 0.1, 100)
    camera = Camera(towards_camera, (0, 0, 0), up, fov, size, aspect)

    # The whole volume gives the same start however its axes are stored; a small part of it needs a closer one.
    box, occupied = renderer.scene.volume.corners, renderer.prepared.corners
    if 3 * np.ptp(occupied, axis=0).max() < np.ptp(box, axis=0).max():
        box = occupied
    preview = _fit(replace(camera, fov=min(fov, 30), size=(_PREVIEW, _PREVIEW), aspect=None), box, 0)
    camera = _fit(camera, _seen_points(renderer, preview), _SPECKS)
    return replace(camera, fov=2 * math.degrees(math.atan(math.tan(math.radians(fov) / 2) / zoom)))


def _seen_points(renderer: Renderer, camera: Camera) -> NDArray[np.float64]:
    """World points on the visible surfaces: four for each pixel that shows something, at its corners."""
    setup = set_up_rays(renderer.prepared, Rig(camera))
    for low, high in _THRESHOLDS:
        rule = NO_DEPTH._replace(low=single(low), high=single(high))
        _, depth = renderer.backend.look(setup, rule)
        y, x = np.nonzero(np.isfinite(depth))
        if len(x):
            corners = np.column_stack([x, y]) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])[:, None]
            slopes = (corners - _PREVIEW / 2) / camera.focal_length
            rays = slopes @ camera.axes[:2] + camera.axes[2]
            return (camera.position + rays * depth[y, x, None]).reshape(-1, 3)
    if len(renderer.scene.half_spaces):
        raise NothingVisible("nothing is visible: the clip planes or the crop box cut everything away")
    return renderer.prepared.corners


def _fit(camera: Camera, points: NDArray[np.float64], trim: float) -> Camera:
    """Slide `camera`, without turning it, as close as shows all but `trim` of the points on each side."""
    *across, depth = camera.axes @ points.T
    centre, stand = [], []
    for offsets, pixels, focal_length in zip(across, camera.size, camera.focal_length, strict=True):
        slope = pixels / (2 * focal_length * _MARGIN)
        after, before = (np.quantile(side * offsets - slope * depth, 1 - trim) for side in (1, -1))
        centre.append((after - before) / 2)
        stand.append(-(after + before) / (2 * slope))
    # Halfway through the visible depths keeps parallax, and so blur on a display, lowest.
    focus = np.quantile(depth, [0.05, 0.95]).mean()
    back = min(*stand, depth.min() - _CLEARANCE * (focus - depth.min()))
    return replace(camera, position=[*centre, back] @ camera.axes, target=[*centre, focus] @ camera.axes)
