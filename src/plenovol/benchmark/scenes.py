"""The benchmark's scenes and rigs."""

import json
import math
from dataclasses import dataclass, replace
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
from plenovol.support import checks
from plenovol.support.checks import Vector

GENERATED = ("heart", "heart-unlit")


@dataclass(frozen=True)
class Subject:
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
    return list(GENERATED if data is None else _descriptions(data))


def load_subject(name: str, data: Path | None) -> Subject:
    checks.choice("scene", name, scene_names(data))
    if data is None:
        scene = heart()
        corners = scene.volume.corners
        scene = scene if name == "heart" else replace(scene, lighting=None)
        return Subject(scene, corners.mean(axis=0), (0.55, 0.8, 0.25), (0, 0, 1), 0.55 * np.ptp(corners, axis=0).max())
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
