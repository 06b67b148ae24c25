"""The benchmark's scenes and rigs."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from plenovol.core.camera import Camera
from plenovol.core.rig import Rig
from plenovol.core.scene import Lighting, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.errors import InputError
from plenovol.readers.load import load_volume
from plenovol.readers.phantom import heart
from plenovol.rendering.framing import frame
from plenovol.rendering.renderer import Renderer
from plenovol.support import checks
from plenovol.support.checks import Vector

HEART = "heart"  # the demo's, from the demo's camera


@dataclass(frozen=True)
class Subject:
    """A scene, and where its camera stands: far enough from `target` to see `half_height` mm above and below it."""

    scene: Scene
    target: Vector
    towards_camera: Vector
    up: Vector
    half_height: float

    def rig(self, name: str, turn: float = 0.0) -> Rig:
        """The "grid" or the "portrait" rig; `turn` nudges the camera sideways, in radians."""
        fov = 30 if name == "grid" else 14
        towards = np.add(
            checks.direction("towards_camera", self.towards_camera),
            turn * np.cross(self.up, self.towards_camera),
        )
        position = self.target + towards * self.half_height / math.tan(math.radians(fov / 2))
        camera = Camera(tuple(position), self.target, self.up, fov)
        return Rig.grid(camera) if name == "grid" else Rig.display(camera, "portrait")


def scene_names(data: Path | None) -> list[str]:
    """Those in the folder's scenes.json, if there is a folder, and then the demo's heart."""
    return list(dict.fromkeys([*(_descriptions(data) if data else ()), HEART]))


def load_subject(name: str, data: Path | None) -> Subject:
    checks.choice("scene", name, scene_names(data))
    if data is None or name not in _descriptions(data):
        scene = heart()
        camera = frame(Renderer(scene))
        half_height = camera.distance * math.tan(math.radians(camera.fov / 2))
        return Subject(scene, camera.target, tuple(-camera.axes[2]), camera.up, half_height)
    entry = _descriptions(data)[name]
    try:
        scene = Scene(
            load_volume(data / entry["volume"]),
            TransferFunction(entry["transfer"], entry["unit_distance"]),
            entry["lighting"] and Lighting(**entry["lighting"]),
        )
        return Subject(scene, entry["target"], entry["towards_camera"], entry["up"], entry["half_height"])
    except (KeyError, TypeError) as error:
        raise InputError(f"the scene {name!r} in {data / 'scenes.json'} is incomplete: {error}") from None


def _descriptions(data: Path) -> dict[str, Any]:
    try:
        return dict(json.loads((data / "scenes.json").read_bytes()))
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"cannot read {data / 'scenes.json'}: {getattr(error, 'strerror', error)}") from None
