"""Places that options name in words: a corner such as "anterior-superior-left", or a label."""

import math
import re

import numpy as np

from plenovol.core.anatomical_views import NAMED_VIEWS
from plenovol.core.scene import Box, Scene
from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector

_SAMPLES = 50_000


def corner_signs(name: str) -> np.ndarray:
    """The way that the corner lies along each RAS axis: 1, -1, or 0 if the cut goes right through."""
    words = re.findall(r"[^\s,_-]+", name.lower())
    if not words or not NAMED_VIEWS.keys() >= set(words):
        raise InputError(f"cutaway is a box of six numbers or a corner such as anterior-superior-left, not {name!r}")
    signs = np.sum([NAMED_VIEWS[word][0] for word in words], axis=0)
    if np.count_nonzero(signs) < len(words):
        raise InputError(f"the cutaway {name!r} names one axis twice")
    return signs


def corner_box(name: str, scene: Scene) -> Box:
    """From the middle of what `scene` shows of its scan, out past the named corner of all its volumes."""
    (low, high), signs, middle = bounds(scene), corner_signs(name), _middle(scene)
    low, high = np.where(signs > 0, middle, low), np.where(signs < 0, middle, high)
    return checks.vector("cutaway", low), checks.vector("cutaway", high)


def label_centre(key: str, scene: Scene) -> Vector:
    """The middle of the box round the label with this name or number."""
    if scene.labels is None:
        raise InputError(f"the target {key!r} must be a point or a label, and there are no labels")
    numbers, points = scene.labels.numbers[scene.labels.find(key)], []
    for layer in scene.labels.layers:
        inside = np.isin(layer.data, numbers)
        if inside.any():
            used = [np.flatnonzero(inside.any(axis=others))[[0, -1]] for others in ((1, 2), (0, 2), (0, 1))]
            points.append(layer.to_world(np.mean(used, axis=1)))
    if not points:
        raise InputError(f"the label {key!r} has no voxels, so it cannot be a target")
    return checks.vector("target", np.mean(points, axis=0))


def bounds(scene: Scene) -> np.ndarray:
    """The lowest and highest corner of a box that holds every volume of `scene`, with a voxel to spare."""
    layers = scene.labels.layers if scene.labels else ()
    volumes = scene.volume, *layers, *(overlay.volume for overlay in scene.overlays)
    corners = np.vstack([volume.corners for volume in volumes])
    margin = max(volume.spacing.max() for volume in volumes)
    return np.array([corners.min(axis=0) - margin, corners.max(axis=0) + margin])


def _middle(scene: Scene) -> np.ndarray:
    """A patient seldom lies in the middle of the scanner's field."""
    volume = scene.volume
    steps = np.ceil(np.divide(volume.data.shape, math.cbrt(_SAMPLES))).astype(int)
    sample = volume.data[:: steps[0], :: steps[1], :: steps[2]]
    shown = scene.transfer(sample)[..., 3] > 0 if scene.opacity else sample != 0
    values, opacities = scene.transfer.points[:, [0, 4]].T
    if scene.opacity and not volume.inverted and opacities[0] == 0 < opacities.max():
        shown |= sample >= values[np.argmax(opacities > 0)]  # A look may draw only the skin of the body that it shows.
    points = volume.to_world(np.argwhere(shown) * steps)
    planes = scene.half_spaces
    points = points[(points @ planes[:, :3].T + planes[:, 3] >= 0).all(axis=1)]
    return np.quantile(points if len(points) else volume.corners, [0.01, 0.99], axis=0).mean(axis=0)
