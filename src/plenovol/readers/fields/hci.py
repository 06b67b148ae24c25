"""A scene of the HCI 4D light field benchmark (Honauer et al. 2016)."""

import configparser
import math
from pathlib import Path

import numpy as np

from plenovol import checks
from plenovol.analysis.maps import depth_at
from plenovol.camera import MAX_SIDE, Camera
from plenovol.errors import InputError
from plenovol.lightfield import LightField, check_size
from plenovol.readers.fields.failure import reading
from plenovol.readers.fields.folder import read_views
from plenovol.readers.fields.maps import read_map
from plenovol.rig import MAX_VIEWS_PER_AXIS, Rig

PARAMETERS_NAME = "parameters.cfg"
DISPARITY_NAME = "gt_disp_lowres.pfm"
VIEW_NAME = "input_Cam{:03}.png"

_MOST_BYTES = 1_000_000


def read_hci(parameters: Path) -> LightField:
    folder = parameters.parent
    with reading(parameters.name):
        rig = read_rig(parameters)
    check_size(*rig.shape, *rig.camera.size)
    count = math.prod(rig.shape)
    if (folder / VIEW_NAME.format(count)).exists():
        raise InputError(f"it has more views than the {count} in {PARAMETERS_NAME}")
    views = read_views([folder / VIEW_NAME.format(index) for index in range(count)], rig.shape)
    if views.shape[3:1:-1] != rig.camera.size:
        raise InputError(f"its views are {views.shape[3]}x{views.shape[2]}, not the size in {PARAMETERS_NAME}")
    if not (folder / DISPARITY_NAME).exists():
        return LightField(views, rig)
    with reading(DISPARITY_NAME):
        disparity = read_map(folder / DISPARITY_NAME)
    return LightField(views, rig, depth=depth_at(rig, disparity).astype(np.float32))


def read_rig(path: Path) -> Rig:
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
