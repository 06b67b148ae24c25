"""A camera that frames what can be seen of a scene, and focuses on it."""

import math
from dataclasses import replace
from itertools import product
from weakref import WeakKeyDictionary

import numpy as np

from plenovol.core.anatomical_views import default_view, orientation
from plenovol.core.camera import Camera
from plenovol.core.rig import DEFAULT_VIEW_ANGLE
from plenovol.core.scene import box_half_spaces
from plenovol.core.settings import Warp
from plenovol.errors import NothingVisible
from plenovol.kernels.inputs import FACE
from plenovol.rendering.backends.prepare import CUT_AWAY, PreparedScene
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.rendering.outline import Floats, Outline
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks

_MARGIN = 1.05
_CLEARANCE = 0.25  # the least gap before the nearest surface, against that surface's distance from the focus
_GRID_SHEAR = 4 * math.tan(math.radians(DEFAULT_VIEW_ANGLE))  # the default grid reaches four views from its middle
_FAINTEST = 1 / 16  # the opacity from which a thing too small for the preview is kept in the picture
_PREVIEW = 96  # pixels
_SURFACE = Warp("TwoDepthFar", low=0.03, high=0.5)  # a ray's depth is where it is half opaque, or else first visible

_OUTLINES: WeakKeyDictionary[PreparedScene, tuple[list[Outline], list[Outline]]] = WeakKeyDictionary()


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
    """A camera that holds all that is visible, in every view of the default grid, and focuses halfway through it.

    Args:
        renderer: Has the scene, with its look, clip planes and crop.
        view: A side of the patient, such as "left". By default the front or, for a thin slab, its face.
        azimuth: Degrees that the camera then orbits to its right.
        elevation: Degrees that it orbits upwards.
        zoom: Narrows the field of view rather than moving the camera, so it never cuts into the scene.
        fov: The vertical field of view in degrees, before any zoom.
        size: Width and height in pixels.
        aspect: The picture's width over its height, if its pixels are not square.
    """
    checks.instance("what is framed", renderer, Renderer, "use frame(Renderer(scene))")
    view = default_view(renderer.scene.volume) if view is None else view
    towards_camera, up = orientation(view, azimuth, elevation)
    zoom = checks.number("zoom", zoom, 0.1, 100)
    camera = Camera(towards_camera, (0, 0, 0), up, fov, size, aspect)
    camera = _fit(camera, visible_points(renderer, camera, _GRID_SHEAR), _GRID_SHEAR)
    return replace(camera, fov=2 * math.degrees(math.atan(math.tan(math.radians(fov) / 2) / zoom)))


def visible_points(renderer: Renderer, camera: Camera, shear: float) -> Floats:
    """World points [n, 3] that span what is visible from the direction of `camera`, wherever it stands.

    A few are the outermost visible voxels, however small, for views that slide `shear` times the camera's distance.
    The rest are the surfaces in a small preview, which knows what is hidden and where faint voxels add up to haze.
    """
    prepared, scene = renderer.prepared, renderer.scene
    alone, in_bulk = _outlines(prepared)
    # Its rays are nearly parallel, so that near things hide no more than from afar.
    preview = replace(camera, fov=5, size=(_PREVIEW, _PREVIEW), aspect=None)
    faint = _farthest(in_bulk, _side_normals(preview, 0.25))
    # The voxel around each point gives the preview a size even if all the points coincide.
    voxel = np.array(list(product((-0.5, 0.5), repeat=3))) @ prepared.parts[0].content.grid.world_from_voxel[:3, :3].T
    faint = (faint[:, None] + voxel).reshape(-1, 3)
    surfaces = _surface_points(renderer, _fit(preview, faint if len(faint) else prepared.corners, 0))

    for points in np.concatenate([surfaces, _farthest(alone, _side_normals(camera, shear))]), faint:
        if len(points) and np.ptp(points @ camera.axes[:2].T, axis=0).any():
            return points
    if len(scene.half_spaces) or scene.mask:
        raise NothingVisible(CUT_AWAY if len(scene.half_spaces) else "nothing is visible inside the mask")
    return scene.volume.corners


def _outlines(prepared: PreparedScene) -> tuple[list[Outline], list[Outline]]:
    """Of the material that shows even as a speck, and of all that could show if it filled the volume."""
    if prepared not in _OUTLINES:
        alone, in_bulk = _OUTLINES[prepared] = [], []
        corners = prepared.mask.corners if prepared.mask else None
        around_mask = np.zeros((0, 4)) if corners is None else box_half_spaces(corners.min(axis=0), corners.max(axis=0))
        for part in prepared.parts:
            half_spaces = np.vstack([part.half_spaces, around_mask])
            width = (part.spacing * (part.content.grid.last + 1)).max()
            in_bulk.append(Outline(part, half_spaces, 1 / 255, width))
            if part.kind != FACE:  # only the preview knows how much of the volume the cuts lay open
                alone.append(Outline(part, half_spaces, _FAINTEST, max(2 * part.spacing.max(), width / _PREVIEW)))
    return _OUTLINES[prepared]


def _farthest(outlines: list[Outline], directions: list[Floats]) -> Floats:
    return np.concatenate([np.zeros((0, 3)), *(outline.farthest(directions) for outline in outlines)])


def _surface_points(renderer: Renderer, camera: Camera) -> Floats:
    """Four points for each pixel that shows something, at its corners."""
    _, depth = colour_and_depth(renderer.backend, renderer.prepared, camera, _SURFACE)
    y, x = np.nonzero(np.isfinite(depth))
    corners = np.column_stack([x, y]) + np.array([(0, 0), (0, 1), (1, 0), (1, 1)])[:, None]
    slopes = (corners - np.divide(camera.size, 2)) / camera.focal_length
    rays = slopes @ camera.axes[:2] + camera.axes[2]
    return (camera.position + rays * depth[y, x, None]).reshape(-1, 3)


def edge_slopes(camera: Camera) -> Floats:
    """Half the picture's width and height, less a margin, one millimetre from the camera."""
    return np.divide(camera.size, camera.focal_length) / (2 * _MARGIN)


def _side_normals(camera: Camera, shear: float) -> list[Floats]:
    """Outward normals of the sides of the frustum, for the views at both ends of a rig."""
    return [
        side * across - (slope + tilt) * camera.axes[2]
        for across, slope in zip(camera.axes[:2], edge_slopes(camera), strict=True)
        for side in (1, -1)
        for tilt in sorted({shear, -shear})
    ]


def _fit(camera: Camera, points: Floats, shear: float) -> Camera:
    """Slide `camera`, without turning it, as close as shows all the points in views with up to this `shear`."""
    *across, depth = camera.axes @ points.T
    # Halfway through the visible depths keeps parallax, and so blur on a display, lowest.
    focus = np.quantile(depth, [0.05, 0.95]).mean()
    sweep = shear * np.abs(depth - focus)
    centre, stand = [], []
    for offsets, slope in zip(across, edge_slopes(camera), strict=True):
        after, before = ((side * offsets + sweep - slope * depth).max() for side in (1, -1))
        centre.append((after - before) / 2)
        stand.append(-(after + before) / (2 * slope))
    back = min(*stand, depth.min() - _CLEARANCE * (focus - depth.min()))
    return replace(camera, position=[*centre, back] @ camera.axes, target=[*centre, focus] @ camera.axes)
