"""Turntables and time series: one look, and one distance from one axis, for all frames."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from plenovol.core.anatomical_views import orientation
from plenovol.core.camera import Camera
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks

_SIDES = 24  # directions that a turntable is framed from; between them a point strays by under 1%, within the margin


def turned(camera: Camera, turns: float) -> Camera:
    """`camera`, orbited to its right by `turns` of 360 degrees about the line through its target along `up`."""
    axis = np.array(checks.direction("up", camera.up))
    arm = np.subtract(camera.position, camera.target)
    angle = 2 * math.pi * turns
    move = np.cross(axis, arm) * math.sin(angle) + (arm - axis * (arm @ axis)) * (math.cos(angle) - 1)
    return replace(camera, position=tuple(camera.position + move))


def frame_turntable(
    renderer: Renderer,
    view: str,
    *,
    azimuth: float = 0.0,
    elevation: float = 0.0,
    fov: float = 30.0,
    **options: Any,
) -> Camera:
    """As `frame`, whose parameters these are, for a camera that holds all that is visible however it is `turned`."""
    sides = [
        frame(renderer, view, azimuth=azimuth + 360 * side / _SIDES, elevation=elevation, fov=fov, **options)
        for side in range(_SIDES)
    ]
    axes, positions = np.array([side.axes for side in sides]), np.array([side.position for side in sides])
    # The axis passes through the point that is nearest to the middle of every picture.
    lateral = axes[:, :2].reshape(-1, 3)
    centre = np.linalg.lstsq(lateral, np.einsum("sij,sj->si", axes[:, :2], positions).ravel())[0]

    # Stand back until each side's own frustum, before any zoom, fits inside one that is aimed at the centre.
    unzoomed = replace(sides[0], fov=fov)
    slopes = np.divide(unzoomed.size, unzoomed.focal_length) / 2
    offsets = np.einsum("sij,sj->si", axes, centre - positions)
    distance = (offsets[:, 2] + (np.abs(offsets[:, :2]) / slopes).max(axis=1)).max()
    return replace(sides[0], position=centre - distance * axes[0, 2], target=centre, up=orientation(view)[1])
