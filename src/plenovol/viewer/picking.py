"""What is under a click."""

from dataclasses import replace

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.core.settings import Warp
from plenovol.rendering.methods.warp import colour_and_depth
from plenovol.rendering.renderer import Renderer
from plenovol.viewer.messages import Pick
from plenovol.viewer.replies import Picked
from plenovol.viewer.studio import Studio

_OPACITIES = np.linspace(0.02, 0.98, 49)
_SURFACE_VOXELS = 3  # how thick a surface may be


def picked(studio: Studio, request: Pick) -> Picked:
    settings = request.settings
    with studio.job(studio.recipe_for(settings, draft=True)) as job:
        rig = job.rig()
        ray = _ray(rig, request.point, request.eye)
        along = _clearest_depth(job.renderer, ray)
        label = job.renderer.label_at(ray, 0, 0) if job.scene.labels else None
    focus = None if along is None else along * (ray.axes[2] @ rig.camera.axes[2]) - rig.camera.distance + settings.focus
    return Picked(to=request.id, focus=focus, label=label and label.number)


def _ray(rig: Rig, point: tuple[float, float], eye: tuple[float, float]) -> Camera:
    """A camera of one pixel. Every eye sees a point of the plane of focus at the same place in its picture."""
    camera = rig.camera
    in_focus = (np.array(point) - 0.5) * camera.size / camera.focal_length * camera.distance
    position = camera.position + rig.baseline * np.array(eye) @ camera.axes[:2]
    target = camera.target + in_focus @ camera.axes[:2]
    return replace(camera, position=position, target=target, fov=0.01, size=(1, 1), aspect=None)


def _clearest_depth(renderer: Renderer, ray: Camera) -> float | None:
    """Where the ray loses the most light within a short way.

    The eye sees a surface through haze, although the haze as a whole may absorb more than the surface does.
    """
    rules = (Warp("OneDepth", high=opacity) for opacity in _OPACITIES)
    depths = np.array([colour_and_depth(renderer.backend, renderer.prepared, ray, rule)[1].item() for rule in rules])
    depths = np.sort(depths[np.isfinite(depths)])
    if not depths.size:
        return None
    gaps = np.subtract.outer(depths, depths) / (_SURFACE_VOXELS / 2 * renderer.scene.volume.spacing.max())
    return float(depths[np.exp(-0.5 * gaps**2).sum(axis=1).argmax()])
