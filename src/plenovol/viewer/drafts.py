"""What is shown while the user drags: as few views as the mode needs, as large as the machine can keep up with."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.fields.displays.stereo import SEPARATION
from plenovol.jobs.job import Job
from plenovol.jobs.recipe import Recipe
from plenovol.viewer.settings import Mode

_TARGET_SECONDS = 0.015
_LEAST_SIDE, _MOST_SIDE = 192, 512  # pixels along a view's longer side
_SIDE_STEP = 32  # so that the size does not change with every draft
_DAMPING = 0.15  # the exponent by which one draft's time corrects the size
_MOST_VIEWS = 24  # More views than this share the pixels of this many.


class Drafter:
    """Adjusts the size of its drafts to how long the last ones took."""

    def __init__(self) -> None:
        self._side = 256.0

    def draw(self, job: Job, mode: Mode) -> LightField:
        rig = _views_needed(job.rig(), mode, separation_in(job.recipe))
        side = _SIDE_STEP * round(self._side / _SIDE_STEP) * math.sqrt(min(_MOST_VIEWS / math.prod(rig.shape), 1))
        scale = min(side / max(rig.camera.size), 1)
        width, height = (math.ceil(scale * length) for length in rig.camera.size)

        # The renderer draws a draft at half size and enlarges it: ask for twice the size, and send it reduced.
        field = job.renderer.render(_resized(rig, 2 * width, 2 * height), quality="draft")
        views = np.array([[np.asarray(Image.fromarray(view).reduce(2)) for view in row] for row in field.views])
        correction = (_TARGET_SECONDS / sum(field.times.values())) ** _DAMPING
        self._side = min(max(self._side * correction, _LEAST_SIDE), _MOST_SIDE)
        return replace(field, views=views, rig=_resized(rig, width, height))


def separation_in(recipe: Recipe) -> float:
    """The degrees between the eyes of a stereo pair."""
    return recipe.output.separation or SEPARATION


def _views_needed(rig: Rig, mode: Mode, separation: float) -> Rig:
    if mode in ("grid", "quilt", "panel"):
        return rig
    if mode in ("stereo", "anaglyph"):
        half = min(rig.camera.distance * math.tan(math.radians(separation / 2)), np.ptp(rig.right) / 2)
        return Rig(rig.camera, (-half, half), parallel=rig.parallel)
    return Rig(rig.camera, parallel=rig.parallel)


def _resized(rig: Rig, width: int, height: int) -> Rig:
    aspect = rig.camera.aspect or rig.camera.size[0] / rig.camera.size[1]
    return replace(rig, camera=replace(rig.camera, size=(width, height), aspect=aspect))
