"""Every option of a job, declared once.

A field here is a keyword of `render` and `Recipe`, a key of a recipe file, an option of the commands and a row of the
manual (run tools/reference.py). The command's help reads this module, so it must load without NumPy.
"""
# ruff: noqa: RUF009 - `option` makes a dataclass field

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_type_hints

from plenovol.core.settings import Border, Device, Heuristic, Interpolation, Mapping, Method, Warp
from plenovol.fields.options import OutputOptions
from plenovol.support.options import FLAG, Option, Receiver, declared, members, one_of, option

if TYPE_CHECKING:
    from plenovol.core.camera import Camera
    from plenovol.core.display import Display
    from plenovol.core.scene import ClipPlane, Look, Projection
    from plenovol.support.checks import Vector

IndexRange = tuple[int, int]

_OPENS: dict[str, Any] = {"keyword_of": ("frame_reader", "count_frames")}
_READS: dict[str, Any] = {"keyword_of": ("frame_reader",)}
_CHOOSES_LOOK: dict[str, Any] = {"keyword_of": ("choose_look",)}
_SETS_SCENE: dict[str, Any] = {"keyword_of": ("Scene",)}
_FRAMES: dict[str, Any] = {"keyword_of": ("frame",)}
_SHAPES_GRID: dict[str, Any] = {"keyword_of": ("Rig.grid",), "only_for": "grid"}
_RENDERS: dict[str, Any] = {"keyword_of": ("Renderer.render",), "reframes": False}
_SETS_HARDWARE: dict[str, Any] = {"keyword_of": ("Renderer",), "reframes": False}


@dataclass(frozen=True, kw_only=True)
class SourceOptions:
    """How the volume is read."""

    volume: Any = field(kw_only=False)
    series: int | None = option(
        "which DICOM series (see plenovol info) or TIFF image", "N", "chosen from the data", **_OPENS
    )
    frame: int | None = option("which time point of 4D data, from 0", "N", "0")
    channel: int | None = option("which channel or component, from 0", "N", "0", **_READS)
    spacing: float | tuple[float, ...] | None = option(
        "voxel size: one length, or three such as 0.5 0.5 2", "MM...", "the file's", **_READS
    )
    shape: tuple[int, ...] | None = option("a raw file's voxels, fastest axis first: 256 256 128", "N...", **_OPENS)
    dtype: str | None = option("a raw file's type: uint8, int16, float32, ...; '>u2' is big-endian", "TYPE", **_OPENS)
    axes: str | None = option(
        "what the stored axes are, slowest first, such as zcyx", "LETTERS", "the file's", **_OPENS
    )
    reduce: int | None = option("read every axis reduced by this factor", "FACTOR", "1", **_OPENS)
    region: tuple[IndexRange, IndexRange, IndexRange] | None = option(
        "read only these voxels: on each axis, the first index and one past the last",
        "I0 I1, J0 J1, K0 K1",
        "all",
        **_OPENS,
    )
    resolution: int | None = option(
        "which level of an OME-Zarr pyramid; 0 is the finest",
        "LEVEL",
        "the finest that fits in memory; 0 with a region or reduce",
        **_OPENS,
    )


@dataclass(frozen=True, kw_only=True)
class LookOptions:
    """How values become colour and opacity, and what is cut away."""

    preset: str | None = option(
        "ct-bone, mr, pet, ... or, with a transfer file, an entry in it",
        "NAME",
        "chosen from the data",
        resets=("transfer",),
        **_CHOOSES_LOOK,
    )
    transfer: str | Path | None = option(
        "a transfer function from Slicer, ParaView, vtk.js, Inviwo, MRIcroGL or plenovol",
        "FILE",
        resets=("preset",),
        **_CHOOSES_LOOK,
    )
    window: float | None = option(
        "the width of the values over which the look turns from clear to solid", "WIDTH", "the look's", **_CHOOSES_LOOK
    )
    level: float | None = option("the centre of that window", "VALUE", "the look's", **_CHOOSES_LOOK)
    colormap: str | None = option("a matplotlib colour map", "NAME", "the look's", **_CHOOSES_LOOK)
    projection: Projection | None = option(
        "composite, or maximum for a maximum intensity projection", "KIND", "the look's", **_CHOOSES_LOOK
    )
    look: Look | None = option(
        "the exact look, in place of the options above; points are rows of value, red, green, blue and opacity, "
        "and lighting is false or a table of ambient, diffuse, specular, shininess and direction"
    )
    unlit: bool | None = option("no lighting", FLAG, reframes=False)
    background: Vector | str | None = option(
        "a colour's name, #rrggbb, or red, green and blue from 0 to 1",
        "COLOUR",
        "black",
        reframes=False,
        live=True,
        neutral=(0.0, 0.0, 0.0),
        **_SETS_SCENE,
    )
    clip: tuple[ClipPlane, ...] | None = option(
        "keep the side of a plane that its normal points to: a point, in RAS mm, and the normal",
        "X Y Z, NX NY NZ",
        repeated=True,
        live=True,
        neutral=(),
    )
    crop: tuple[Vector, Vector] | None = option(
        "keep a box: its lowest and its highest corner, in RAS mm", "X0 Y0 Z0, X1 Y1 Z1", live=True, **_SETS_SCENE
    )


