"""Everything about a picture that does not depend on the camera."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector

Projection = Literal["composite", "maximum"]


@dataclass(frozen=True)
class Lighting:
    """Two-sided Phong lighting from one distant white light that is fixed to the rig.

    Args:
        ambient: The share of a sample's colour that shows whichever way it faces.
        diffuse: The share that is added where it faces the light.
        specular: The brightness of highlights.
        shininess: Their exponent: a higher one makes them smaller.
        direction: The way the light travels, along the camera's right, down and forward axes.
    """

    ambient: float = 0.3
    diffuse: float = 0.7
    specular: float = 0.2
    shininess: float = 15.0
    direction: Vector = (0.0, 0.0, 1.0)

    def __post_init__(self) -> None:
        vars(self).update(
            ambient=checks.number("ambient", self.ambient, 0, 2),
            diffuse=checks.number("diffuse", self.diffuse, 0, 2),
            specular=checks.number("specular", self.specular, 0, 2),
            shininess=checks.number("shininess", self.shininess, 0, 1000),
            direction=checks.direction("the light's direction", self.direction),
        )


@dataclass(frozen=True)
class ClipPlane:
    """Keeps the side that `normal` points to, as VTK does. `point` is on the plane, in RAS mm."""

    point: Vector
    normal: Vector

    def __post_init__(self) -> None:
        vars(self).update(
            point=checks.vector("a clip plane's point", self.point),
            normal=checks.direction("a clip plane's normal", self.normal),
        )


@dataclass(frozen=True, eq=False)
class Scene:
    """A volume and how it looks. Change one with `dataclasses.replace`.

    Args:
        volume: The voxels, and where they lie.
        transfer: The colour and opacity of each value.
        lighting: None is unlit.
        background: Red, green and blue from 0 to 1, a colour's name, or #rrggbb.
        clip_planes: Only what every plane keeps is drawn.
        crop: The lowest and the highest corner, in RAS mm, of the box to keep.
        projection: "maximum" shows each ray's highest value, as its colour times its opacity, unlit.
    """

    volume: Volume
    transfer: TransferFunction
    lighting: Lighting | None = field(default_factory=Lighting)
    background: Vector = (0.0, 0.0, 0.0)
    clip_planes: Sequence[ClipPlane] = ()
    crop: tuple[Vector, Vector] | None = None
    projection: Projection = "composite"

    def __post_init__(self) -> None:
        checks.instance("a scene's volume", self.volume, Volume, "use load_volume(path) or Volume(array)")
        checks.instance(
            "transfer", self.transfer, TransferFunction, "use TransferFunction(points), or a Look's .transfer"
        )
        if self.lighting is not None:
            checks.instance("lighting", self.lighting, Lighting, "use Lighting(), or None for unlit")
        for plane in self.clip_planes:
            checks.instance("a clip plane", plane, ClipPlane, "use ClipPlane(point, normal)")
        checks.choice("projection", self.projection, get_args(Projection))
        vars(self).update(background=checks.colour("background", self.background), clip_planes=tuple(self.clip_planes))
        if self.crop is not None:
            low, high = checks.finite_array("crop", self.crop, (2, 3), "two corners of three numbers")
            if (low >= high).any():
                raise InputError("the crop box is empty: its first corner must be the lower on every axis")
            vars(self).update(crop=(tuple(low.tolist()), tuple(high.tolist())))

    @property
    def half_spaces(self) -> NDArray[np.float64]:
        """Rows (a, b, c, d) of the clip planes and the crop box: ax + by + cz + d >= 0 is kept."""
        rows = [(*plane.normal, -np.dot(plane.normal, plane.point)) for plane in self.clip_planes]
        planes = np.array(rows, dtype=np.float64).reshape(-1, 4)
        return planes if self.crop is None else np.vstack([planes, box_half_spaces(*np.array(self.crop))])


def box_half_spaces(low: NDArray[np.floating], high: NDArray[np.floating]) -> NDArray[np.float64]:
    """The six half-spaces whose intersection is the axis-aligned box with corners `low` and `high`."""
    return np.vstack([np.column_stack([np.eye(3), -low]), np.column_stack([-np.eye(3), high])])


@dataclass(frozen=True, eq=False)
class Look:
    """The part of a scene that a preset or a transfer function file describes."""

    transfer: TransferFunction
    lighting: Lighting | None = field(default_factory=Lighting)
    projection: Projection = "composite"
