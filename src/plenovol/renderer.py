"""A scene, ready to be drawn from any rig."""

import numpy as np

from plenovol.backends.cpu import CpuBackend
from plenovol.backends.slabs import Tile
from plenovol.backends.staging import Stage, aim
from plenovol.lightfield import LightField
from plenovol.rig import Rig
from plenovol.scene import Scene


class Renderer:
    def __init__(self, scene: Scene, *, threads: int | None = None) -> None:
        self.scene = scene
        self.backend = CpuBackend(threads)
        self.stage = Stage(scene)

    def render(self, rig: Rig, method: str = "auto") -> LightField:
        views = np.empty((*rig.shape, *rig.camera.size[::-1], 3), np.uint8)
        self.backend.cast(aim(self.stage, rig), views, [Tile(0, 0, *rig.camera.size)])
        return LightField(views, rig, "direct")
