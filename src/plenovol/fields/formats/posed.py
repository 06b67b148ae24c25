"""Folders of views with their cameras, for radiance fields and multi-view stereo: transforms.json and COLMAP text.

A sheared view is an ordinary pinhole camera with the rig's orientation, whose principal point is off centre.
"""

import json
import math
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.fields.formats.folder import replaceable, view_names, write_folder
from plenovol.fields.formats.maps import write_numbers
from plenovol.fields.output import Output

TRANSFORMS_NAME = "transforms.json"
COLMAP_NAMES = CAMERAS_NAME, IMAGES_NAME, POINTS_NAME = "cameras.txt", "images.txt", "points3D.txt"

_POINTS_ACROSS = 128  # pixels along the longer side that become COLMAP's points


class _View(NamedTuple):
    """`position` is in RAS mm. `principal_point` is in pixels from the picture's corner, as both formats count."""

    place: tuple[int, ...]
    name: str
    position: NDArray[np.float64]
    principal_point: list[float]

    @property
    def depth_name(self) -> str:
        return f"{Path(self.name).stem}.depth.npy"


def _views(rig: Rig) -> Iterator[_View]:
    camera = rig.camera
    for (row, column), name in zip(np.ndindex(rig.shape), view_names(*rig.shape), strict=True):
        offset = np.array([rig.right[column], rig.down[row]])
        principal_point = np.divide(camera.size, 2) + offset * camera.focal_length * rig.convergence
        yield _View((row, column), name, camera.position + offset @ camera.axes[:2], principal_point.tolist())


def _rig_of(output: Output) -> Rig:
    if output.contents.rig is None:
        raise output.refuse(
            f"{output.options.format} needs the cameras, which this light field lacks: use --format views"
        )
    return output.contents.rig


def check_nerf(output: Output) -> None:
    """Refuse an `output` with no cameras, or that would overwrite other files."""
    names = [name for view in _views(_rig_of(output)) for name in (view.name, view.depth_name)]
    replaceable(output.path, [*names, TRANSFORMS_NAME])


def check_colmap(output: Output) -> None:
    """Refuse an `output` with no cameras, or that would overwrite other files."""
    replaceable(output.path, [*view_names(*_rig_of(output).shape), *COLMAP_NAMES])


def write_nerf(field: LightField, path: Path) -> None:
    """Write `field` as the folder `path`, as Nerfstudio reads it: poses in metres, and any depth maps in mm."""
    assert field.rig is not None
    camera, frames, extras = field.rig.camera, [], {}
    for view in _views(field.rig):
        world_from_camera = np.eye(4)
        world_from_camera[:3, :3] = camera.axes.T * (1, -1, -1)  # OpenGL's axes: right, up and back
        world_from_camera[:3, 3] = view.position / 1000
        cx, cy = view.principal_point
        frames.append({"file_path": view.name, "cx": cx, "cy": cy, "transform_matrix": world_from_camera.tolist()})
        if field.view_depths is not None:
            frames[-1]["depth_file_path"] = view.depth_name
            extras[view.depth_name] = partial(_write_depth, field.view_depths[view.place])
    (width, height), (fl_x, fl_y) = camera.size, camera.focal_length
    document: dict[str, Any] = {"camera_model": "OPENCV", "w": width, "h": height, "fl_x": fl_x, "fl_y": fl_y}
    # The first NeRF's loader reads only this angle. Where that would misplace the views, its absence stops it.
    if field.rig.parallel and math.isclose(fl_x, fl_y):
        document["camera_angle_x"] = 2 * math.atan(width / (2 * fl_x))
    text = json.dumps(document | {"frames": frames}, indent=1)
    write_folder(field, path, view_names(*field.rig.shape), extras | {TRANSFORMS_NAME: partial(_write_lines, [text])})


def _write_depth(depth: NDArray[np.float32], path: Path) -> None:
    write_numbers(np.where(np.isfinite(depth), depth, np.float32(0)), path)


def write_colmap(field: LightField, path: Path) -> None:
    """Write `field` as the folder `path`, which is also a COLMAP text model in mm, with a camera for each view."""
    from scipy.spatial.transform import Rotation

    assert field.rig is not None
    camera = field.rig.camera
    x, y, z, w = Rotation.from_matrix(camera.axes).as_quat(canonical=True).tolist()
    cameras = ["# CAMERA_ID MODEL WIDTH HEIGHT FX FY CX CY"]
    images = ["# IMAGE_ID QW QX QY QZ TX TY TZ CAMERA_ID NAME, and then a line of no key points"]
    for number, view in enumerate(_views(field.rig), 1):
        cameras.append(_line(number, "PINHOLE", *camera.size, *camera.focal_length, *view.principal_point))
        images += [_line(number, w, x, y, z, *(-camera.axes @ view.position), number, view.name), ""]
    points = ["# POINT3D_ID X Y Z R G B ERROR", *_points(field)]
    extras = {
        name: partial(_write_lines, lines) for name, lines in zip(COLMAP_NAMES, (cameras, images, points), strict=True)
    }
    write_folder(field, path, view_names(*field.rig.shape), extras)


def _points(field: LightField) -> Iterator[str]:
    """A sample of the depth map, in the colours of the middle view: what Gaussian splatting starts from."""
    if field.depth is None or field.rig is None:
        return
    camera, (row, column) = field.rig.camera, field.centre
    step = math.ceil(max(camera.size) / _POINTS_ACROSS)
    pixels = step * np.argwhere(np.isfinite(field.depth[::step, ::step]))
    slopes = (pixels[:, ::-1] + 0.5 - np.divide(camera.size, 2)) / camera.focal_length
    places = camera.position + (slopes @ camera.axes[:2] + camera.axes[2]) * field.depth[*pixels.T, None]
    for number, (place, colour) in enumerate(zip(places, field.views[row, column][*pixels.T], strict=True), 1):
        yield _line(number, *place, *colour, 0)


def _line(*values: object) -> str:
    return " ".join(map(str, values))


def _write_lines(lines: list[str], path: Path) -> None:
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8", newline="\n")


def write_view_depths(field: LightField, path: Path) -> None:
    """Write the depth maps of all the views of `field` to `path`, as one array [row, column, y, x] in mm."""
    write_numbers(np.asarray(field.view_depths), path)
