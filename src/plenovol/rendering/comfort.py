"""Focus and depth that are easy to look at."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.display import Display
from plenovol.core.rig import Rig
from plenovol.errors import InputError
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks

_PREVIEW = 96  # pixels
_SPARE = 3  # pixels
_FAINT = 16  # levels of 255
_MOST_ROOM = 1.5  # times the first framing; content that sweeps further is left to pass behind the bezel
_MOST_SHIFT = 0.25  # of the picture's longer side, in the outermost view


def refocused(camera: Camera, focus: float) -> Camera:
    """The same picture, with the plane of no parallax `focus` mm further away."""
    if checks.number("focus", focus) <= -0.9 * camera.distance:
        raise InputError(f"focus {focus:g} is at or behind the camera, {camera.distance:.4g} mm from its target")
    return replace(camera, target=camera.target + focus * camera.axes[2])


def comfortable_depthiness(renderer: Renderer, cameras: Iterable[Camera], display: Display) -> float:
    """1, unless what is visible is so deep that the outer views would sweep it across the panel."""
    shift = 0.0
    for camera in cameras:
        preview = Rig(replace(camera, size=(_PREVIEW, _PREVIEW), aspect=display.aspect))
        depth = renderer.render(preview, "direct", depth=True).depth
        if depth is not None and (seen := depth[np.isfinite(depth)]).size:
            slide = camera.distance * math.tan(math.radians(display.cone / 2))
            parallax = np.quantile(np.abs(preview.parallax(seen)), 0.98)
            shift = max(shift, slide * parallax * min(preview.camera.focal_length) / _PREVIEW)
    return 1.0 if shift <= _MOST_SHIFT else max(round(float(_MOST_SHIFT / shift), 2), 0.01)


def room_needed(renderer: Renderer, rig: Rig) -> float:
    """How many times wider the picture must be for the outermost views to lose nothing at their sides."""
    camera = rig.camera
    wider = replace(camera, size=(2 * _PREVIEW, _PREVIEW), aspect=_MOST_ROOM * (camera.aspect or 1))
    views = renderer.render(Rig(wider, (rig.right[0], rig.right[-1])), "direct").views
    contrast = np.abs(views - 255 * np.array(renderer.scene.background)).max(axis=(0, 1, 2, 4))
    reach = np.abs(np.flatnonzero(contrast > _FAINT) + 0.5 - _PREVIEW).max(initial=0) + _SPARE
    return float(np.clip(_MOST_ROOM * reach / _PREVIEW, 1, _MOST_ROOM))
