"""The layout of the HCI 4D light field benchmark (Honauer et al. 2016)."""

import configparser
import math
import warnings
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.lightfield import LightField
from plenovol.readers.fields.hci import DISPARITY_NAME, PARAMETERS_NAME, VIEW_NAME
from plenovol.rig import Rig
from plenovol.writers.data.folder import replaceable, write_folder
from plenovol.writers.data.maps import write_numbers
from plenovol.writers.output import Output
from plenovol.writers.png import write_png

_DEPTH_NAME = "gt_depth_lowres.pfm"
_MASK_NAME = "mask_valid_lowres.png"
_SENSOR_MM = 35.0  # along the longer side; only its ratio to the focal length matters


def check_hci(output: Output) -> None:
    if (rig := output.contents.rig) is None:
        raise output.refuse("the HCI layout needs the cameras, which this light field lacks: use --format views")
    even = Rig.grid(rig.camera, *rig.shape, abs(rig.baseline))
    is_even = np.allclose(rig.right + rig.down, even.right + even.down, atol=1e-6 * even.baseline)
    if not is_even or rig.baseline <= 0 or not math.isclose(*rig.camera.focal_length, rel_tol=1e-6):
        raise output.refuse("the HCI layout needs an evenly spaced grid of views with square pixels, not a display's")
    replaceable(output.path, [*_view_names(rig), PARAMETERS_NAME, DISPARITY_NAME, _DEPTH_NAME, _MASK_NAME])


def write_hci(field: LightField, path: Path) -> None:
    assert field.rig is not None and field.depth is not None
    rig, seen = field.rig, np.isfinite(field.depth)
    # The benchmark's tools expect a finite value everywhere; the mask says which are real.
    depth = np.where(seen, field.depth, field.depth[seen].max() if seen.any() else rig.camera.distance)
    disparity = rig.disparity(depth)
    extras = {
        PARAMETERS_NAME: partial(_write_parameters, rig, disparity),
        DISPARITY_NAME: partial(write_numbers, disparity),
        _DEPTH_NAME: partial(write_numbers, depth / 1000),
        _MASK_NAME: partial(write_png, seen * np.uint8(255)),
    }
    write_folder(field, path, _view_names(rig), extras)


def _view_names(rig: Rig) -> list[str]:
    return [VIEW_NAME.format(index) for index in range(math.prod(rig.shape))]


def _write_parameters(rig: Rig, disparity: NDArray[Any], path: Path) -> None:
    from scipy.spatial.transform import Rotation

    camera, (rows, columns) = rig.camera, rig.shape
    with warnings.catch_warnings(action="ignore"):  # in gimbal lock, the angles given are still right
        angles = Rotation.from_matrix(camera.axes.T * (1, -1, -1)).as_euler("xyz")  # Blender's camera
    low, high = math.floor(10 * disparity.min()) / 10, math.ceil(10 * disparity.max()) / 10
    sections: dict[str, dict[str, Any]] = {
        "intrinsics": {
            "focal_length_mm": camera.focal_length[0] * _SENSOR_MM / max(camera.size),
            "image_resolution_x_px": camera.size[0],
            "image_resolution_y_px": camera.size[1],
            "sensor_size_mm": _SENSOR_MM,
            "fstop": 100.0,  # a pinhole
        },
        "extrinsics": {
            "num_cams_x": columns,
            "num_cams_y": rows,
            "baseline_mm": rig.baseline,
            "focus_distance_m": math.inf if rig.parallel else camera.distance / 1000,
            **{f"center_cam_{axis}_m": mm / 1000 for axis, mm in zip("xyz", camera.position, strict=True)},
            **{f"center_cam_r{axis}_rad": angle for axis, angle in zip("xyz", angles.tolist(), strict=True)},
            "offset": rig.baseline * camera.focal_length[0] * rig.convergence,
        },
        "meta": {
            "scene": "volume",  # a file's name might be a patient's
            "category": "additional",
            "date": date.today(),
            "version": "v1",
            "authors": "plenovol",
            "contact": "none",
            "disp_min": low,
            "disp_max": high,
            "frustum_disp_min": low,
            "frustum_disp_max": high,
            "depth_map_scale": 1.0,
        },
    }
    parameters = configparser.ConfigParser()
    parameters.read_dict(sections)
    with path.open("w", encoding="utf-8") as file:
        parameters.write(file)
