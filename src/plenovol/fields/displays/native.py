"""The image that a display's panel shows behind its lenses: each subpixel from the view it is seen in."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.settings import Device
from plenovol.errors import InputError
from plenovol.fields.displays.calibration import Calibration, load_calibration
from plenovol.fields.output import Contents, Output
from plenovol.rendering.backends.choose import choose_backend
from plenovol.support.resources import require_memory


def native_image(
    field: LightField, calibration: str | Path | Calibration, device: Device = "auto"
) -> NDArray[np.uint8]:
    """The panel's pixels [y, x, rgb] for `field`, one row of views, interleaved on `device`.

    `calibration` is the unit's visual.json, or its path.
    """
    panel = calibration if isinstance(calibration, Calibration) else load_calibration(calibration)
    check_fit(Contents.of_field(field), panel)
    views = np.ascontiguousarray(field.views[0])
    points = _sample_points(panel.width, views.shape[2]), _sample_points(panel.height, views.shape[1])
    return choose_backend(device).interleave(views, panel.phases(), points)


def check_output(output: Output) -> None:
    if output.options.calibration is None:
        raise output.refuse("a native image needs the display's own visual.json: add --calibration FILE")
    check_fit(output.contents, load_calibration(output.options.calibration))


def check_fit(contents: Contents, panel: Calibration) -> None:
    rows, _, height, width = contents.shape
    aspect = (contents.rig and contents.rig.camera.aspect) or width / height
    if rows != 1:
        raise InputError("a native image needs one row of views: use --display or Rig.display, not a grid")
    if not math.isclose(aspect, panel.aspect, rel_tol=0.01):
        raise InputError(
            f"the views have aspect {aspect:.4g} and the calibration's panel {panel.aspect:.4g}, "
            "so the picture would be stretched: leave out --display, or name the right one"
        )
    require_memory(6 * panel.width * panel.height, "the native image")


def _sample_points(panel_pixels: int, view_pixels: int) -> NDArray[np.float32]:
    """Where each panel pixel's centre lies in a view."""
    centres = (np.arange(panel_pixels) + 0.5) * view_pixels / panel_pixels - 0.5
    return np.clip(centres, 0, view_pixels - 1).astype(np.float32)
