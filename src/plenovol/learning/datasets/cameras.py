"""Random rigs, and the planes that cut into the volume in front of them."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.core.scene import ClipPlane
from plenovol.learning.datasets.design import Design
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer

# The set-up of Martin et al. 2019, in its own units of length.
_DISTANCES, _BASELINE, _NEAR, _FAR, _FOV = (35, 180), 0.5, 6, 1000, 60
_SHARE_INSIDE = 0.39  # of its cameras, within its volume's box


class Placement(NamedTuple):
    """`far` is the eye depth in mm of the far plane. `planes` clip the scene."""

    rig: Rig
    far: float
    planes: list[ClipPlane]


def place(rng: Generator, renderer: Renderer, design: Design, clipped: bool) -> Placement:
    """A rig of the kind in `design`, drawn with `rng`, for the scene of `renderer`.

    If `clipped`, one of its planes faces the camera and cuts the volume open.
    """
    choose = _paper if design.rig == "paper" else _off_axis
    rig, far, planes = choose(rng, renderer, design)
    if clipped:
        # 20% to 55% of the way through the visible box, so that every plane cuts something.
        depths = rig.camera.to_eye(renderer.prepared.corners)[:, 2]
        nearest = max(depths.min(), 0)
        planes = [*planes, _facing(rig.camera, nearest + rng.uniform(0.2, 0.55) * (depths.max() - nearest))]
    return Placement(rig, far, planes)


def _off_axis(rng: Generator, renderer: Renderer, design: Design) -> Placement:
    """Framed as by `plenovol render`, from any side. A zoomed camera pans to some part of that picture."""
    zoom, angle = (math.exp(rng.uniform(*np.log(sorted(span)))) for span in (design.zoom, design.angle))
    elevation = math.degrees(math.asin(rng.uniform(-0.98, 0.98)))
    camera = frame(renderer, azimuth=rng.uniform(0, 360), elevation=elevation, zoom=zoom, size=design.size)
    out_of_view = max(zoom - 1, 0) * camera.distance * np.divide(camera.size, camera.focal_length) / 2
    pan = rng.uniform(-0.6, 0.6, 2) * out_of_view @ camera.axes[:2]
    camera = replace(camera, position=tuple(camera.position + pan), target=tuple(camera.target + pan))
    rig = Rig.grid(camera, *design.grid, camera.distance * math.tan(math.radians(angle)))
    return Placement(rig, float(camera.to_eye(renderer.prepared.extent)[:, 2].max()), [])


def _paper(rng: Generator, renderer: Renderer, design: Design) -> Placement:
    corners = renderer.scene.volume.corners
    centre, unit = corners.mean(axis=0), paper_unit(np.ptp(corners, axis=0))
    position, target = centre + unit * _paper_positions(rng, 1)[0], centre + unit * rng.uniform(-1, 1, 3)
    camera = Camera(position, target, fov=_FOV, size=design.size)
    rig = Rig.grid(camera, *design.grid, unit * _BASELINE, parallel=True)
    return Placement(rig, unit * _FAR, [_facing(camera, unit * _NEAR)])


def paper_unit(box: NDArray[np.float64]) -> float:
    """Millimetres in the paper's unit, such that as many cameras fall inside this box as inside the paper's."""
    positions = _paper_positions(np.random.default_rng(0), 4096)
    return float(np.quantile((box / 2 / np.abs(positions)).min(axis=1), 1 - _SHARE_INSIDE))


def _paper_positions(rng: Generator, count: int) -> NDArray[np.float64]:
    towards = rng.uniform(-1, 1, (count, 3))
    return towards / np.linalg.norm(towards, axis=1, keepdims=True) * rng.uniform(*_DISTANCES, (count, 1))


def _facing(camera: Camera, depth: float) -> ClipPlane:
    forward = camera.axes[2]
    return ClipPlane(camera.position + depth * forward, forward)
