"""What is shown while the user drags: as few views as the mode needs, as large as the machine can keep up with."""

import math
from dataclasses import replace

import numpy as np
from PIL import Image

from plenovol.core.lightfield import LightField
from plenovol.core.rig import Rig
from plenovol.fields.displays.stereo import SEPARATION
from plenovol.jobs.job import Job
from plenovol.viewer.messages import Mode

_SECONDS = 0.015  # that a draft aims to take
_LEAST, _MOST = 192, 512  # pixels along a view's longer side
_STEP = 32
_MOST_VIEWS = 24  # More views than this share the pixels of this many.


class Drafter:
    def __init__(self) -> None:
        self._side = 256.0

    def draw(self, job: Job, mode: Mode) -> LightField:
        rig = _needed(job.rig(), mode)
        side = _STEP * round(self._side / _STEP) * math.sqrt(min(_MOST_VIEWS / math.prod(rig.shape), 1))
        scale = min(side / max(rig.camera.size), 1)
        width, height = (math.ceil(scale * length) for length in rig.camera.size)

        # The renderer's draft has detail for half its size, so the page is spared the other pixels.
        field = job.renderer.render(_resized(rig, 2 * width, 2 * height), quality="draft")
        views = np.array([[np.asarray(Image.fromarray(view).reduce(2)) for view in row] for row in field.views])
        self._side = min(max(self._side * (_SECONDS / sum(field.times.values())) ** 0.15, _LEAST), _MOST)
        return replace(field, views=views, rig=_resized(rig, width, height))


def _needed(rig: Rig, mode: Mode) -> Rig:
    if mode in ("grid", "quilt", "panel"):
        return rig
    if mode in ("stereo", "anaglyph"):
        half = min(rig.camera.distance * math.tan(math.radians(SEPARATION / 2)), np.ptp(rig.right) / 2)
        return Rig(rig.camera, (-half, half), parallel=rig.parallel)
    return Rig(rig.camera, parallel=rig.parallel)


def _resized(rig: Rig, width: int, height: int) -> Rig:
    aspect = rig.camera.aspect or rig.camera.size[0] / rig.camera.size[1]
    return replace(rig, camera=replace(rig.camera, size=(width, height), aspect=aspect))
