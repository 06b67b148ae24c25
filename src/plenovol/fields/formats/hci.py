"""A scene of the HCI 4D light field benchmark (Honauer et al. 2016)."""

import configparser
import math
import warnings
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from plenovol.core.camera import MAX_SIDE, Camera
from plenovol.core.lightfield import LightField, check_size
from plenovol.core.rig import MAX_VIEWS_PER_AXIS, Rig
from plenovol.errors import InputError
from plenovol.fields.analysis.maps import depth_at
from plenovol.fields.formats.folder import read_views, replaceable, write_folder
from plenovol.fields.formats.maps import read_map, write_numbers
from plenovol.fields.media.png import write_png
from plenovol.fields.output import Output
from plenovol.support import checks
from plenovol.support.reading import reading

PARAMETERS_NAME = "parameters.cfg"
DISPARITY_NAME = "gt_disp_lowres.pfm"
VIEW_NAME = "input_Cam{:03}.png"

_MOST_BYTES = 1_000_000
_DEPTH_NAME = "gt_depth_lowres.pfm"
_MASK_NAME = "mask_valid_lowres.png"
_SENSOR_MM = 35.0  # along the longer side; only its ratio to the focal length matters


def read_hci(parameters: Path) -> LightField:
    """The scene in the folder of `parameters`, its parameters.cfg."""
    folder = parameters.parent
    with reading(parameters.name):
        rig = read_rig(parameters)
    check_size(*rig.shape, *rig.camera.size)
    count = math.prod(rig.shape)
    if (folder / VIEW_NAME.format(count)).exists():
        raise InputError(f"it has more views than the {count} in {PARAMETERS_NAME}")
    views, _ = read_views([folder / VIEW_NAME.format(index) for index in range(count)], rig.shape)
    if views.shape[3:1:-1] != rig.camera.size:
        raise InputError(f"its views are {views.shape[3]}x{views.shape[2]}, not the size in {PARAMETERS_NAME}")
    if not (folder / DISPARITY_NAME).exists():
        return LightField(views, rig)
    with reading(DISPARITY_NAME):
        disparity = read_map(folder / DISPARITY_NAME)
    return LightField(views, rig, depth=depth_at(rig, disparity).astype(np.float32))


def read_rig(path: Path) -> Rig:
    """The cameras that the parameters.cfg at `path` describes."""
    from scipy.spatial.transform import Rotation

    parameters = _parse(path)

    def number(section: str, name: str) -> float:
        if (text := parameters.get(section, name, fallback=None)) is None:
            raise InputError(f"it has no {name} under [{section}]")
        try:
            return float(text.strip("\"'"))
        except ValueError:
            raise InputError(f"{name} must be a plain number, such as 9 or 1.5, not {text[:40]!r}") from None

    def length(section: str, name: str) -> float:
        return checks.positive(name, number(section, name))

    def count(section: str, name: str, most: int) -> int:
        value = number(section, name)
        return checks.count(name, int(value) if value.is_integer() else value, most)

    width, height = (count("intrinsics", f"image_resolution_{axis}_px", MAX_SIDE) for axis in "xy")
    columns, rows = (count("extrinsics", f"num_cams_{axis}", MAX_VIEWS_PER_AXIS) for axis in "xy")
    focal = length("intrinsics", "focal_length_mm") / length("intrinsics", "sensor_size_mm") * max(width, height)
    baseline = length("extrinsics", "baseline_mm")
    parallel = number("extrinsics", "focus_distance_m") in (0, math.inf)
    distance = baseline * focal if parallel else 1000 * length("extrinsics", "focus_distance_m")
    position = 1000 * np.array([number("extrinsics", f"center_cam_{axis}_m") for axis in "xyz"])
    angles = checks.vector("the rotation", [number("extrinsics", f"center_cam_r{axis}_rad") for axis in "xyz"])
    _, up, back = Rotation.from_euler("xyz", angles).as_matrix().T  # a Blender camera looks down its -z
    fov = math.degrees(2 * math.atan(height / (2 * focal)))
    camera = Camera(position, position - distance * back, up, fov, (width, height))
    return Rig.grid(camera, rows, columns, baseline, parallel=parallel)


def _parse(path: Path) -> configparser.ConfigParser:
    if path.stat().st_size > _MOST_BYTES:
        raise InputError("it is over 1 MB")
    parameters = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=("#", ";"))
    try:
        # The format has no continued lines, so indentation means nothing.
        parameters.read_file(line.strip() for line in path.read_text("utf-8-sig").splitlines())
    except UnicodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None
    except configparser.Error as error:
        raise InputError(" ".join(error.message.replace("<???>", path.name).split())[:200]) from None
    return parameters


def check_hci(output: Output) -> None:
    """Refuse an `output` whose cameras the layout cannot describe, or that would overwrite other files."""
    if (rig := output.contents.rig) is None:
        raise output.refuse("the HCI layout needs the cameras, which this light field lacks: use --format views")
    even = Rig.grid(rig.camera, *rig.shape, abs(rig.baseline))
    is_even = np.allclose(rig.right + rig.down, even.right + even.down, atol=1e-6 * even.baseline)
    if not is_even or rig.baseline <= 0 or not math.isclose(*rig.camera.focal_length, rel_tol=1e-6):
        raise output.refuse("the HCI layout needs an evenly spaced grid of views with square pixels, not a display's")
    replaceable(output.path, [*_view_names(rig), PARAMETERS_NAME, DISPARITY_NAME, _DEPTH_NAME, _MASK_NAME])


def write_hci(field: LightField, path: Path) -> None:
    """Write `field`, which must have a rig and a depth map, as the folder `path`."""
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
