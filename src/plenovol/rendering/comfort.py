"""Focus and depth that are easy to look at."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.rendering.framing import edge_slopes, visible_points
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks

_MOST_ROOM = 1.5  # times the first framing; content that sweeps further is left to pass behind the bezel
_MOST_SHIFT = 0.25  # of the picture's longer side, in the outermost view


def refocused(camera: Camera, focus: float) -> Camera:
    """The same picture, with the plane of no parallax `focus` mm further away."""
    if checks.number("focus", focus) <= -0.9 * camera.distance:
        raise InputError(f"focus {focus:g} is at or behind the camera, {camera.distance:.4g} mm from its target")
    return replace(camera, target=camera.target + focus * camera.axes[2])


def moved_back(camera: Camera, times: float) -> Camera:
    """`camera`, this many `times` as far from its target."""
    return replace(camera, position=camera.target - times * camera.distance * camera.axes[2])


def comfortable_depthiness(renderer: Renderer, cameras: Iterable[Camera], display: Display) -> float:
    """1, unless what any of `cameras` sees is so deep that the outer views would sweep it across the panel."""
    shift = 0.0
    for camera in cameras:
        rig = Rig(replace(camera, size=(1, 1), aspect=display.aspect))
        points = camera.to_eye(visible_points(renderer, rig.camera, 0))
        pictured = (2 * np.abs(points[:, :2]) * rig.camera.focal_length < points[:, 2:]).all(axis=1)
        if pictured.any():
            slide = camera.distance * math.tan(math.radians(display.cone / 2))
            parallax = np.quantile(np.abs(rig.parallax(points[pictured, 2])), 0.98)
            shift = max(shift, slide * parallax * min(rig.camera.focal_length))
    return 1.0 if shift <= _MOST_SHIFT else max(round(float(_MOST_SHIFT / shift), 2), 0.01)


def room_needed(renderer: Renderer, rigs: Iterable[Rig], allowed_overflow: float = 1.0) -> float:
    """How many times further back the cameras must stand for the outermost views to lose nothing at their edges."""
    return float(np.clip(max(overflow(renderer, rig) for rig in rigs) / allowed_overflow, 1, _MOST_ROOM))


def overflow(renderer: Renderer, rig: Rig) -> float:
    """The distance from which a row of views would hold all that is visible, over the distance that it has."""
    camera = rig.camera
    shear = np.abs(rig.right).max() / camera.distance
    right, down, depth = camera.to_eye(visible_points(renderer, camera, shear)).T
    behind_focus = depth - camera.distance
    reach = np.column_stack([np.abs(right) + shear * np.abs(behind_focus), np.abs(down)])
    return float(((reach / edge_slopes(camera)).max(axis=1) - behind_focus).max() / camera.distance)
