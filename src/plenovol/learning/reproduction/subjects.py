"""The paper's volumes, or what stands in for them, and its two transfer functions."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from plenovol.core.scene import Lighting, Look, Scene
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.learning.datasets.volumes import random_volume
from plenovol.readers.load import load_volume
from plenovol.readers.phantom import heart

BACKGROUND = (49 / 255,) * 3

# Position in the value range, RGB and opacity, as in the authors' Inviwo workspaces.
_POINTS = {
    "seen": [
        (0.0040, 1.000, 0.596, 0.243, 0),
        (0.0744, 0.910, 0.498, 0.293, 0.0138),
        (0.1672, 0.937, 0.588, 0.481, 0.0138),
        (0.2928, 0.616, 0.259, 0.106, 0.0682),
        (0.3174, 0.937, 0.151, 0.256, 0.4155),
        (0.5062, 0.108, 0.618, 0.655, 0.2287),
    ],
    "new": [
        (0.0662, 0, 0, 0, 0),
        (0.4948, 0.655, 0.655, 0.655, 0.1203),
        (0.5157, 0.292, 0.581, 0.737, 0.1577),
        (0.6760, 1.000, 0.920, 0.882, 0.0996),
        (0.8297, 0.925, 0.588, 0.432, 0.2365),
    ],
}
_LIGHTING = {"seen": Lighting(0.15, 0.6, 0.4, 15), "new": None}
_UNIT_DISTANCES = 150  # across the volume, by Inviwo's rule for opacity
_HOUNSFIELD_RANGE = (20, 900)  # makes soft tissue the first function's haze, and bone its surfaces
_IN_DATA_FOLDER = {"heart": ("chest_CT.nrrd",), "head": ("colin27_T1.nii.gz", "seg3d_MR.nii.gz")}


@dataclass(frozen=True, eq=False)
class Subject:
    """`name` goes into the report, so it is never a user's file name. With no `path`, the volume is generated."""

    role: str
    name: str
    path: Path | None = None

    @cached_property
    def volume(self) -> Volume:
        if self.path:
            return load_volume(self.path)
        return heart(96).volume if self.role == "heart" else random_volume(np.random.default_rng(0))

    @cached_property
    def value_range(self) -> tuple[float, float]:
        """What stands for the paper's 0 to 255."""
        low, high = self.volume.value_range
        return _HOUNSFIELD_RANGE if low < -500 and high > 300 else (low, high)

    def look(self, which: str) -> Look:
        """The paper's look: `which` is "seen", the one that the networks train on, or "new"."""
        points = np.array(_POINTS[which])
        points[:, 0] = np.interp(points[:, 0], (0, 1), self.value_range)
        side = np.prod(self.volume.spacing * self.volume.data.shape) ** (1 / 3)
        return Look(TransferFunction(points, float(side) / _UNIT_DISTANCES), _LIGHTING[which])

    def scene(self, which: str) -> Scene:
        """The volume in the look `which`, over the paper's background."""
        look = self.look(which)
        return Scene(self.volume, look.transfer, look.lighting, BACKGROUND)


def find_subjects(role: str, given: Path | None, data: Path | None) -> list[Subject]:
    """For the role "heart" or "head": the `given` file, or else the scans in `data`, or else a generated volume."""
    if given:
        if not given.exists():
            raise InputError(f"the {role} volume {given} does not exist")
        return [Subject(role, f"the given {role}", given)]
    if not data:
        return [Subject(role, f"a generated stand-in for the {role}")]
    paths = [data / "volumes" / name for name in _IN_DATA_FOLDER[role]]
    if missing := [path for path in paths if not path.is_file()]:
        raise InputError(f"{missing[0]} does not exist: name another volume with --{role}")
    return [Subject(role, path.name.partition(".")[0], path) for path in paths]