@dataclass(frozen=True, kw_only=True)
class CameraOptions:
    """Where the middle camera stands, and what it sees."""

    view: str | None = option(
        "anterior, posterior, left, right, superior or inferior",
        "SIDE",
        "anterior, or the face of a thin slab",
        **_FRAMES,
    )
    azimuth: float | None = option("orbit to the camera's right", "DEGREES", "0", **_FRAMES)
    elevation: float | None = option("orbit upwards", "DEGREES", "0", **_FRAMES)
    zoom: float | None = option("1 frames all that is visible", "FACTOR", "1", **_FRAMES)
    fov: float | None = option("vertical field of view", "DEGREES", "30; 14 for a display", **_FRAMES)
    camera: Camera | None = option("the exact camera, in place of the options above")
    focus: float | None = option(
        "move the plane of zero parallax away (+) or nearer (-)", "MM", "0", reframes=False, live=True, neutral=0.0
    )
    size: int | tuple[int, int] | None = option("width and height of one view", "WxH", "512x512, or the display's")


@dataclass(frozen=True, kw_only=True)
class RigOptions:
    """The views around that camera: a grid, or a display's row."""

    grid: int | tuple[int, int] | None = option(
        "rows and columns of views", "ROWSxCOLUMNS", "8x8; 1x1 in an animation", only_for="grid"
    )
    baseline: float | None = option(
        "the distance between views", "MM", "half a degree, seen from the focus", **_SHAPES_GRID
    )
    parallel: bool | None = option(
        "parallel axes, with no plane of zero parallax", FLAG, excludes=("focus",), **_SHAPES_GRID
    )
    display: str | Display | None = option(
        "portrait, go, 16-landscape, 16-portrait, 27-..., 32-..., 65, 16-gen2, 32-gen2, 8.9, 15.6, 8k, "
        "or a layout such as 5x9a1.6: columns, rows and aspect",
        "NAME",
        "the calibration's",
        only_for="display",
        resets=("size", "cone"),
    )
    cone: float | None = option("the angle that the views span", "DEGREES", "the display's", only_for="display")
    depthiness: float | None = option(
        "0 is flat, 1 is true to shape", "FACTOR", "1, or less if very deep", only_for="display", live=True
    )


@dataclass(frozen=True, kw_only=True)
class AnimationOptions:
    """Many light fields in place of one."""

    turntable: int | None = option("one whole turn about the camera's up, in this many frames", "FRAMES")
    time_series: bool | None = option("every frame of 4D data", FLAG, excludes=("frame",))


@dataclass(frozen=True, kw_only=True)
class MethodOptions:
    """How the views are drawn."""

    method: Method | None = option(
        "reference is exact and slow; auto is the quickest way to the quality asked for",
        one_of(Method),
        "auto, or the one that a model or warp is for",
        live=True,
        neutral="auto",
        **_RENDERS,
    )
    quality: float | Literal["draft"] | None = option(
        "PSNR against true pixels, or draft", "DB", "42; 40 for one row", **_RENDERS
    )
    warp: Warp | None = option("how depth is found and pixels are moved", live=True, neutral={}, **_RENDERS)
    model: str | Path | None = option("a model from plenovol train", "FILE", "the shipped one", **_RENDERS)
    depth: bool | None = option("keep a depth map", FLAG, "where an output needs one", reframes=False)
    device: Device | None = option("what renders", one_of(Device), "auto", **_SETS_HARDWARE)
    threads: int | None = option("CPU threads that render", "N", "all cores", **_SETS_HARDWARE)


GROUPS: dict[str, type] = {
    "source": SourceOptions,
    "look": LookOptions,
    "camera": CameraOptions,
    "rig": RigOptions,
    "animation": AnimationOptions,
    "method": MethodOptions,
    "output": OutputOptions,
}
OPTIONS = {name: entry for group in GROUPS.values() for name, entry in declared(group).items()}

# The fields of `Warp`, which the commands take one by one.
WARP_OPTIONS = {
    "heuristic": Option("how a ray's depth is found", one_of(Heuristic), Warp.heuristic),
    "low": Option("the heuristic's low threshold", "OPACITY", "the paper's"),
    "high": Option("the heuristic's high or only threshold", "OPACITY", "the paper's"),
    "iso": Option("IsoDepth's value", "VALUE", "80/255 of the way up the volume's range"),
    "mapping": Option("how pixels are moved", one_of(Mapping), Warp.mapping),
    "spread": Option("pixels with no depth take their nearest neighbour's", default="true"),
    "far": Option("or else they lie this many mm away", default="the volume's far corner"),
    "interpolation": Option("between pixels", one_of(Interpolation), Warp.interpolation),
    "border": Option("what lies beyond the picture's edge", one_of(Border), Warp.border),
}


def names_where(holds: Callable[[Option], object]) -> tuple[str, ...]:
    return tuple(name for name, entry in OPTIONS.items() if holds(entry))


def keywords_of(receiver: Receiver) -> tuple[str, ...]:
    return names_where(lambda entry: receiver in entry.keyword_of)


@cache
def option_types() -> dict[str, Any]:
    """The annotation of each of OPTIONS and WARP_OPTIONS. This loads NumPy."""
    from plenovol.core import camera, display, scene

    deferred = vars(camera) | vars(display) | vars(scene)
    types = get_type_hints(Warp)
    for group in GROUPS.values():
        types |= get_type_hints(group, localns=deferred)
    return types


def path_options() -> list[str]:
    """The options that name a file."""
    return [name for name in OPTIONS if Path in members(option_types()[name])]
