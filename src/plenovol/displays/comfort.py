"""Focus and depth that are easy to look at."""

import logging
import math
from dataclasses import replace

import numpy as np

from plenovol import checks
from plenovol.camera import Camera
from plenovol.display import Display
from plenovol.errors import InputError
from plenovol.renderer import Renderer
from plenovol.rig import Rig

_PREVIEW = 96  # pixels
_MOST_SHIFT = 0.25  # of the picture's longer side, in the outermost view


def refocused(camera: Camera, focus: float) -> Camera:
    """The same picture, with the plane of no parallax `focus` mm further away."""
    if checks.number("focus", focus) <= -0.9 * camera.distance:
        raise InputError(
            f"focus {focus:g} is at or behind the camera, {camera.distance:.4g} mm from its target"
        )
    return replace(camera, target=camera.target + focus * camera.axes[2])


def comfortable_depthiness(renderer: Renderer, cameras: list[Camera], display: Display) -> float:
    """1, unless what is visible is so deep that the outer views would sweep it across the panel."""
    shift = 0.0
    for camera in cameras:
        preview = Rig(replace(camera, size=(_PREVIEW, _PREVIEW), aspect=display.aspect))
        depth = renderer.render(preview, "direct", depth=True).depth
        if depth is not None and (seen := depth[np.isfinite(depth)]).size:
            slide = camera.distance * math.tan(math.radians(display.cone / 2))
            parallax = np.quantile(np.abs(preview.parallax(seen)), 0.98)
            shift = max(shift, slide * parallax * min(preview.camera.focal_length) / _PREVIEW)
    if shift <= _MOST_SHIFT:
        return 1.0
    depthiness = max(round(_MOST_SHIFT / shift, 2), 0.01)
    logging.getLogger(__name__).warning(
        "the scene is deep for a display, so depthiness is %g: --depthiness 1 is true to shape", depthiness
    )
    return float(depthiness)
