"""Everything about a picture that does not depend on the camera."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from plenovol.core.labels import Segmentation
from plenovol.core.transfer import TransferFunction
from plenovol.core.volume import Volume
from plenovol.errors import InputError
from plenovol.support import checks
from plenovol.support.checks import Vector

Projection = Literal["composite", "maximum"]
Box = tuple[Vector, Vector]  # the lowest and the highest corner, in RAS mm

MOST_OVERLAYS = 15


@dataclass(frozen=True)
class Lighting:
    """Two-sided Phong lighting from one distant white light that is fixed to the rig.

    Args:
        ambient: The share of a sample's colour that shows whichever way it faces.
        diffuse: The share that is added where it faces the light.
        specular: The brightness of highlights.
        shininess: Their exponent: a higher one makes them smaller.
        direction: The way the light travels, along the camera's right, down and forward axes.
        occlusion: How much creases and hollows are darkened, from 0 to 1.
    """

    ambient: float = 0.3
    diffuse: float = 0.7
    specular: float = 0.2
    shininess: float = 15.0
    direction: Vector = (0.0, 0.0, 1.0)
    occlusion: float = 0.0

    def __post_init__(self) -> None:
        vars(self).update(
            ambient=checks.number("ambient", self.ambient, 0, 2),
            diffuse=checks.number("diffuse", self.diffuse, 0, 2),
            specular=checks.number("specular", self.specular, 0, 2),
            shininess=checks.number("shininess", self.shininess, 0, 1000),
            direction=checks.direction("the light's direction", self.direction),
            occlusion=checks.number("occlusion", self.occlusion, 0, 1),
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
class Overlay:
    """A further volume in a scene, on a grid of its own.

    Args:
        volume: The voxels, and where they lie.
        transfer: The colour and opacity of each value.
        opacity: A factor from 0 to 1 on every opacity of `transfer`.
        lit: Whether it takes the scene's lighting. Otherwise it glows.
        name: For legends and the viewer.
    """

    volume: Volume
    transfer: TransferFunction
    opacity: float = 1.0
    lit: bool = True
    name: str = ""

    def __post_init__(self) -> None:
        checks.instance("an overlay's volume", self.volume, Volume, "use load_volume(path) or Volume(array)")
        checks.instance("an overlay's transfer", self.transfer, TransferFunction, "use TransferFunction(points)")
        vars(self).update(opacity=checks.number("an overlay's opacity", self.opacity, 0, 1))


@dataclass(frozen=True, eq=False)
class Scene:
    """Volumes and how they look. Change one with `dataclasses.replace`.

    Args:
        volume: The voxels, and where they lie.
        transfer: The colour and opacity of each value.
        lighting: None is unlit.
        background: Red, green and blue from 0 to 1, a colour's name, or #rrggbb.
        clip_planes: Only what every plane keeps is drawn.
        crop: The lowest and the highest corner, in RAS mm, of the box to keep.
        projection: "maximum" shows each ray's highest value, as its colour times its opacity, unlit.
            The projections of several volumes are added.
        opacity: A factor from 0 to 1 on every opacity of `transfer`. With 0, only overlays and labels are drawn.
        overlays: Further volumes, mixed with the first along every ray.
        labels: Structures that are drawn as surfaces.
        mask: Nothing is drawn outside its voxels that are not zero.
        cutaway: The lowest and the highest corner, in RAS mm, of a box to remove.
        cut_face: Paints the faces that cuts leave in `volume`, unlit. Its opacity is that of the face.
        spare_labels: Whether labels stay whole, whatever the cuts.
    """

    volume: Volume
    transfer: TransferFunction
    lighting: Lighting | None = field(default_factory=Lighting)
    background: Vector = (0.0, 0.0, 0.0)
    clip_planes: Sequence[ClipPlane] = ()
    crop: Box | None = None
    projection: Projection = "composite"
    opacity: float = 1.0
    overlays: Sequence[Overlay] = ()
    labels: Segmentation | None = None
    mask: Volume | None = None
    cutaway: Box | None = None
    cut_face: TransferFunction | None = None
    spare_labels: bool = False

    def __post_init__(self) -> None:
        checks.instance("a scene's volume", self.volume, Volume, "use load_volume(path) or Volume(array)")
        checks.instance(
            "transfer", self.transfer, TransferFunction, "use TransferFunction(points), or a Look's .transfer"
        )
        for name, kind, hint in (
            ("lighting", Lighting, "use Lighting(), or None for unlit"),
            ("labels", Segmentation, "use load_labels(path) or Segmentation(volume)"),
            ("mask", Volume, "use load_volume(path) or Volume(array)"),
            ("cut_face", TransferFunction, "use TransferFunction(points)"),
        ):
            if getattr(self, name) is not None:
                checks.instance(name, getattr(self, name), kind, hint)
        vars(self).update(
            background=checks.colour("background", self.background),
            clip_planes=tuple(self.clip_planes),
            crop=_checked_box("crop", self.crop),
            opacity=checks.number("opacity", self.opacity, 0, 1),
            overlays=tuple(self.overlays),
            cutaway=_checked_box("cutaway", self.cutaway),
        )
        for plane in self.clip_planes:
            checks.instance("a clip plane", plane, ClipPlane, "use ClipPlane(point, normal)")
        for overlay in self.overlays:
            checks.instance("an overlay", overlay, Overlay, "use Overlay(volume, transfer)")
        if len(self.overlays) > MOST_OVERLAYS:
            raise InputError(f"the scene has {len(self.overlays)} overlays; the limit is {MOST_OVERLAYS}")
        checks.choice("projection", self.projection, get_args(Projection))

    @property
    def half_spaces(self) -> NDArray[np.float64]:
        """Rows (a, b, c, d) of the clip planes and the crop box: ax + by + cz + d >= 0 is kept."""
        rows = [(*plane.normal, -np.dot(plane.normal, plane.point)) for plane in self.clip_planes]
        planes = np.array(rows, dtype=np.float64).reshape(-1, 4)
        return planes if self.crop is None else np.vstack([planes, box_half_spaces(*np.array(self.crop))])


def _checked_box(name: str, box: Box | None) -> Box | None:
    if box is None:
        return None
    low, high = checks.finite_array(name, box, (2, 3), "two corners of three numbers")
    if (low >= high).any():
        raise InputError(f"the {name} box is empty: its first corner must be the lower on every axis")
    return checks.vector(name, low), checks.vector(name, high)


def box_half_spaces(low: NDArray[np.floating], high: NDArray[np.floating]) -> NDArray[np.float64]:
    """The six half-spaces whose intersection is the axis-aligned box with corners `low` and `high`."""
    return np.vstack([np.column_stack([np.eye(3), -low]), np.column_stack([-np.eye(3), high])])


@dataclass(frozen=True, eq=False)
class Look:
    """The part of a scene that a preset or a transfer function file describes."""

    transfer: TransferFunction
    lighting: Lighting | None = field(default_factory=Lighting)
    projection: Projection = "composite"
    reason: str = ""  # which look it is and why, where it was chosen from the data
